/* Threads for tests, on POSIX and Windows. */
#ifndef TEST_THREADS_PORTABLE_H
#define TEST_THREADS_PORTABLE_H

#include "test.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#include <sched.h>
#endif

/* Stays in place from thread_start to thread_join. */
struct thread {
    void (*body)(void *);
    void *argument;
#ifdef _WIN32
    HANDLE handle;
#else
    pthread_t handle;
#endif
};

#ifdef _WIN32

static inline DWORD WINAPI thread_main(void *self) {
    const struct thread *thread = (const struct thread *)self;
    thread->body(thread->argument);
    return 0;
}

static inline void thread_launch(struct thread *thread) {
    thread->handle = CreateThread(NULL, 0, thread_main, thread, 0, NULL);
    REQUIRE(thread->handle != NULL);
}

static inline void thread_join(const struct thread *thread) {
    REQUIRE(WaitForSingleObject(thread->handle, INFINITE) == WAIT_OBJECT_0);
    CloseHandle(thread->handle);
}

static inline void thread_yield(void) {
    SwitchToThread();
}

#else

static inline void *thread_main(void *self) {
    const struct thread *thread = (const struct thread *)self;
    thread->body(thread->argument);
    return NULL;
}

static inline void thread_launch(struct thread *thread) {
    pthread_attr_t attributes;
    REQUIRE(pthread_attr_init(&attributes) == 0);
    REQUIRE(pthread_attr_setstacksize(&attributes, 256 * KIB) == 0);
    REQUIRE(pthread_create(&thread->handle, &attributes, thread_main, thread) == 0);
    pthread_attr_destroy(&attributes);
}

static inline void thread_join(const struct thread *thread) {
    REQUIRE(pthread_join(thread->handle, NULL) == 0);
}

static inline void thread_yield(void) {
    sched_yield();
}

#endif

static inline void thread_start(struct thread *thread, void (*body)(void *), void *argument) {
    thread->body = body;
    thread->argument = argument;
    thread_launch(thread);
}

static inline void thread_run(void (*body)(void *), void *argument) {
    struct thread thread;
    thread_start(&thread, body, argument);
    thread_join(&thread);
}

#endif
