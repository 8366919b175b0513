/* Threads, semaphores, clocks and memory figures for Linux and Windows. Nothing here calls malloc
 * itself, so that measuring does not disturb the heap. Include this header first. */
#ifndef BENCH_PLATFORM_H
#define BENCH_PLATFORM_H

#if !defined(_WIN32) && !defined(_GNU_SOURCE)
#define _GNU_SOURCE
#endif

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define THREAD_STACK_BYTES (128 * KIB)

/* Bytes, for the whole process. */
struct memory_figures {
    uint64_t reserved;
    uint64_t committed;
    uint64_t resident;
    uint64_t anonymous; /* Windows does not tell this from resident. */
    uint64_t peak_resident;
};

static inline void require(bool condition, const char *action) {
    if (!condition) {
        (void)fprintf(stderr, "benchmark: cannot %s\n", action);
        exit(EXIT_FAILURE);
    }
}

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#define PSAPI_VERSION 2
#include <windows.h>

#include <process.h>
#include <psapi.h>

typedef HANDLE thread_handle;
typedef HANDLE semaphore;

#else

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef pthread_t thread_handle;
typedef sem_t semaphore;

#endif

/* Must stay in place for as long as the thread runs. */
struct thread {
    thread_handle handle;
    void (*function)(void *);
    void *argument;
};

#ifdef _WIN32

static inline unsigned __stdcall thread_main(void *start) {
    const struct thread *thread = start;
    thread->function(thread->argument);
    return 0;
}

static inline void thread_start(struct thread *thread, void (*function)(void *), void *argument) {
    thread->function = function;
    thread->argument = argument;
    thread->handle = (HANDLE)_beginthreadex(NULL, (unsigned)THREAD_STACK_BYTES, thread_main, thread,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    require(thread->handle != NULL, "start a thread");
}

static inline void thread_join(const struct thread *thread) {
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

static inline void semaphore_create(semaphore *signal, unsigned count) {
    *signal = CreateSemaphoreA(NULL, (LONG)count, MAXLONG, NULL);
    require(*signal != NULL, "create a semaphore");
}

static inline void semaphore_post(semaphore *signal) {
    ReleaseSemaphore(*signal, 1, NULL);
}

static inline void semaphore_wait(semaphore *signal) {
    WaitForSingleObject(*signal, INFINITE);
}

static inline size_t processor_count(void) {
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return system.dwNumberOfProcessors;
}

static inline void sleep_milliseconds(unsigned milliseconds) {
    Sleep(milliseconds);
}

static inline double wall_seconds(void) {
    LARGE_INTEGER ticks;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

static inline double filetime_seconds(FILETIME time) {
    return (double)((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * 1e-7;
}

static inline double cpu_seconds(void) {
    FILETIME created;
    FILETIME ended;
    FILETIME kernel;
    FILETIME user;
    require(GetProcessTimes(GetCurrentProcess(), &created, &ended, &kernel, &user), "read a clock");
    return filetime_seconds(kernel) + filetime_seconds(user);
}

/* Commit is summed over the regions because Wine's own counter follows touched pages. */
static inline struct memory_figures memory_figures(void) {
    PROCESS_MEMORY_COUNTERS counters;
    require(GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters),
            "read the memory counters");
    struct memory_figures figures = {.resident = counters.WorkingSetSize,
                                     .anonymous = counters.WorkingSetSize,
                                     .peak_resident = counters.PeakWorkingSetSize};
    MEMORY_BASIC_INFORMATION region;
    for (const char *address = NULL; VirtualQuery(address, &region, sizeof region) != 0;
         address = (const char *)region.BaseAddress + region.RegionSize) {
        if (region.State != MEM_FREE && region.Type == MEM_PRIVATE) {
            figures.reserved += region.RegionSize;
            figures.committed += region.State == MEM_COMMIT ? region.RegionSize : 0;
        }
    }
    return figures;
}

#else

static inline void *thread_main(void *start) {
    const struct thread *thread = start;
    thread->function(thread->argument);
    return NULL;
}

static inline void thread_start(struct thread *thread, void (*function)(void *), void *argument) {
    thread->function = function;
    thread->argument = argument;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    require(pthread_create(&thread->handle, &attributes, thread_main, thread) == 0,
            "start a thread");
    pthread_attr_destroy(&attributes);
}

static inline void thread_join(const struct thread *thread) {
    pthread_join(thread->handle, NULL);
}

static inline void semaphore_create(semaphore *signal, unsigned count) {
    require(sem_init(signal, 0, count) == 0, "create a semaphore");
}

static inline void semaphore_post(semaphore *signal) {
    sem_post(signal);
}

static inline void semaphore_wait(semaphore *signal) {
    while (sem_wait(signal) != 0) {
        require(errno == EINTR, "wait for a semaphore");
    }
}

static inline size_t processor_count(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : 1;
}

static inline void sleep_milliseconds(unsigned milliseconds) {
    struct timespec left = {milliseconds / 1000, (long)(milliseconds % 1000) * 1000000};
    while (nanosleep(&left, &left) != 0) {
        require(errno == EINTR, "sleep");
    }
}

static inline double clock_seconds(clockid_t clock) {
    struct timespec now;
    require(clock_gettime(clock, &now) == 0, "read a clock");
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline double wall_seconds(void) {
    return clock_seconds(CLOCK_MONOTONIC);
}

static inline double cpu_seconds(void) {
    return clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
}

/* Zeroed, resident memory for a benchmark's own records, outside the heap. */
static inline void *allocate_table(size_t bytes) {
    void *table = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    require(table != MAP_FAILED, "map a table");
    return table;
}

static inline uint64_t status_bytes(const char *status, const char *label) {
    const char *line = strstr(status, label);
    require(line != NULL, "find a figure in /proc/self/status");
    return strtoull(line + strlen(label), NULL, 10) * KIB;
}

static inline struct memory_figures memory_figures(void) {
    char status[4096];
    const int file = open("/proc/self/status", O_RDONLY);
    require(file >= 0, "open /proc/self/status");
    const ssize_t length = read(file, status, sizeof status - 1);
    require(length > 0, "read /proc/self/status");
    close(file);
    status[length] = '\0';
    return (struct memory_figures){.reserved = status_bytes(status, "VmSize:"),
                                   .committed = status_bytes(status, "VmData:"),
                                   .resident = status_bytes(status, "VmRSS:"),
                                   .anonymous = status_bytes(status, "RssAnon:"),
                                   .peak_resident = status_bytes(status, "VmHWM:")};
}

#endif
#endif
