/* Seccomp filters, by which a test process restricts its own system calls. */
#ifndef CONTRACT_FILTER_H
#define CONTRACT_FILTER_H

#include "child_process.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* From now on the listed calls meet one action, and all others the other. */
static inline void filter_calls(const int *calls, size_t count, uint32_t listed, uint32_t others) {
    struct sock_filter code[64];
    REQUIRE(2 * count + 2 <= COUNT_OF(code));
    unsigned short length = 0;
    code[length++] =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    for (size_t i = 0; i < count; i++) {
        code[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1);
        code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    }
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
    const struct sock_fprog program = {length, code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        skip_because("this kernel has no seccomp filters");
}

/* From now on the call does nothing and gives this error; with 0, it claims success. */
static inline void fake_call(int call, int error) {
    filter_calls(&call, 1, SECCOMP_RET_ERRNO | (uint32_t)error, SECCOMP_RET_ALLOW);
}

#endif
