/* libc repeats a change of user or group on every thread, and ends the process if the results
 * differ. Capabilities belong to each thread, and the program does not know of the purger's. So
 * before each such call, the purger is replaced by a thread that has the caller's.
 *
 * The override object cannot do this: in a static link, its definitions would displace libc's. */
#include "api/background.h"
#include "override/linux/hidden.h"

#include <grp.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
#define CHANGE_OF_IDENTITY(name, parameters, arguments)                                            \
    int name parameters {                                                                          \
        static _Atomic procedure known;                                                            \
        background_renew();                                                                        \
        return ((__typeof__(name) *)hidden_by_shale(&known, #name))arguments;                      \
    }

CHANGE_OF_IDENTITY(setuid, (uid_t user), (user))
CHANGE_OF_IDENTITY(seteuid, (uid_t user), (user))
CHANGE_OF_IDENTITY(setreuid, (uid_t real, uid_t effective), (real, effective))
CHANGE_OF_IDENTITY(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))
CHANGE_OF_IDENTITY(setgid, (gid_t group), (group))
CHANGE_OF_IDENTITY(setegid, (gid_t group), (group))
CHANGE_OF_IDENTITY(setregid, (gid_t real, gid_t effective), (real, effective))
CHANGE_OF_IDENTITY(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved))
CHANGE_OF_IDENTITY(setgroups, (size_t count, const gid_t *groups), (count, groups))
CHANGE_OF_IDENTITY(initgroups, (const char *user, gid_t group), (user, group))
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
