/* A small program to build in many ways. Given an argument, it writes past the end of a block. */
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    (void)argv;
    char *text = strdup("123456789");
    if (text == NULL)
        return 1;
    ((volatile char *)text)[argc > 1 ? 10 : 0] = 'x';
    free(text);
    free(realloc(calloc(3, 4), 500)); /* NOLINT(clang-analyzer-unix.Malloc) */
    return 0;
}
