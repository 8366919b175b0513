/* The calls that libc repeats on every thread, each with its parameters and arguments. It ends the
 * process if their results differ, as they may where the threads' capabilities do. */
#ifndef SHALE_OS_LINUX_IDENTITY_CALLS_H
#define SHALE_OS_LINUX_IDENTITY_CALLS_H

#include <grp.h>
#include <unistd.h>

#define EACH_IDENTITY_CALL(DO)                                                                     \
    DO(setuid, (uid_t user), (user))                                                               \
    DO(seteuid, (uid_t user), (user))                                                              \
    DO(setreuid, (uid_t real, uid_t effective), (real, effective))                                 \
    DO(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))            \
    DO(setgid, (gid_t group), (group))                                                             \
    DO(setegid, (gid_t group), (group))                                                            \
    DO(setregid, (gid_t real, gid_t effective), (real, effective))                                 \
    DO(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved))            \
    DO(setgroups, (size_t count, const gid_t *groups), (count, groups))                            \
    DO(initgroups, (const char *user, gid_t group), (user, group))

#endif
