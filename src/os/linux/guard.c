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

/* The kernel goes from one mapping to the next, and stops with ENOMEM if it cannot split one. Any
 * other error comes before it starts, as from a sandbox's filter. */
bool os_fence(void *address, size_t size) {
    const long result = linux_call(SYS_mprotect, (uintptr_t)address, size, PROT_NONE, 0, 0);
    return result == 0 || (result == -ENOMEM && !os_unfence(address, size));
}

bool os_unfence(void *address, size_t size) {
    const int protection = PROT_READ | PROT_WRITE | tags_protection();
    return linux_call(SYS_mprotect, (uintptr_t)address, size, (uintptr_t)protection, 0, 0) == 0;
}
