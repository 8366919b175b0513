/* A Go program ends through runtime.exit, which makes the system call itself and has no import to
 * redirect. That function is four instructions of assembly, so it is found by its exact bytes, also
 * in a stripped program, and overwritten with a jump. Code that differs at all is left alone. */
#include "observe/linux/go_exit.h"

#include "base/arithmetic.h"
#include "observe/linux/sudden_exit.h"
#include "os/linux/system_call.h"
#include "os/thread_key.h"

#include <link.h>
#include <sys/mman.h>

/* Go aligns its functions at least so. */
#define GO_EXIT_SIZE 16
#define GO_NOTE_NAME "Go\0"

/* Only assembly refers to these, so the compiler must keep them under those names. */
static void (*const go_exit_target)(int) __asm__("shale_go_exit_target")
    __attribute__((used)) = exit_after_hook;

/* A program that links no C library gives x86-64's thread pointer another use. Then this is the one
 * that the loader set up, which libc needs for errno. Otherwise it is 0. */
static volatile uintptr_t go_thread_pointer __asm__("shale_go_thread_pointer")
    __attribute__((used));

/* Takes the status from Go's stack. Blocks signals, whose handlers expect Go's registers, and moves
 * to a new stack of 64 KiB, as a goroutine's may have no room. Without one it just exits. */
void go_exit_entry(void) __asm__("shale_go_exit_entry") __attribute__((visibility("hidden")));

#ifdef __aarch64__

/* ldrsw x0, [sp, #8]; mov x8, #94; svc #0; ret */
static const uint32_t go_exit_code[] = {0xb9800be0, 0xd2800bc8, 0xd4000001, 0xd65f03c0};

/* ldr x16, .+8; br x16; and the address */
static const uint32_t go_exit_jump[] = {0x58000050, 0xd61f0200, 0, 0};
#define GO_JUMP_ADDRESS_AT 8

__asm__(".pushsection .text\n"
        ".balign 8\n"
        "1: .quad -1\n"
        "shale_go_exit_entry:\n"
        "hint #34\n" /* bti c */
        "ldr w19, [sp, #8]\n"
        "mov x0, #0\n adr x1, 1b\n mov x2, #0\n mov x3, #8\n"
        "mov x8, #135\n svc #0\n" /* rt_sigprocmask */
        "mov x0, #0\n mov x1, #65536\n mov x2, #3\n mov x3, #0x22\n mov x4, #-1\n mov x5, #0\n"
        "mov x8, #222\n svc #0\n" /* mmap */
        "mov x1, x0\n mov w0, w19\n tbnz x1, #63, 2f\n"
        "add sp, x1, #65536\n"
        "adrp x1, shale_go_exit_target\n ldr x1, [x1, :lo12:shale_go_exit_target]\n blr x1\n"
        "2: mov x8, #94\n svc #0\n" /* exit_group */
        ".popsection");

#else

/* mov 8(%rsp), %edi; mov $231, %eax; syscall; ret; and padding */
static const uint8_t go_exit_code[] = {0x8b, 0x7c, 0x24, 0x08, 0xb8, 0xe7, 0x00, 0x00,
                                       0x00, 0x0f, 0x05, 0xc3, 0xcc, 0xcc, 0xcc, 0xcc};

/* movabs $address, %rax; jmp *%rax */
static const uint8_t go_exit_jump[GO_EXIT_SIZE] = {0x48, 0xb8, [10] = 0xff, 0xe0};
#define GO_JUMP_ADDRESS_AT 2

