/* Prints who serves its malloc: shale, or else the file name of the library. With an argument, it
 * also fills that many MiB and sleeps for as many hundredths of a second, unless it is on Shale. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    bool (*owns)(const void *) = (bool (*)(const void *))dlsym(RTLD_DEFAULT, "shale_owns");
    const size_t amount = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    Dl_info library;
    void *block = NULL;
    for (int attempt = 0; attempt < 2 && !block; attempt++) {
        block = malloc((amount << 20) + 1);
    }
    if (!block || !dladdr(dlsym(RTLD_DEFAULT, "malloc"), &library)) {
        puts("refused");
    } else if (owns && owns(block)) {
        puts("shale");
    } else {
        puts(basename(library.dli_fname));
        memset(block, 1, amount << 20);
        usleep((useconds_t)amount * 10000);
    }
    free(block);
    return 0;
}
