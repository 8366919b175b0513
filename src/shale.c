/* The whole library as one translation unit, from the lowest layer up. */
#define SHALE_ONE_UNIT
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "os/os.c"

#include "core/block.c"
#include "core/cache.c"
#include "core/central.c"
#include "core/huge.c"
#include "core/large.c"
#include "core/mapping.c"
#include "core/options.c"
#include "core/page_map.c"
#include "core/pool.c"
#include "core/report.c"
#include "core/retention.c"
#include "core/size_class.c"
#include "core/slab.c"
#include "core/span.c"
#include "core/span_purge.c"
#include "core/thread.c"
#include "core/units.c"
#include "core/usage.c"

#include "modes/extent.c"
#include "modes/front_end.c"
#include "modes/harden.c"
#include "modes/profile.c"
#include "modes/profile_file.c"
#include "modes/quarantine.c"
#include "modes/seal.c"
#include "modes/tagging.c"

#include "api/allocate.c"
#include "api/arena.c"
#include "api/background.c"
#include "api/parse.c"
#include "api/settings.c"
#include "api/shale_calls.c"
#include "api/start.c"
#include "api/statistics.c"
#include "api/statistics_exit.c"
#include "api/statistics_report.c"
/* NOLINTEND(bugprone-suspicious-include) */
