/* A library opened with RTLD_DEEPBIND looks in its own dependencies before the program, and so
 * finds libc's malloc. To keep one heap, the entries of libc's symbol table are pointed at the
 * functions that the rest of the process uses. The loader adds libc's base to an entry, whatever
 * its value. */
#ifndef SHALE_OVERRIDE_LINUX_LIBC_SYMBOLS_H
#define SHALE_OVERRIDE_LINUX_LIBC_SYMBOLS_H

#include "base/arithmetic.h"
#include "os/linux/symbols.h"
#include "os/linux/system_call.h"
#include "os/report.h"
#include "override/linux/passing.h"

#include <sys/mman.h>

static const char other_libc_names[][20] = {
    "free_sized",     "free_aligned_sized", "__libc_malloc", "__libc_free",   "__libc_calloc",
    "__libc_realloc", "__libc_memalign",    "__libc_valloc", "__libc_pvalloc"};

#define LIBC_NAME_COUNT (MALLOC_NAME_COUNT + sizeof other_libc_names / sizeof *other_libc_names)

static const char *libc_name_text(size_t name) {
    return name < MALLOC_NAME_COUNT ? malloc_name_text(name)
                                    : other_libc_names[name - MALLOC_NAME_COUNT];
}

/* On Arm, the table shares its pages with code that other threads may be running. */
static uintptr_t protection_at(const struct dl_phdr_info *module, uintptr_t address) {
    for (size_t index = 0; index < module->dlpi_phnum; index++) {
        const Elf64_Phdr *const segment = &module->dlpi_phdr[index];
        if (segment->p_type == PT_LOAD &&
            address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                   (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return PROT_NONE;
}

static bool rewrite_libc_symbols(const struct symbol_table *libc, uintptr_t protection) {
    Elf64_Sym *entries[LIBC_NAME_COUNT];
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;
    for (size_t name = 0; name < LIBC_NAME_COUNT; name++)
        if ((entries[name] = symbol_in(libc, libc_name_text(name))) != NULL) {
            start = smaller(start, round_down((uintptr_t)entries[name], os_page_size()));
            end = larger(end, (uintptr_t)(entries[name] + 1));
        }
    if (linux_call(SYS_mprotect, start, end - start, protection | PROT_WRITE, 0, 0) != 0)
        return false;
    for (size_t name = 0; name < LIBC_NAME_COUNT; name++) {
        if (entries[name] == NULL)
            continue;
        const char *const text = libc_name_text(name);
        const procedure used = function_of(module_defining(first_module(), text), text);
        __atomic_store_n(&entries[name]->st_value, (uintptr_t)used - libc->base, __ATOMIC_RELAXED);
    }
    linux_call(SYS_mprotect, start, end - start, protection, 0, 0);
    return true;
}

/* Runs under the loader's lock, so a second thread waits until the first has finished. */
static int redirect_if_libc(struct dl_phdr_info *module, size_t size, void *libc) {
    static bool tried;
    const struct symbol_table *const table = libc;
    const uintptr_t protection = protection_at(module, (uintptr_t)table->symbols);
    (void)size;
    if (protection == PROT_NONE)
        return 0;
    if (!tried && !rewrite_libc_symbols(table, protection)) {
        struct message message;
        message_begin(&message);
        message_add(&message, "cannot write to libc's symbol table, so a library opened with "
                              "RTLD_DEEPBIND will use libc's malloc and may crash");
        message_print(&message);
    }
    tried = true;
    return 1;
}

static void redirect_libc_symbols(void) {
    const struct link_map *const libc = libc_module();
    if (libc == NULL || stands_aside())
        return;
    struct symbol_table table = symbol_table_of(libc);
    dl_iterate_phdr(redirect_if_libc, &table);
}

#endif
