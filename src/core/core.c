/* This folder's part of the library's one translation unit. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "core/bin.c"
#include "core/block.c"
#include "core/cache.c"
#include "core/central.c"
#include "core/depot.c"
#include "core/housekeeping.c"
#include "core/large.c"
#include "core/miss.c"
#include "core/shards.c"
#include "core/size_class.c"
#include "core/slab.c"
#include "core/sweep.c"
#include "core/thread.c"
#include "core/tick.c"
#include "core/watch.c"
/* NOLINTEND(bugprone-suspicious-include) */
