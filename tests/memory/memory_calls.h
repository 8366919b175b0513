/* Shows a test each system call on memory that it makes, before the kernel acts on it. */
#ifndef MEMORY_CALLS_H
#define MEMORY_CALLS_H

#include "child_process.h"
#include "threads_portable.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

typedef void memory_call_observer(const struct seccomp_data *call);

static memory_call_observer *call_observer;
static atomic_int call_listener = -1;

static inline void serve_memory_calls(void *unused) {
    (void)unused;
    while (atomic_load(&call_listener) < 0)
        sleep_milliseconds(1);
    for (;;) {
        struct seccomp_notif notice = {0};
        if (ioctl(call_listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0)
            continue;
        call_observer(&notice.data);
        struct seccomp_notif_resp reply = {.id = notice.id,
                                           .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        if (ioctl(call_listener, SECCOMP_IOCTL_NOTIF_SEND, &reply) != 0 && errno == EINVAL)
            skip_because("watching system calls needs Linux 5.5");
    }
}

/* From now on, this thread and those that it starts wait in each call until `observer` has
 * returned. That runs on a thread of its own, whose calls are not watched. Once for each process.
 */
static inline void watch_memory_calls(memory_call_observer *observer) {
    static struct thread watcher;
    call_observer = observer;
    thread_start(&watcher, serve_memory_calls, NULL);
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 5, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_munmap, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mremap, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    };
    const struct sock_fprog program = {COUNT_OF(code), code};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    const long listener =
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
    if (listener < 0)
        skip_because("this kernel cannot hand system calls to a listener");
    atomic_store(&call_listener, (int)listener);
}

static inline bool is_advice(const struct seccomp_data *call, unsigned advice) {
    return call->nr == SYS_madvise && call->args[2] == advice;
}

/* How many bytes the call gives back, if they were in use. */
static inline size_t bytes_given_back(const struct seccomp_data *call) {
    const bool maps_over = call->nr == SYS_mmap && (call->args[3] & MAP_FIXED) != 0;
    return is_advice(call, MADV_DONTNEED) || call->nr == SYS_munmap || maps_over ? call->args[1]
                                                                                 : 0;
}

#endif
