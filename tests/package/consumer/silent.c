/* Names neither malloc nor anything of Shale's, and finds out whose heap the C library uses. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(void) {
    const FILE *allocated_by_libc = fopen("/dev/null", "r");
    Dl_info provider;
    if (allocated_by_libc == NULL || !dladdr(dlsym(RTLD_DEFAULT, "malloc"), &provider))
        return 2;
    printf("malloc is in %s\n", provider.dli_fname);
    if (strstr(provider.dli_fname, "/libc.so") != NULL)
        return 1;

    /* The sizes of Shale's blocks are multiples of 16, and those of glibc's never are. */
    size_t (*usable_size)(const void *) =
        (size_t (*)(const void *))dlsym(RTLD_DEFAULT, "malloc_usable_size");
    const size_t size = usable_size(allocated_by_libc);
    return size >= sizeof(FILE) && size % 16 == 0 ? 0 : 1;
}
