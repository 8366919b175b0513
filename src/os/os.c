/* Chooses the back end. A test puts its own memory functions in by naming a file in OS_MEMORY. */
#include "os/os.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#if defined(OS_MEMORY)
#include OS_MEMORY
#elif defined(_WIN32)
#include "os/windows_memory.c"
#else
#include "os/linux_memory.c"
#endif

#if defined(_WIN32)
#include "os/windows_exit_report.c"
#include "os/windows_guard.c"
#include "os/windows_process.c"
#include "os/windows_profiling.c"
#include "os/windows_thread.c"
#else
#include "os/linux_exit_report.c"
#include "os/linux_file.c"
#include "os/linux_frame_rule.c"
#include "os/linux_guard.c"
#include "os/linux_module.c"
#include "os/linux_process.c"
#include "os/linux_stack.c"
#include "os/linux_sudden_exit.c"
#include "os/linux_thread.c"
#endif
/* NOLINTEND(bugprone-suspicious-include) */
