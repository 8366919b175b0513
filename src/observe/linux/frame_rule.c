/* The formats are those of DWARF's call frame information, as the Linux Standard Base amends them.
 * Whatever is not understood, such as a signal frame or a top found by an expression, ends the
 * stack. */
#include "observe/linux/frame_rule.h"

#ifdef __x86_64__
enum { DWARF_FRAME_POINTER = 6, DWARF_STACK_POINTER = 7, DWARF_RETURN_ADDRESS = 16 };
#else
enum { DWARF_FRAME_POINTER = 29, DWARF_STACK_POINTER = 31, DWARF_RETURN_ADDRESS = 30 };
#endif

enum dwarf_operation {
    DWARF_NOP = 0x00,
    DWARF_ADVANCE_1 = 0x02,
    DWARF_ADVANCE_2 = 0x03,
    DWARF_ADVANCE_4 = 0x04,
    DWARF_OFFSET_EXTENDED = 0x05,
    DWARF_RESTORE_EXTENDED = 0x06,
    DWARF_UNDEFINED = 0x07,
    DWARF_SAME_VALUE = 0x08,
    DWARF_REGISTER = 0x09,
    DWARF_REMEMBER_STATE = 0x0a,
    DWARF_RESTORE_STATE = 0x0b,
    DWARF_DEFINE_TOP = 0x0c,
    DWARF_DEFINE_TOP_REGISTER = 0x0d,
    DWARF_DEFINE_TOP_OFFSET = 0x0e,
    DWARF_OFFSET_SIGNED = 0x11,
    DWARF_TOGGLE_SIGNING = 0x2d,
    DWARF_ARGUMENTS_SIZE = 0x2e,
    /* These have an operand in their low six bits. */
    DWARF_ADVANCE = 0x40,
    DWARF_OFFSET = 0x80,
    DWARF_RESTORE = 0xc0
};

#define DWARF_REMEMBERED_ROWS 4
#define DWARF_ELSEWHERE INT64_MAX /* A register that is saved, but not in the frame. */

/* The offsets are in bytes, and those of registers are 0 until they are saved. */
struct dwarf_row {
    uint64_t top_register;
    uint64_t top_offset;
    int64_t return_address;
    int64_t frame_pointer;
};

struct dwarf_machine {
    const uint8_t *next;
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t location; /* From the start of the function. */
    struct dwarf_row row;
    struct dwarf_row initial;
    struct dwarf_row remembered[DWARF_REMEMBERED_ROWS];
    size_t depth;
};

static uint64_t dwarf_fixed(const uint8_t **next, size_t size) {
    uint64_t value = 0;
    for (size_t byte = 0; byte < size; byte++)
        value |= (uint64_t)(*next)[byte] << 8 * byte;
    *next += size;
    return value;
}

/* LEB128. */
static uint64_t dwarf_number(const uint8_t **next, bool is_signed) {
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *(*next)++;
        value |= (uint64_t)(byte & 0x7f) << shift % 64;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t dwarf_encoded(const uint8_t **next, uint8_t encoding) {
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8};
    const size_t size = sizes[encoding & 7];
    return size == 0 ? dwarf_number(next, false) : dwarf_fixed(next, size);
}

static void dwarf_set(struct dwarf_machine *machine, uint64_t which, int64_t offset) {
    if (which == DWARF_RETURN_ADDRESS)
        machine->row.return_address = offset;
    else if (which == DWARF_FRAME_POINTER)
        machine->row.frame_pointer = offset;
}

static void dwarf_save(struct dwarf_machine *machine, uint64_t which, bool is_signed) {
    const uint64_t factored = dwarf_number(&machine->next, is_signed);
    dwarf_set(machine, which, (int64_t)(factored * (uint64_t)machine->data_factor));
}

static void dwarf_restore(struct dwarf_machine *machine, uint64_t which) {
    const struct dwarf_row *const initial = &machine->initial;
    dwarf_set(machine, which,
              which == DWARF_RETURN_ADDRESS ? initial->return_address : initial->frame_pointer);
}

static bool dwarf_step(struct dwarf_machine *machine) {
    const uint8_t **const next = &machine->next;
    const unsigned code = *(*next)++;
    switch (code >= DWARF_ADVANCE ? code & 0xc0 : code) {
    case DWARF_ADVANCE:
        machine->location += code % 64 * machine->code_factor;
        return true;
    case DWARF_ADVANCE_1:
    case DWARF_ADVANCE_2:
    case DWARF_ADVANCE_4:
        machine->location +=
            dwarf_fixed(next, (size_t)1 << (code - DWARF_ADVANCE_1)) * machine->code_factor;
        return true;
    case DWARF_OFFSET:
        dwarf_save(machine, code % 64, false);
        return true;
    case DWARF_OFFSET_EXTENDED:
    case DWARF_OFFSET_SIGNED:
        dwarf_save(machine, dwarf_number(next, false), code == DWARF_OFFSET_SIGNED);
        return true;
    case DWARF_RESTORE:
    case DWARF_RESTORE_EXTENDED:
        dwarf_restore(machine, code >= DWARF_RESTORE ? code % 64 : dwarf_number(next, false));
        return true;
    case DWARF_UNDEFINED:
    case DWARF_SAME_VALUE:
        dwarf_set(machine, dwarf_number(next, false), 0);
        return true;
    case DWARF_REGISTER:
        dwarf_set(machine, dwarf_number(next, false), DWARF_ELSEWHERE);
        dwarf_number(next, false);
        return true;
    case DWARF_REMEMBER_STATE:
        if (machine->depth == DWARF_REMEMBERED_ROWS)
            return false;
        machine->remembered[machine->depth++] = machine->row;
        return true;
    case DWARF_RESTORE_STATE:
        if (machine->depth == 0)
            return false;
        machine->row = machine->remembered[--machine->depth];
        return true;
    case DWARF_DEFINE_TOP:
    case DWARF_DEFINE_TOP_REGISTER:
    case DWARF_DEFINE_TOP_OFFSET:
        if (code != DWARF_DEFINE_TOP_OFFSET)
            machine->row.top_register = dwarf_number(next, false);
        if (code != DWARF_DEFINE_TOP_REGISTER)
            machine->row.top_offset = dwarf_number(next, false);
        return true;
    case DWARF_ARGUMENTS_SIZE:
        dwarf_number(next, false);
        return true;
    default:
        return code == DWARF_NOP || code == DWARF_TOGGLE_SIGNING;
    }
}

