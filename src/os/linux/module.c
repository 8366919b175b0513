/* Pins the shared library that embeds Shale, so that dlclose leaves it loaded. Otherwise threads
 * would end by calling an exit hook in unmapped code, and each reload would abandon a heap. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include "base/compiler.h"

#ifndef SHALE_OVERRIDE

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

struct module_search {
    uintptr_t address;
    bool past_program; /* The program itself is listed first, and is never unloaded. */
    const char *library;
};

static int module_visit(struct dl_phdr_info *module, size_t size, void *context) {
    struct module_search *search = context;
    (void)size;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        const uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) {
            search->library = search->past_program ? module->dlpi_name : NULL;
            return 1;
        }
    }
    search->past_program = true;
    return 0;
}

/* A constructor, since the loader allocates and locks, which nothing inside the allocator may. */
__attribute__((constructor)) static void module_pin(void) {
    struct module_search search = {.address = (uintptr_t)module_visit};
    dl_iterate_phdr(module_visit, &search);
    if (search.library == NULL)
        return;

    /* Looked up, because any reference to dlopen draws a warning in a static link with glibc. */
    const int saved_errno = errno;
    void *(*const load)(const char *, int) =
        (void *(*)(const char *, int))(uintptr_t)dlsym(RTLD_DEFAULT, "dlopen");
    if (load != NULL)
        load(search.library, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    errno = saved_errno;
}

#endif
