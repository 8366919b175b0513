/* Prints the page size, to show that the emulator gives the one that it was asked for. */
#include <stdio.h>
#include <unistd.h>

int main(void) {
    return printf("%ld\n", sysconf(_SC_PAGESIZE)) < 0;
}
