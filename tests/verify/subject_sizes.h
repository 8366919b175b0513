/* Tiny slabs, bins, tables and bounds make rare states common. */
#ifdef VERIFY_TINY
#include "base/tuning.h"
#include "os/memory.h"

/* The leaves of Windows. */
#undef OS_TABLES_ARE_LAZY
#define OS_TABLES_ARE_LAZY false

#define FIRST_TABLES_SIZE 512
#define MAPPING_BUCKETS 2
#define ROOT_BUCKETS 8
#define SHARD_COUNT 2
#define SKIPS_PER_CALL 2
#define SLAB_MAX_BLOCKS 6
#define STACK_VERSION_MASK scheduler_version_mask()

#undef KEEP_BASE
#define KEEP_BASE (32 * KIB)
#undef QUOTA
#define QUOTA 64
#undef AHEAD_SHARE
#define AHEAD_SHARE 2
#undef RESERVATION_SHARE
#define RESERVATION_SHARE 1
#undef OPTIONAL_MAPPINGS
#define OPTIONAL_MAPPINGS 2

#undef CALLS_BEFORE_CACHE
#define CALLS_BEFORE_CACHE 2
#undef TRIPS_PER_REVIEW
#define TRIPS_PER_REVIEW 8
#undef ALLOWANCE_MIN
#define ALLOWANCE_MIN (512 * KIB)
#undef ALLOWANCE_AFTER_PURGE
#define ALLOWANCE_AFTER_PURGE ALLOWANCE_MIN
#undef BIN_USUAL_BLOCKS
#define BIN_USUAL_BLOCKS 3
#undef BIN_DEEP_BLOCKS
#define BIN_DEEP_BLOCKS 15
#undef CACHE_BUDGET
#define CACHE_BUDGET (512 * KIB)
#endif
