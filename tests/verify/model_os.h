/* A strict and awkward operating system. It checks each call against os/os.h, places memory as a
 * seed dictates, fails on request, and makes all that is not committed fault. */
#ifndef VERIFY_MODEL_OS_H
#define VERIFY_MODEL_OS_H

#include "checks.h"

enum model_call { CALL_RESERVE, CALL_COMMIT, CALL_PURGE, CALL_UNRESERVE, CALL_MAP, CALL_REMAP };
#define CALL_KINDS 6

enum model_purged { PURGE_KEEPS, PURGE_ZEROES, PURGE_DECOMMITS, PURGE_VARIES };

struct model_failure {
    enum model_call call;
    size_t nth;    /* From 1; 0 for none. */
    bool lasting;  /* From then on every call fails. */
    bool too_high; /* A reservation lies beyond 48 bits, instead of being refused. */
    size_t one_in; /* Besides, fail at random; 0 for never. */
};

struct model {
    size_t page_size;
    enum model_purged purged;
    enum { PLACE_DOWNWARDS, PLACE_UPWARDS, PLACE_SCATTERED } placement;
    struct model_failure failure;
    size_t calls[CALL_KINDS];
    size_t refusals;
    size_t reserved; /* Bytes. */
    size_t mapped;
    size_t milliseconds;
    char *foreign; /* A page that belongs to someone else. */
};

extern struct model model;

/* The model never has so much memory, and does not count refusing it as a refusal. */
#define MODEL_IMPOSSIBLE_SIZE ((size_t)1 << 40)

void model_start(uint64_t seed);

void *model_reserve(size_t size, size_t alignment);
bool model_commit(void *address, size_t size);
enum model_purged model_purge(void *address, size_t size);
void model_discard(void *address, size_t size);
bool model_unreserve(void *address, size_t size);
void *model_map(size_t size, size_t alignment);
void *model_remap(void *address, size_t old_size, size_t new_size, bool may_move);
void model_unmap(void *address, size_t size);

bool model_is_committed(const void *address, size_t size);

/* Whether the 2 MiB around the address were ever part of a reservation. */
bool model_was_reserved(const void *address);

#endif
