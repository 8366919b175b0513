/* Chooses the back end for statistics and profiles. */
#if defined(_WIN32)
#include "os/windows_exit_report.c"
#include "os/windows_profiling.c"
#else
#include "os/linux_exit_report.c"
#include "os/linux_file.c"
#include "os/linux_frame_rule.c"
#include "os/linux_stack.c"
#include "os/linux_sudden_exit.c"
#endif
