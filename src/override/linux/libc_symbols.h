/* Points entries of libc's symbol table at their stand-ins, for lookups whose result Shale never
 * sees. The loader adds libc's base to an entry, whatever its value. */
#ifndef SHALE_OVERRIDE_LINUX_LIBC_SYMBOLS_H
#define SHALE_OVERRIDE_LINUX_LIBC_SYMBOLS_H

#include "base/arithmetic.h"
#include "os/linux/system_call.h"
#include "os/report.h"
#include "override/linux/stand_ins.h"

#include <sys/mman.h>

/* Before 2.34, glibc kept the loader's functions in libdl. */
static const struct link_map *home_of(size_t name) {
    const struct link_map *const libc = libc_module();
    return name >= FIRST_OF_LOADER && function_of(libc, stand_in_names[name]) == NULL
               ? module_defining(first_module(), "_dlfcn_hook")
               : libc;
}

/* What the entry named at first. It is kept before the entry is changed, and the first value stays.
 */
static procedure original(size_t name) {
    static _Atomic procedure originals[STAND_IN_COUNT];
    if (neighbour_function(originals, name) == NULL)
        take_function(originals, name, function_of(home_of(name), stand_in_names[name]));
    return neighbour_function(originals, name);
}

/* The loader calls an entry of the type IFUNC, and binds to the result. Such an entry keeps its
 * type, since a thread that is binding could see one of two stores without the other. */
#define DEFINE_CHOOSER(name)                                                                       \
    static procedure choose_for_##name(void) {                                                     \
        return stand_in(FOR_##name);                                                               \
    }
EACH_STAND_IN(DEFINE_CHOOSER)

static procedure chooser_of(size_t name) {
#define CHOOSER_CASE(each)                                                                         \
    case FOR_##each:                                                                               \
        return (procedure)choose_for_##each;
    switch (name) {
        EACH_STAND_IN(CHOOSER_CASE)
    default:
        return NULL;
    }
}

/* PROT_NONE if the address is not in the module. */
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

/* Some names of one module. */
struct redirection {
    size_t first;
    size_t end;
    struct symbol_table table;
};

/* On Arm, the table shares its pages with code that other threads may be running. */
static bool rewrite_symbols(const struct redirection *names, uintptr_t protection) {
    Elf64_Sym *entries[STAND_IN_COUNT];
    uintptr_t start = UINTPTR_MAX;
    uintptr_t end = 0;
    for (size_t name = names->first; name < names->end; name++) {
        const bool is_wanted = original(name) != NULL && stand_in(name) != NULL;
        entries[name] = is_wanted ? symbol_in(&names->table, stand_in_names[name]) : NULL;
        if (entries[name] != NULL) {
            start = smaller(start, round_down((uintptr_t)entries[name], os_page_size()));
            end = larger(end, (uintptr_t)(entries[name] + 1));
        }
    }
    if (end == 0)
        return true;
    if (linux_call(SYS_mprotect, start, end - start, protection | PROT_WRITE, 0, 0) != 0)
        return false;
    for (size_t name = names->first; name < names->end; name++) {
        if (entries[name] == NULL)
            continue;
        const bool chooses = ELF64_ST_TYPE(entries[name]->st_info) == STT_GNU_IFUNC;
        const uintptr_t target = (uintptr_t)(chooses ? chooser_of(name) : stand_in(name));
        __atomic_store_n(&entries[name]->st_value, target - names->table.base, __ATOMIC_RELEASE);
    }
    linux_call(SYS_mprotect, start, end - start, protection, 0, 0);
    return true;
}

/* Runs under the loader's lock, so a second thread waits until the first has finished. */
static int redirect_if_home(struct dl_phdr_info *module, size_t size, void *context) {
    static uint64_t tried;
    static bool refused;
    const struct redirection *const names = context;
    const uint64_t asked = ((uint64_t)1 << names->end) - ((uint64_t)1 << names->first);
    const uintptr_t protection = protection_at(module, (uintptr_t)names->table.symbols);
    (void)size;
    if (protection == PROT_NONE)
        return 0;
    if ((asked & ~tried) != 0 && !refused && !rewrite_symbols(names, protection)) {
        struct message message;
        message_begin(&message);
        message_add(&message, "cannot write to libc's symbol table, so a library that uses "
                              "RTLD_DEEPBIND or RTLD_NEXT will get libc's free and may crash");
        message_print(&message);
        refused = true;
    }
    tried |= asked;
    return 1;
}

static void redirect_symbols(size_t first, size_t end) {
    struct redirection names = {first, end, symbol_table_of(home_of(first))};
    dl_iterate_phdr(redirect_if_home, &names);
}

#endif
