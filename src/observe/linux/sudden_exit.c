/* Programs such as LLD end through _Exit, which runs no handlers. An _exit in libshale.so would
 * change every program that loads it, so instead the imports of the loaded modules are redirected,
 * and only in a process that has asked for a report. */
#include "observe/linux/sudden_exit.h"

#include "observe/exit_report.h"
#include "observe/linux/go_exit.h"
#include "os/linux/system_call.h"

#include <link.h>
#include <sys/mman.h>

#ifdef __aarch64__
#define IS_IMPORT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#else
#define IS_IMPORT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#endif

static void (*sudden_exit_hook)(void);

void exit_after_hook(int status) {
    if (sudden_exit_hook != NULL)
        sudden_exit_hook();
    for (;;)
        linux_call(SYS_exit_group, (uintptr_t)status, 0, 0, 0, 0);
}

struct loaded_module {
    uintptr_t base;
    const Elf64_Dyn *dynamic;
    uintptr_t read_only_from; /* The pages that the loader protected after relocating them. */
    uintptr_t read_only_to;
};

static uintptr_t dynamic_value(const struct loaded_module *module, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = module->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc adds the base to these in place; musl does not. */
static const void *dynamic_table(const struct loaded_module *module, Elf64_Sxword tag) {
    const uintptr_t address = dynamic_value(module, tag);
    return (const void *)(address < module->base ? address + module->base : address);
}

static void redirect_slot(const struct loaded_module *module, uintptr_t slot) {
    const size_t size = os_page_size();
    const uintptr_t page = slot - slot % size;
    const bool read_only = page >= module->read_only_from && page < module->read_only_to;
    if (read_only && linux_call(SYS_mprotect, page, size, PROT_READ | PROT_WRITE, 0, 0) != 0)
        return;
    *(void (**)(int))slot = exit_after_hook;
    if (read_only)
        linux_call(SYS_mprotect, page, size, PROT_READ, 0, 0);
}

static void redirect_in_table(const struct loaded_module *module, Elf64_Sxword table,
                              Elf64_Sxword size) {
    const Elf64_Rela *const relocations = dynamic_table(module, table);
    const Elf64_Sym *const symbols = dynamic_table(module, DT_SYMTAB);
    const char *const names = dynamic_table(module, DT_STRTAB);
    const size_t count = dynamic_value(module, size) / sizeof *relocations;
    for (size_t index = 0; index < count; index++) {
        if (!IS_IMPORT(ELF64_R_TYPE(relocations[index].r_info)))
            continue;
        const char *const name = names + symbols[ELF64_R_SYM(relocations[index].r_info)].st_name;
        if (strcmp(name, "_exit") == 0 || strcmp(name, "_Exit") == 0)
            redirect_slot(module, module->base + relocations[index].r_offset);
    }
}

static int redirect_in_module(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size;
    (void)unused;
    struct loaded_module module = {.base = info->dlpi_addr};
    for (size_t index = 0; index < info->dlpi_phnum; index++) {
        const Elf64_Phdr *const header = &info->dlpi_phdr[index];
        const uintptr_t start = module.base + header->p_vaddr;
        if (header->p_type == PT_DYNAMIC) {
            module.dynamic = (const Elf64_Dyn *)start;
        } else if (header->p_type == PT_GNU_RELRO) {
            module.read_only_from = start & ~(os_page_size() - 1);
            module.read_only_to = (start + header->p_memsz) & ~(os_page_size() - 1);
        }
    }
    if (module.dynamic != NULL) {
        redirect_in_table(&module, DT_JMPREL, DT_PLTRELSZ);
        redirect_in_table(&module, DT_RELA, DT_RELASZ);
    }
    return 0;
}

/* Embedded in a plug-in, Shale leaves its host alone. */
void os_on_sudden_exit(void (*hook)(void)) {
#ifdef SHALE_OVERRIDE
    const bool is_the_allocator = true;
#else
    const bool is_the_allocator = false;
#endif
    sudden_exit_hook = hook;
    if (is_the_allocator) {
        dl_iterate_phdr(redirect_in_module, NULL);
        redirect_go_exit();
    }
}
