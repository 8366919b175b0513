/* This folder's part of the library's one translation unit. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "pages/huge.c"
#include "pages/mapping.c"
#include "pages/page_map.c"
#include "pages/pool.c"
#include "pages/span.c"
#include "pages/span_purge.c"
#include "pages/units.c"
#include "pages/usage.c"
/* NOLINTEND(bugprone-suspicious-include) */
