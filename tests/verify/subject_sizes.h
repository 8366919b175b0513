/* Tiny slabs, bins and reservations make rare states common. */
#ifdef VERIFY_TINY
#define SLAB_MAX_BLOCKS 6
#define STACK_VERSION_MASK scheduler_version_mask()
#define SHARD_COUNT 2
#define BIN_MAX_BLOCKS 8
#define TRIPS_PER_REVIEW 8
#define RETAIN_BASE ((size_t)64 << 10)
#define RESERVATION_MIN ((size_t)2 << 20)
#endif
