/* A strict and awkward operating system. It checks each call against os/memory.h, places memory as
 * a seed dictates, fails on request, and makes all that is not committed fault. */
#ifndef VERIFY_MODEL_OS_H
#define VERIFY_MODEL_OS_H

#include "checks.h"

enum model_call {
    CALL_RESERVE,
    CALL_COMMIT,
    CALL_HUGE,
    CALL_PURGE,
    CALL_UNRESERVE,
    CALL_MAP,
    CALL_REMAP,
    CALL_KINDS
};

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
    bool reserving_commits;
    bool can_unreserve;
    void (*hook)(void); /* Hears of each call that makes pages go, if it is set. */
    enum model_purged purged;
    bool has_kept;      /* Some purge or discard has left the memory where it was. */
    bool has_had_limit; /* SHALE_LIMIT has been set at some time. */
    enum { PLACE_DOWNWARDS, PLACE_UPWARDS, PLACE_SCATTERED } placement;
    struct model_failure failure;
    size_t calls[CALL_KINDS];
    size_t refusals;
    size_t reserved; /* Bytes. */
    size_t mapped;
    uint64_t microseconds;
    char *foreign; /* A page that belongs to someone else. */
};

extern struct model model;

/* The model never has so much memory, and does not count refusing it as a refusal. */
#define MODEL_IMPOSSIBLE_SIZE ((size_t)1 << 40)

/* What a limit that is a share of memory is a share of. */
#define MODEL_CAPACITY (100 * MIB)

void model_start(uint64_t seed);

uint64_t model_read_clock(void);

void *model_reserve(size_t size);
bool model_commit(void *address, size_t size);
bool model_make_huge(void *address, size_t size);
void model_split_huge(void *address, size_t size);
enum model_purged model_purge(void *address, size_t size);
void model_discard(void *address, size_t size);
bool model_unreserve(void *address, size_t size);
void *model_map(size_t size, size_t alignment);
void *model_remap(void *address, size_t old_size, size_t new_size, bool may_move);
void model_unmap(void *address, size_t size);
bool model_forget_advice(void *address, size_t size);

/* Leaves each huge page half shared, until a split or a purge covers the whole of it. */
void model_fork(void);
bool model_has_half_shared_pages(void);

/* The bytes that have real memory behind them, or 0 on a machine that cannot tell. */
size_t model_resident(void);

bool model_is_committed(const void *address, size_t size);
bool model_is_huge(const void *address);
void model_check_reserved(const void *address, size_t size);
void model_check_mapping(const void *address, size_t size);

/* Sets bit 0 of a byte for each 4 KiB of a huge page's range that has real memory behind it. */
void model_find_touched(const void *address, uint8_t *touched);

#endif
