/* Held memory of a process together with its descendants. */
#ifndef BENCH_FAMILY_H
#define BENCH_FAMILY_H

#include <stddef.h>
#include <sys/types.h>

/* A page that several of them share counts once. */
size_t family_held_bytes(pid_t parent);

#endif
