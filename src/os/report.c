#include "os/report.h"

#include "os/os.h"

void message_begin(struct message *message) {
    message->length = 0;
    message_add(message, "shale: ");
}

void message_add(struct message *message, const char *text) {
    for (; *text != '\0' && message->length < sizeof message->text - 1; text++)
        message->text[message->length++] = (char)((unsigned char)*text < ' ' ? ' ' : *text);
}

void message_add_number(struct message *message, uint64_t number, unsigned base) {
    char digits[24];
    size_t first = sizeof digits - 1;
    digits[first] = '\0';
    do
        digits[--first] = "0123456789abcdef"[number % base];
    while ((number /= base) != 0);
    message_add(message, digits + first);
}

void message_print(struct message *message) {
    message->text[message->length] = '\n';
    os_write_error(message->text, message->length + 1);
}

void report_add(struct report *report, const char *text) {
    size_t length = 0;
    while (text[length] != '\0')
        length++;
    if (report->kept != NULL && report->length + length < OS_ABORT_MESSAGE_SIZE) {
        memcpy(report->kept + report->length, text, length);
        report->length += length;
    } else {
        report_flush(report);
        os_write_error(text, length);
    }
}

void report_add_number(struct report *report, uint64_t number, unsigned base) {
    struct message digits = {0};
    message_add_number(&digits, number, base);
    report_add(report, digits.text);
}

void report_flush(struct report *report) {
    if (report->written < report->length)
        os_write_error(report->kept + report->written, report->length - report->written);
    report->written = report->length;
}

/* This line goes out first, since walking a damaged stack may fault. */
void report_begin(struct report *report, const char *bug, const void *address, size_t block_size) {
    *report = (struct report){.kept = os_new_abort_message()};
    report_add(report, "shale: ");
    report_add(report, bug);
    report_add(report, ": 0x");
    report_add_number(report, (uintptr_t)address, 16);
    if (block_size != 0) {
        report_add(report, ", in a block of ");
        report_add_number(report, block_size, 10);
        report_add(report, " bytes");
    }
    report_add(report, "\n");
    report_flush(report);
}

static _Atomic(report_stacks *) stacks_hook;

void report_set_stacks(report_stacks *hook) {
    atomic_store_explicit(&stacks_hook, hook, memory_order_relaxed);
}

NOINLINE void report_misuse(const char *bug, const void *address, size_t block_size) {
    report_stacks *const add_stacks = atomic_load_explicit(&stacks_hook, memory_order_relaxed);
    struct report report;
    report_begin(&report, bug, address, block_size);
    if (add_stacks != NULL)
        add_stacks(&report, address);
    report_flush(&report);
    os_abort();
}

void report_call(const char *call, const char *object, const void *address, size_t block_size) {
    struct message bug = {0};
    message_add(&bug, call);
    message_add(&bug, object);
    report_misuse(bug.text, address, block_size);
}

void report_freed(const char *call, const void *block, size_t block_size) {
    if (call[0] == CALL_FREE[0])
        report_misuse("double free", block, block_size);
    report_call(call, " of a freed block", block, block_size);
}

void report_broken_invariant(const char *condition, const char *file, int line) {
    struct message message;
    message_begin(&message);
    message_add(&message, "broken invariant: ");
    message_add(&message, condition);
    message_add(&message, " at ");
    message_add(&message, file);
    message_add(&message, ":");
    message_add_number(&message, (uint64_t)line, 10);
    message_print(&message);
    os_abort();
}
