/* shale_override.o and shale_override.obj: the whole allocator under the C runtime's own names. */
#define SHALE_OVERRIDE

/* NOLINTBEGIN(bugprone-suspicious-include): one artefact is one translation unit. */
#include "shale.c"

#ifdef _WIN32
#include "override/windows.c"
#else
#include "override/libc.c"
#endif
/* NOLINTEND(bugprone-suspicious-include) */
