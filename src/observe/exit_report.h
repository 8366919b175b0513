/* Speaking when the process ends. The rules of os/os.h apply. */
#ifndef SHALE_OBSERVE_EXIT_REPORT_H
#define SHALE_OBSERVE_EXIT_REPORT_H

#include "base/compiler.h"

/* Calls `hook` late in exit(). There is one hook. May allocate and lock. */
INTERNAL void os_on_exit(void (*hook)(void));

/* Also calls `hook` when a module that is loaded now calls _exit, where that can be arranged. There
 * is one hook. May allocate and lock. */
INTERNAL void os_on_sudden_exit(void (*hook)(void));

/* For the large variables of the one thread that writes at exit. On Linux it may be on a small
 * signal stack. On Windows it is not, and static data would count against every process. */
#ifdef _WIN32
#define EXIT_STORAGE
#else
#define EXIT_STORAGE static BULKY
#endif

/* Sleeps for a millisecond or so. */
INTERNAL void os_pause_briefly(void);

/* Keeps a copy of stderr, which no child inherits. May allocate and lock. */
INTERNAL void os_keep_error_stream(void);

/* Writes to that copy or, if there is none, to stderr. A reader that has gone raises no signal. */
INTERNAL void os_write_kept_error(const char *text, size_t length);

INTERNAL uint64_t os_process_id(void);

/* The program's name, perhaps cut short, or "". Its bytes may be anything but zero. */
#define OS_PROGRAM_NAME_SIZE 64
INTERNAL void os_program_name(char name[OS_PROGRAM_NAME_SIZE]);

#endif
