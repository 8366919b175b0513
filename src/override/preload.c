/* libshale.so: the library, the libc names and the C++ operators, as one translation unit. */
#define SHALE_OVERRIDE

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "shale.c"

#include "override/libc.c"
#include "override/libc_statistics.c"
#include "override/operators.c"
/* NOLINTEND(bugprone-suspicious-include) */
