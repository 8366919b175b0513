/* shale_override.o and shale_override.obj: the whole allocator under the C runtime's own names. */
#define SHALE_OVERRIDE

/* Keeps the CRT's headers from declaring as imports the functions that are defined here. */
#if defined(_MSC_VER)
#define _ACRTIMP
#elif defined(_WIN32)
#define _CRTIMP
#endif

#ifdef _WIN32
#define SHALE_EXACT_SIZES
#endif

/* NOLINTBEGIN(bugprone-suspicious-include): one artefact is one translation unit. */
#include "shale.c"

#ifdef _WIN32
#include "os/windows/imports.c"
#include "override/windows/override.c"
#else
#include "override/linux/exit.c"
#include "override/linux/libc.c"
#include "override/linux/libc_statistics.c"
#include "override/linux/loader_calls.c"
#endif
/* NOLINTEND(bugprone-suspicious-include) */
