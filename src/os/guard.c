/* Chooses the back end of os/guard.h. */
#ifdef _WIN32
#include "os/windows_guard.c"
#else
#include "os/linux_guard.c"
#endif
