#include "watch.h"

#include "../programs/held.h"
#include "family.h"

#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

/* Sampling takes at most a fiftieth of one core. */
#define LEAST_PAUSE_SECONDS 0.02
#define PAUSE_OVER_COST 50

static double own_cpu_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static void sample(pid_t process, struct watch *watch) {
    const size_t held = family_held_bytes(process);
    const size_t in_files =
        held_figure(process, "status", "RssFile:") + held_figure(process, "status", "RssShmem:");
    watch->most_held = held > watch->most_held ? held : watch->most_held;
    watch->most_in_files = in_files > watch->most_in_files ? in_files : watch->most_in_files;
}

static bool any_has_ended(void) {
    siginfo_t child = {0};
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || child.si_pid != 0;
}

static void sample_until_one_ends(const struct trial *trials, struct watch *watches, size_t count) {
    sigset_t ended;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ended, NULL);
    for (double pause = LEAST_PAUSE_SECONDS; !any_has_ended();) {
        const struct timespec limit = {(time_t)pause, (long)(fmod(pause, 1) * 1e9)};
        if (sigtimedwait(&ended, NULL, &limit) == SIGCHLD) {
            continue;
        }
        const double start = own_cpu_seconds();
        for (size_t index = 0; index < count; index++) {
            if (watches[index].is_sampled && trials[index].process > 0) {
                sample(trials[index].process, &watches[index]);
            }
        }
        pause = fmax(LEAST_PAUSE_SECONDS, PAUSE_OVER_COST * (own_cpu_seconds() - start));
    }
    sigprocmask(SIG_UNBLOCK, &ended, NULL);
}

static long faults_of_children(void) {
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

struct trial *await_watched(struct trial *trials, struct watch *watches, size_t count) {
    sample_until_one_ends(trials, watches, count);
    const long faults_before = faults_of_children();
    struct trial *ended = await_trial(trials, count);
    watches[ended - trials].page_faults = faults_of_children() - faults_before;
    return ended;
}

/* The kernel's peak of RSS, less the pages of files, catches a peak between two samples. */
double peak_held(const struct trial *trial, const struct watch *watch) {
    const double recorded = trial->figures[PEAK_BYTES] - (double)watch->most_in_files;
    return watch->most_held == 0 ? 0 : fmax((double)watch->most_held, recorded);
}
