/* The whole library as one translation unit, from the lowest layer up. */
#define SHALE_ONE_UNIT
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "base/options.c"

#include "os/os.c"

#include "pages/pages.c"

#include "core/core.c"

#include "modes/extent.c"
#include "modes/harden.c"
#include "modes/poison.c"
#include "modes/quarantine.c"
#include "modes/quarantine_large.c"
#include "modes/seal.c"
#include "modes/tagging.c"

#include "observe/observe.c"

#include "api/allocate.c"
#include "api/arena.c"
#include "api/background.c"
#include "api/front_end.c"
#include "api/limit_notice.c"
#include "api/observing.c"
#include "api/parse.c"
#include "api/requests.c"
#include "api/sampled.c"
#include "api/setting_table.c"
#include "api/settings.c"
#include "api/shale_calls.c"
#include "api/start.c"
/* NOLINTEND(bugprone-suspicious-include) */
