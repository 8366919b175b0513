/* What the cases of this suite share. FOLDER holds the programs and libraries that they use. */
#ifndef DROPIN_DROPIN_H
#define DROPIN_DROPIN_H

#include "allocator.h"
#include "blocks.h"
#include "child_process.h"
#include "threads_portable.h"

#include <dlfcn.h>
#include <malloc.h>

#define PROGRAM(name) FOLDER "/dropin_" name
#define LIBRARY(name) FOLDER "/libdropin_" name ".so"

static inline void *open_library(const char *path, int flags) {
    void *library = dlopen(path, flags);
    REQUIRE(library != NULL);
    return library;
}

static inline void *find(void *library, const char *name) {
    void *symbol = dlsym(library, name);
    REQUIRE(symbol != NULL);
    return symbol;
}

/* A library's function, with the type of the one that is declared under that name. */
#define FUNCTION(library, name) ((__typeof__(name) *)find(library, #name))

void *plugin_allocate(int way, size_t size);
size_t plugin_consume(void *block);
void plugin_find_next(const char *name, void **found);
char *plugin_thread_local(size_t *size);
bool plugin_uses_strings(void);
int *plugin_new(void);

/* A hot loop earns a surplus, for which the purger starts. */
static inline void earn_a_surplus(void) {
    static void *blocks[400];
    for (int round = 0; round < 20; round++) {
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            blocks[i] = stamped_new(100000);
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            stamped_free(blocks[i]);
    }
}

static inline void exec_words(const void *words) {
    execvp(*(char *const *)words, (char *const *)words);
    test_stop(__FILE__, __LINE__, "execvp");
}

static inline struct outcome run_words(const char *first, ...) {
    const char *words[16] = {first};
    va_list rest;
    va_start(rest, first);
    for (size_t i = 1; i < COUNT_OF(words) - 1 && words[i - 1] != NULL; i++)
        words[i] = va_arg(rest, const char *);
    va_end(rest);
    return run_forked(exec_words, (const void *)words);
}

#define RUN(...) run_words(__VA_ARGS__, (const char *)NULL)

#endif
