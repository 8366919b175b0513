#include "os/guard.h"
#include "os/linux/system_call.h"
#include "os/tags.h"

#include <sys/auxv.h>
#include <sys/mman.h>

/* getrandom may be filtered, or not ready early in boot. The kernel's gift at exec stands in. libc
 * takes its stack canary from one half of that, so neither half is used alone. */
uint64_t os_random(void) {
    enum { DO_NOT_BLOCK = 1 };
    uint64_t bits[2] = {0};
    if (linux_call(SYS_getrandom, (uintptr_t)bits, sizeof bits, DO_NOT_BLOCK, 0, 0) < 0)
        memcpy(bits, (const void *)getauxval(AT_RANDOM), sizeof bits);
    return bits[0] ^ bits[1];
}

bool os_set_accessible(void *address, size_t size, bool accessible) {
    const int protection = accessible ? PROT_READ | PROT_WRITE | tags_protection() : PROT_NONE;
    return linux_call(SYS_mprotect, (uintptr_t)address, size, (uintptr_t)protection, 0, 0) == 0;
}
