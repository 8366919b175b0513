/* libshale.so: the library, the libc names and the C++ operators, as one translation unit. */
#define SHALE_OVERRIDE
#define SHALE_PRELOAD

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "shale.c"

#include "override/linux/credentials.c"
#include "override/linux/libc.c"
#include "override/linux/libc_statistics.c"
#include "override/linux/loader_calls.c"
#include "override/linux/operators.c"
#include "override/linux/sanitizer.c"
#include "override/linux/signals.c"
/* NOLINTEND(bugprone-suspicious-include) */
