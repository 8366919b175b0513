/* A static program has no imports to redirect, so the override object brings its own _exit and
 * _Exit. They are weak, and give way to a program's own. */
#include "observe/linux/sudden_exit.h"

#include <stdlib.h>
#include <unistd.h>

__attribute__((weak)) void _exit(int status) {
    exit_after_hook(status);
}

__attribute__((weak)) void _Exit(int status) {
    exit_after_hook(status);
}
