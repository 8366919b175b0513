/* The functions of os/tags.h on AArch64 Linux. The library is compiled for ARMv8.0, so the
 * instructions are given by their encodings, with fixed registers. */
#ifndef SHALE_OS_LINUX_AARCH64_TAGS_H
#define SHALE_OS_LINUX_AARCH64_TAGS_H

#include "os/linux/system_call.h"

#include <sys/auxv.h>

#define TAGS_BUILT_IN true

/* The kernel's numbers, which older headers lack. */
#define LINUX_HWCAP2_MTE ((unsigned long)1 << 18)
#define LINUX_PROT_MTE 0x20
#define LINUX_SET_TAGGED_ADDRESS_CONTROL 55
#define LINUX_TAGGED_ADDRESSES 1U
#define LINUX_TAG_FAULTS_SYNCHRONOUS 2U
#define LINUX_TAG_FAULTS_ASYNCHRONOUS 4U
#define LINUX_RANDOM_TAGS_BUT_ZERO (0xfffeU << 3)

/* 0 until tagging is enabled. Stored before the heap starts, with one value by whoever does so. */
static _Atomic unsigned tags_control;

static inline bool tags_control_thread(unsigned control) {
    return linux_call(SYS_prctl, LINUX_SET_TAGGED_ADDRESS_CONTROL, control, 0, 0, 0) == 0;
}

static inline bool tags_enable(bool synchronous) {
    const int saved = errno;
    const bool present = (getauxval(AT_HWCAP2) & LINUX_HWCAP2_MTE) != 0;
    errno = saved;
    const unsigned control =
        LINUX_TAGGED_ADDRESSES | LINUX_RANDOM_TAGS_BUT_ZERO |
        (synchronous ? LINUX_TAG_FAULTS_SYNCHRONOUS : LINUX_TAG_FAULTS_ASYNCHRONOUS);
    if (!present || !tags_control_thread(control))
        return false;
    atomic_store_explicit(&tags_control, control, memory_order_relaxed);
    return true;
}

static inline int tags_protection(void) {
    return atomic_load_explicit(&tags_control, memory_order_relaxed) != 0 ? LINUX_PROT_MTE : 0;
}

static inline char *tags_draw(char *address, unsigned allowed) {
    register char *pointer __asm__("x0") = address;
    register uint64_t excluded __asm__("x1") = ~allowed & 0xffff;
    __asm__ volatile(".inst 0x9ac11000 // irg x0, x0, x1" : "+r"(pointer) : "r"(excluded));
    return pointer;
}

/* A thread that is older than the heap draws only tag 0 until it has been enabled too. Should that
 * be refused, it takes the lowest tag. */
static inline char *tags_choose(char *address, unsigned allowed) {
    char *const pointer = tags_draw(address, allowed);
    if (LIKELY(tag_of(pointer) != 0))
        return pointer;
    (void)tags_control_thread(atomic_load_explicit(&tags_control, memory_order_relaxed));
    return (char *)((uintptr_t)address | (uintptr_t)lowest_bit(allowed) << TAG_SHIFT);
}

static inline unsigned tags_read(const char *address) {
    register const char *pointer __asm__("x0") = address;
    __asm__ volatile(".inst 0xd9600000 // ldg x0, [x0]" : "+r"(pointer) : : "memory");
    return tag_of(pointer);
}

static inline void tags_write(char *pointer, size_t size) {
    register char *next __asm__("x0") = pointer;
    for (; size >= 2 * TAG_GRAIN; size -= 2 * TAG_GRAIN)
        __asm__ volatile(".inst 0xd9a02400 // st2g x0, [x0], #32" : "+r"(next) : : "memory");
    if (size != 0)
        __asm__ volatile(".inst 0xd9200800 // stg x0, [x0]" : : "r"(next) : "memory");
}

static inline void tags_suspend(void) {
    __asm__ volatile(".inst 0xd503419f // msr tco, #1" : : : "memory");
}

static inline void tags_resume(void) {
    __asm__ volatile(".inst 0xd503409f // msr tco, #0" : : : "memory");
}

#endif
