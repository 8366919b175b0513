/* This folder's part of the library's one translation unit. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "pages/backing.c"
#include "pages/clear.c"
#include "pages/huge.c"
#include "pages/kept.c"
#include "pages/limit.c"
#include "pages/mapped_block.c"
#include "pages/mapping.c"
#include "pages/page_map.c"
#include "pages/policy.c"
#include "pages/pool.c"
#include "pages/purge.c"
#include "pages/repair.c"
#include "pages/reserve.c"
#include "pages/retention.c"
#include "pages/search.c"
#include "pages/span.c"
#include "pages/units.c"
#include "pages/usage.c"
/* NOLINTEND(bugprone-suspicious-include) */
