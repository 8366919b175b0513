/* The program that old_glibc builds. It uses a plug-in in the way named, and prints its glibc. */
#include "dropin.h"

#include <gnu/lib-names.h>
#include <gnu/libc-version.h>

static void trade_blocks_with(void *plugin) {
    REQUIRE(plugin != NULL);
    REQUIRE(FUNCTION(plugin, plugin_consume)(strdup("from libc")) >= 10);
    REQUIRE(owned_by_shale(FUNCTION(plugin, plugin_allocate)(0, 100)));
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    prove_allocator();
    if (strcmp(argv[1], "deep") == 0) {
        trade_blocks_with(dlopen(LIBRARY("plugin"), RTLD_NOW | RTLD_DEEPBIND));
    } else if (strcmp(argv[1], "through_the_handle") == 0) {
        void *loader = open_library(LIBDL_SO, RTLD_NOW);
        trade_blocks_with(FUNCTION(loader, dlopen)(LIBRARY("plugin"), RTLD_NOW | RTLD_DEEPBIND));
    } else if (strcmp(argv[1], "next") == 0) {
        void *next = NULL;
        FUNCTION(open_library(LIBRARY("plugin"), RTLD_NOW), plugin_find_next)("free", &next);
        ((__typeof__(free) *)next)(strdup("from libc"));
    } else { /* A static program's plug-in has a libc of its own. */
        find(open_library(LIBRARY("plugin"), RTLD_NOW), "plugin_allocate");
    }
    puts(gnu_get_libc_version());
    return 0;
}
