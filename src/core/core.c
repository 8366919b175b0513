/* This folder's part of the library's one translation unit. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "core/bin.c"
#include "core/block.c"
#include "core/cache.c"
#include "core/central.c"
#include "core/depth.c"
#include "core/housekeeping.c"
#include "core/large.c"
#include "core/size_class.c"
#include "core/slab.c"
#include "core/thread.c"
/* NOLINTEND(bugprone-suspicious-include) */
