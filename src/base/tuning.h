/* Every number that tunes a policy, with its reason. src/README.md gives the formulas. Times are in
 * microseconds. A share of N is one Nth. */
#ifndef SHALE_BASE_TUNING_H
#define SHALE_BASE_TUNING_H

#include "base/arithmetic.h"

#define MILLISECOND ((uint64_t)1000)
#define SECOND (1000 * MILLISECOND)

/* ---- What to keep. A process that falls silent keeps it for good, so it is little. */

#ifndef KEEP_BASE
#define KEEP_BASE MIB
#endif
#define KEEP_IDLE_SHARE 16     /* Covers the swing of a heap that counts as steady. */
#define KEEP_MOVING_SHARE 4    /* Covers the tables that a growing program replaces. */
#define KEEP_SCATTERED_SHARE 8 /* A dense heap under random churn has half as much. */

/* A purge goes this far below the bound, so that the next is not due at once. */
#define PURGE_BELOW_SHARE 4
#define PURGE_BELOW_MAX (8 * MIB)

/* A few bursts are no loop: it takes this many regrowths to earn their memory. */
#define EARNING_ROUNDS 4

/* What a swing has beyond this takes three times as many, since a wrong guess costs so much. */
#define MODEST_SWING (128 * MIB)

/* Regrowth earns only if it is faster than one of these. The first is in bytes a microsecond:
 * faulting in so much takes about a tenth of a thread's time. The second is in swings a second. */
#define CREDIT_LEAK 100
#define QUICK_ROUNDS 8

/* ---- When to purge finely. That takes many system calls and splits huge pages, which is wasted on
 * a heap that is about to grow again or to empty. */

#define STEADY_SHARE 32
#define STEADY_TIME SECOND
#define STEADY_TIME_MAX (8 * SECOND) /* The less waste there is, the longer it can wait. */
#define SURPLUS_TIME (30 * SECOND)   /* For a heap that is never steady. */

/* Until the waste is so many times the use, the parts of a heap that is being torn down have yet to
 * join up. The share makes a heap that may have huge pages give them back whole. */
#define WASTE_RATIO 4
#define PIECE_SHARE 4

/* The rest is shortest after a sweep that purged this share of the scattered space, and doubles
 * after any other. At the longest, fruitless sweeps take a two-thousandth of the time. */
#define SWEEP_YIELD_SHARE 64
#define SWEEP_REST_MIN (8 * MILLISECOND)
#define SWEEP_BYTES_PER_MICROSECOND 256

/* ---- Work in one call, counted in pages purged: about an eighth of a millisecond. */

#ifndef QUOTA
#define QUOTA 512
#endif
#define COST_OF_CALL 48
#define COST_OF_HUGE_PAGE 128
#define COST_OF_SPLIT 512
#define DESCRIPTORS_PER_COST 16
#define QUOTA_PER_FREED_PAGE 16 /* One large free can end the keeping of many. */

/* A round that used its quota is not followed at once by another, but after so many blocks. */
#define BLOCKS_BETWEEN_ROUNDS 4

#define HOUSEKEEPING_PERIOD (4 * MILLISECOND)

/* After this, the holder of the lease is taken to be stopped or lost. */
#define LEASE_TIME (100 * MILLISECOND)

/* ---- Growing. Steps follow the heap's size, so the count of calls follows its logarithm. */

#define RESERVATION_SHARE 8 /* On Linux a reservation counts as committed. */
#define RESERVATION_MAX (128 * MIB)
#define AHEAD_SHARE 48
#define AHEAD_MAX (4 * MIB) /* Clearing this takes a malloc about a quarter of a millisecond. */

/* A span up to this is carved from its shard's granule, and may lie on huge pages. */
#define CARVED_MAX (512 * KIB)

/* The most huge pages that filled blocks can earn, and so the most that sparse ones can waste. */
#define FILLED_MAX (32 * MIB)

/* Below this, writing zeroes costs less than a system call and a few faults. */
#define LAZY_CLEAR_MIN (256 * KIB)

/* As in glibc, so that advice on a block ends with it at the same sizes. */
#define MAPPING_MIN (128 * KIB)
#define MAPPING_ALWAYS (32 * MIB)
#define OPTIONAL_MAPPINGS 64 /* Each is two system calls, and a page fault for each page. */

/* ---- Thread caches. */

/* Each block in a cache pins a slab, so a new thread has a tiny allowance for so many calls. */
#ifndef CALLS_BEFORE_CACHE
#define CALLS_BEFORE_CACHE 64
#endif

#ifndef TRIPS_PER_REVIEW
#define TRIPS_PER_REVIEW 512
#endif
#define REVIEW_PERIOD (100 * MILLISECOND)

/* Longer than a round of any loop that a cache can hold. */
#define UNUSED_BIN_TIME (10 * MILLISECOND)

/* A trip takes about 100 ns. So a thread that spends 1% of its time on them may cache 1.25 MiB. */
#define ALLOWANCE_PER_TRIP_A_MICROSECOND (128 * MIB / 10)
#define ALLOWANCE_GROWTH 4 /* At most, in one review. */
#define ALLOWANCE_FIRST KIB
#define ALLOWANCE_MIN (16 * KIB)
#define ALLOWANCE_AFTER_PURGE (128 * KIB)

/* Refills hand out neighbouring blocks and a deep bin scattered ones, so most bins are shallow. */
#define BIN_USUAL_SHARE 64
#define BIN_DEEP_SHARE 2
#ifndef BIN_USUAL_BLOCKS
#define BIN_USUAL_BLOCKS 63
#endif
#ifndef BIN_DEEP_BLOCKS
#define BIN_DEEP_BLOCKS 4095
#endif
#define BIN_LINE_BLOCKS 4   /* Fewer would leave threads sharing a cache line. */
#define SLABS_PER_TRIP 4    /* Returning blocks to so many counts as one more trip. */
#define BLOCKS_PER_TRIP 255 /* Returning so many scattered blocks takes 30 microseconds. */
#define BIN_PINNED_SIZE KIB /* Even a tiny block can keep this much of a slab from being freed. */

/* Nobody can reach a sleeping thread's cache, so all but the first of these comes from a budget. */
#define CACHE_UNGRANTED (64 * KIB)
#define CACHE_BUDGET (8 * MIB)
#define CACHE_BUDGET_SHARE 32 /* Of the footprint, in addition. */
#define CACHE_LIMIT_SHARE 16  /* Of SHALE_LIMIT, at most. */

/* Others' grants expire for a thread that has made so many trips without a break: about 10 ms. */
#define GRANT_EXPIRY_TRIPS 65536

/* malloc looks at the clock about this often, and at least once in so many calls. */
#define TICK_PERIOD MILLISECOND
#define TICK_CALLS_MAX 1024
#define TICK_CALLS_IN_SURPLUS 32

/* ---- The limit, when it is a share of memory. */

/* Reading what is resident takes a few system calls, so one reading serves until this share of the
 * limit has been granted. That is small beside the tenth that a limit of 90% leaves. */
#define LIMIT_READING_SHARE 128

/* Threads are expected to fill their latest blocks within this time, and what all of those take at
 * this rate, which allows for a container that gets a small part of a processor. */
#define LIMIT_CLAIM_TIME SECOND
#define LIMIT_FILL_RATE 32 /* Bytes a microsecond. */

/* Only the largest so many such blocks count, or a server with a thread and an unused buffer for
 * each connection would be refused in every burst. */
#define LIMIT_CLAIMS 64

#endif
