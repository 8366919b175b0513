/* Never names malloc, and asks whose heap the C library uses, even in a static link. */
#include <shale.h>

#include <stdio.h>

int main(void) {
    if (shale_owns(fopen("/dev/null", "r")))
        return 0;
    puts("The C library's block is not Shale's.");
    return 1;
}
