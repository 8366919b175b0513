/* This folder's part of the library's one translation unit. */

/* NOLINTBEGIN(bugprone-suspicious-include) */
#ifdef _WIN32
#include "observe/windows/exit_report.c"
#include "observe/windows/no_profiles.c"
#include "observe/windows/resident.c"
#else
#include "observe/linux/anchor_note.c"
#include "observe/linux/exit_report.c"
#include "observe/linux/file.c"
#include "observe/linux/frame_rule.c"
#include "observe/linux/go_exit.c"
#include "observe/linux/resident.c"
#include "observe/linux/stack.c"
#include "observe/linux/sudden_exit.c"
#endif

#include "observe/anchor.c"
#include "observe/guard.c"
#include "observe/profile.c"
#include "observe/profile_file.c"
#include "observe/profile_format.c"
#include "observe/profile_records.c"
#include "observe/report.c"
#include "observe/sampling.c"
#include "observe/stack_report.c"
#include "observe/statistics.c"
#include "observe/survey.c"
/* NOLINTEND(bugprone-suspicious-include) */
