/* Chooses the back end for statistics and profiles. */
#if defined(_WIN32)
#include "os/windows_exit_report.c"
#else
#include "os/linux_exit_report.c"
#endif