static bool dwarf_run(struct dwarf_machine *machine, const uint8_t *end, uint64_t location) {
    while (machine->next < end && machine->location <= location)
        if (!dwarf_step(machine))
            return false;
    return true;
}

/* Reads and runs the entry that functions share (the CIE), and gives their address encoding. */
static bool dwarf_begin(struct dwarf_machine *machine, const uint8_t *next, uint8_t *encoding) {
    const uint64_t length = dwarf_fixed(&next, 4);
    const uint8_t *const end = next + length;
    const char *const letters = (const char *)next + 5;
    if (length == UINT32_MAX || letters[0] != 'z')
        return false;
    next = (const uint8_t *)letters + strlen(letters) + 1;
    machine->code_factor = dwarf_number(&next, false);
    machine->data_factor = (int64_t)dwarf_number(&next, true);
    if (dwarf_number(&next, false) != DWARF_RETURN_ADDRESS)
        return false;
    const uint64_t extra = dwarf_number(&next, false);
    machine->next = next + extra;
    for (const char *letter = letters + 1; *letter != '\0'; letter++) {
        if (*letter == 'S')
            return false;
        const uint8_t format = *letter == 'R' || *letter == 'P' || *letter == 'L' ? *next++ : 0;
        if (*letter == 'R')
            *encoding = format;
        else if (*letter == 'P')
            dwarf_encoded(&next, format);
    }
    const bool understood = dwarf_run(machine, end, 0);
    machine->initial = machine->row;
    return understood;
}

/* The entry (FDE) of the last function that starts at or before the instruction. Every linker
 * writes the index as a sorted table of pairs of 32-bit offsets. */
static const uint8_t *dwarf_find(const uint8_t *index, uintptr_t instruction, uint64_t *location) {
    if (index[0] != 1 || index[1] != 0x1b || index[2] != 0x03 || index[3] != 0x3b)
        return NULL;
    const int32_t *const table = (const int32_t *)index + 3;
    const int64_t wanted = (int64_t)(instruction - (uintptr_t)index);
    size_t low = 0;
    for (size_t high = (uint32_t)table[-1]; low < high;) {
        const size_t middle = (low + high) / 2;
        if (table[2 * middle] <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return NULL;
    *location = (uint64_t)(wanted - table[2 * low - 2]);
    return index + table[2 * low - 1];
}

static union frame_rule dwarf_rule_of(const struct dwarf_row *row) {
    const uint64_t return_address = 0 - (uint64_t)row->return_address;
    const uint64_t frame_pointer = 0 - (uint64_t)row->frame_pointer;
    enum { MOST = (1 << 21) - 1 };
    union frame_rule rule = {.packed = 0};
    if ((row->top_register != DWARF_STACK_POINTER && row->top_register != DWARF_FRAME_POINTER) ||
        ((row->top_offset | return_address | frame_pointer) & ~(MOST * UINT64_C(8))) != 0 ||
        return_address == 0)
        return rule;
    rule.words.from_frame_pointer = row->top_register == DWARF_FRAME_POINTER;
    rule.words.top = row->top_offset / 8 & MOST;
    rule.words.return_address = return_address / 8 & MOST;
    rule.words.frame_pointer = frame_pointer / 8 & MOST;
    return rule;
}

union frame_rule frame_rule_at(const uint8_t *index, uintptr_t instruction) {
    const union frame_rule none = {.packed = 0};
    uint64_t location = 0;
    const uint8_t *next = dwarf_find(index, instruction, &location);
    if (next == NULL)
        return none;
    const uint64_t length = dwarf_fixed(&next, 4);
    const uint8_t *const start = next;
    struct dwarf_machine machine = {0};
    uint8_t encoding = 0;
    if (length == UINT32_MAX || !dwarf_begin(&machine, start - dwarf_fixed(&next, 4), &encoding))
        return none;
    dwarf_encoded(&next, encoding);
    if (location >= dwarf_encoded(&next, encoding))
        return none;
    const uint64_t extra = dwarf_number(&next, false);
    machine.next = next + extra;
    return dwarf_run(&machine, start + length, location) ? dwarf_rule_of(&machine.row) : none;
}
