/* shale_override.o and shale_override.obj: the whole allocator under the C runtime's own names. */
#define SHALE_OVERRIDE

#ifdef _MSC_VER
/* Keeps Microsoft's headers from declaring as imports the functions that are defined here. */
#define _ACRTIMP
#endif

/* NOLINTBEGIN(bugprone-suspicious-include): one artefact is one translation unit. */
#include "shale.c"

#ifdef _WIN32
#include "override/windows.c"
#else
#include "override/libc.c"
#include "override/libc_statistics.c"
#endif
/* NOLINTEND(bugprone-suspicious-include) */
