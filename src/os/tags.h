/* Arm's Memory Tagging Extension. Each 16 bytes of memory have a tag of 4 bits, as has each
 * pointer, and an access faults if the two differ. Memory from the OS has tag 0.
 *
 * Only tags_enable and tags_protection may be called before tags_enable has succeeded. */
#ifndef SHALE_OS_TAGS_H
#define SHALE_OS_TAGS_H

#include "base/compiler.h"

#define TAG_GRAIN ((size_t)16)
#define TAG_SHIFT 56

static inline unsigned tag_of(const void *pointer) {
    return (uintptr_t)pointer >> TAG_SHIFT & 15;
}

static inline char *without_tag(const void *pointer) {
    return (char *)((uintptr_t)pointer & ~((uintptr_t)15 << TAG_SHIFT));
}

#if defined(__aarch64__) && defined(__linux__) && !defined(SHALE_WITHOUT_MTE)
#include "os/linux/aarch64_tags.h"
#else

#define TAGS_BUILT_IN false

/* Turns checking on for this thread and those that it starts, and gives tags to all memory that is
 * committed from now on. False if the processor or the kernel cannot. */
static inline bool tags_enable(bool synchronous) {
    (void)synchronous;
    return false;
}

/* What to add to the protection of accessible memory. */
static inline int tags_protection(void) {
    return 0;
}

/* The address, with a random tag from those whose bits are set in `allowed`. Bit 0 is not. */
static inline char *tags_choose(char *address, unsigned allowed) {
    (void)allowed;
    return address;
}

/* The tag of the memory, which must be accessible. */
static inline unsigned tags_read(const char *address) {
    (void)address;
    return 0;
}

/* Gives whole grains the pointer's tag. */
static inline void tags_write(char *pointer, size_t size) {
    (void)pointer;
    (void)size;
}

/* Between these two, the thread's accesses are not checked. */
static inline void tags_suspend(void) {}

static inline void tags_resume(void) {}

#endif

#endif
