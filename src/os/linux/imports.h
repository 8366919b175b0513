/* Points a loaded module's imports at other functions. */
#ifndef SHALE_OS_LINUX_IMPORTS_H
#define SHALE_OS_LINUX_IMPORTS_H

#include "os/linux/symbols.h"
#include "os/linux/system_call.h"

#include <sys/mman.h>

#ifdef __aarch64__
#define IS_IMPORT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#else
#define IS_IMPORT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#endif

/* NULL for an import that stays as it is. */
typedef procedure import_rule(const char *name);

struct loaded_module {
    uintptr_t base;
    const Elf64_Dyn *dynamic;
    uintptr_t read_only_from; /* The pages that the loader protected after relocating them. */
    uintptr_t read_only_to;
};

static inline uintptr_t dynamic_value(const struct loaded_module *module, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = module->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc adds the base to these in place; musl does not. */
static inline const void *dynamic_table(const struct loaded_module *module, Elf64_Sxword tag) {
    const uintptr_t address = dynamic_value(module, tag);
    return (const void *)(address < module->base ? address + module->base : address);
}

static inline void redirect_slot(const struct loaded_module *module, uintptr_t slot,
                                 procedure target) {
    const size_t size = os_page_size();
    const uintptr_t page = slot - slot % size;
    const bool read_only = page >= module->read_only_from && page < module->read_only_to;
    if (read_only && linux_call(SYS_mprotect, page, size, PROT_READ | PROT_WRITE, 0, 0) != 0)
        return;
    *(procedure *)slot = target;
    if (read_only)
        linux_call(SYS_mprotect, page, size, PROT_READ, 0, 0);
}

static inline void redirect_in_table(const struct loaded_module *module, Elf64_Sxword table,
                                     Elf64_Sxword size, import_rule *rule) {
    const Elf64_Rela *const relocations = dynamic_table(module, table);
    const Elf64_Sym *const symbols = dynamic_table(module, DT_SYMTAB);
    const char *const names = dynamic_table(module, DT_STRTAB);
    const size_t count = dynamic_value(module, size) / sizeof *relocations;
    for (size_t index = 0; index < count; index++) {
        if (!IS_IMPORT(ELF64_R_TYPE(relocations[index].r_info)))
            continue;
        const char *const name = names + symbols[ELF64_R_SYM(relocations[index].r_info)].st_name;
        const procedure target = rule(name);
        if (target != NULL)
            redirect_slot(module, module->base + relocations[index].r_offset, target);
    }
}

static inline void redirect_imports(const struct dl_phdr_info *info, import_rule *rule) {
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
        redirect_in_table(&module, DT_JMPREL, DT_PLTRELSZ, rule);
        redirect_in_table(&module, DT_RELA, DT_RELASZ, rule);
    }
}

#endif
