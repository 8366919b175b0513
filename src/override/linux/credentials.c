/* Capabilities belong to each thread, and a program that changes its own does not know of the
 * purger's. So before a change of user or group, the purger is replaced by a thread that has the
 * caller's. The other forms of the library hear of one in os/linux/identity.c. */
#include "api/background.h"
#include "os/linux/identity_calls.h"
#include "override/linux/hidden.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
#define DEFINE_IDENTITY_CALL(name, parameters, arguments)                                          \
    int name parameters {                                                                          \
        static _Atomic procedure known;                                                            \
        background_renew();                                                                        \
        return ((__typeof__(name) *)hidden_by_shale(&known, #name))arguments;                      \
    }
EACH_IDENTITY_CALL(DEFINE_IDENTITY_CALL)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
