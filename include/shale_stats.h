/* Statistics and heap profiles. Part of shale.h; observing.md is the reference. */
#ifndef SHALE_STATS_H
#define SHALE_STATS_H

#ifndef SHALE_H
#error "Include <shale.h> instead of <shale_stats.h>."
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define SHALE_MAX_CLASSES 128

typedef struct shale_class_statistics {
    size_t block_size;
    size_t live_blocks;
    size_t cached_blocks;
    size_t slab_bytes;
} shale_class_statistics;

/* Later versions add fields only at the end. */
typedef struct shale_statistics {
    size_t live_bytes;      /* In blocks that the program holds, at their usable sizes. */
    size_t large_bytes;     /* The part of live_bytes that is in no size class. */
    size_t cached_bytes;    /* In free blocks that threads keep for themselves. */
    size_t slab_free_bytes; /* In the other free blocks of slabs that are partly in use. */
    size_t retained_bytes;  /* Wholly free, and not yet given back to the OS. */
    size_t footprint_bytes; /* All of these and a little overhead. A limit in bytes bounds it. */
    size_t peak_bytes;      /* The highest footprint so far. */
    size_t committed_bytes; /* Accessible, whether or not memory is behind it. */
    size_t reserved_bytes;  /* Address space. */

    size_t threads; /* That have a cache. */
    size_t peak_threads;

    uint64_t map_calls; /* Requests to the OS so far. */
    uint64_t commit_calls;
    uint64_t purge_calls;
    uint64_t unmap_calls;

    size_t class_count;
    shale_class_statistics classes[SHALE_MAX_CLASSES]; /* The smallest first. */

    uint64_t refusals; /* Allocations so far that failed for want of memory. */
} shale_statistics;

/* Call as shale_stats(&statistics, sizeof statistics). Writes exactly `size` bytes, with zero in
 * any field that the library is too old to know, and returns how many of them it knew. */
SHALE_API size_t shale_stats(shale_statistics *statistics, size_t size);

/* Writes a profile of the memory that is live now. Returns 0; EPERM if the process did not start
 * with SHALE_PROFILE; EINVAL for NULL; or the error from creating or writing the file. */
SHALE_API int shale_write_profile(const char *path);

#ifdef __cplusplus
}
#endif

#endif