__asm__(".pushsection .text\n"
        "shale_go_exit_entry:\n"
        "endbr64\n"
        "mov 8(%rsp), %ebx\n"
        "push $-1\n xor %edi, %edi\n mov %rsp, %rsi\n xor %edx, %edx\n mov $8, %r10d\n"
        "mov $14, %eax\n syscall\n" /* rt_sigprocmask */
        "mov shale_go_thread_pointer(%rip), %rsi\n test %rsi, %rsi\n jz 1f\n"
        "mov $0x1002, %edi\n mov $158, %eax\n syscall\n" /* arch_prctl(ARCH_SET_FS) */
        "1: xor %edi, %edi\n mov $65536, %esi\n mov $3, %edx\n mov $0x22, %r10d\n"
        "mov $-1, %r8\n xor %r9d, %r9d\n mov $9, %eax\n syscall\n" /* mmap */
        "mov %ebx, %edi\n test %rax, %rax\n js 2f\n"
        "lea 65536(%rax), %rsp\n call *shale_go_exit_target(%rip)\n"
        "2: mov $231, %eax\n syscall\n" /* exit_group */
        ".popsection");

#endif

static bool has_go_note(const char *notes, const Elf64_Phdr *segment) {
    const size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) + sizeof GO_NOTE_NAME <= segment->p_memsz;) {
        const Elf64_Nhdr *const note = (const Elf64_Nhdr *)(notes + at);
        if (note->n_namesz == sizeof GO_NOTE_NAME &&
            memcmp(note + 1, GO_NOTE_NAME, sizeof GO_NOTE_NAME) == 0)
            return true;
        at = round_up(round_up(at + sizeof *note + note->n_namesz, alignment) + note->n_descsz,
                      alignment);
    }
    return false;
}

static bool needs_a_library(const Elf64_Dyn *entry) {
    while (entry->d_tag != DT_NULL && entry->d_tag != DT_NEEDED)
        entry++;
    return entry->d_tag == DT_NEEDED;
}

/* The page stays executable throughout, since a sandbox may never let it become so again. */
static void overwrite_go_exit(char *code) {
    const size_t size = os_page_size();
    const uintptr_t page = round_down((uintptr_t)code, size);
    const uintptr_t entry = (uintptr_t)go_exit_entry;
    if (linux_call(SYS_mprotect, page, size, PROT_READ | PROT_WRITE | PROT_EXEC, 0, 0) != 0)
        return;
    memcpy(code, go_exit_jump, GO_EXIT_SIZE);
    memcpy(code + GO_JUMP_ADDRESS_AT, &entry, sizeof entry);
    __builtin___clear_cache(code, code + GO_EXIT_SIZE);
    linux_call(SYS_mprotect, page, size, PROT_READ | PROT_EXEC, 0, 0);
}

/* The runtime comes early in the program's code, so little is read. */
static void redirect_in_code(uintptr_t start, size_t size) {
    for (uintptr_t at = round_up(start, GO_EXIT_SIZE); at + GO_EXIT_SIZE <= start + size;
         at += GO_EXIT_SIZE)
        if (memcmp((const void *)at, go_exit_code, GO_EXIT_SIZE) == 0) {
            overwrite_go_exit((char *)at);
            return;
        }
}

/* The executable is the first module. */
static int redirect_in_executable(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size;
    (void)unused;
    const Elf64_Phdr *const end = info->dlpi_phdr + info->dlpi_phnum;
    bool is_go = false;
    bool has_loader = false;
    bool has_libraries = false;
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < end; segment++) {
        const void *const start = (const void *)(info->dlpi_addr + segment->p_vaddr);
        is_go = is_go || (segment->p_type == PT_NOTE && has_go_note(start, segment));
        has_loader = has_loader || segment->p_type == PT_INTERP;
        has_libraries = has_libraries || (segment->p_type == PT_DYNAMIC && needs_a_library(start));
    }
    if (is_go && has_loader && !has_libraries)
        go_thread_pointer = os_thread_key();
    for (const Elf64_Phdr *segment = info->dlpi_phdr; is_go && segment < end; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X))
            redirect_in_code(info->dlpi_addr + segment->p_vaddr, segment->p_filesz);
    return 1;
}

void redirect_go_exit(void) {
    dl_iterate_phdr(redirect_in_executable, NULL);
}
