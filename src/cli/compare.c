/* shale compare: runs a command on each allocator in turn, and says what differs. */
#include "command.h"
#include "inspect.h"
#include "measure.h"
#include "message.h"
#include "preload.h"
#include "summary.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_CONTENDERS = 16, DEFAULT_RUNS = 10, MOST_RUNS = 1000 };
enum { SYSTEM, SHALE, FIRST_OTHER };

static const char *const metric_names[METRIC_COUNT] = {"wall time", "CPU time", "peak RSS"};

static struct contender contenders[MOST_CONTENDERS] = {{.name = "system"}, {.name = "Shale"}};
static size_t contender_count = FIRST_OTHER;
static size_t runs = DEFAULT_RUNS;
static double samples[MOST_CONTENDERS][METRIC_COUNT][MOST_RUNS];

/* Where in standard input every run begins, or -1 if the command gets no input. */
static off_t input_start = -1;

static void set_runs(const char *text) {
    char *end = NULL;
    const long count = strtol(text, &end, 10);
    if (*end != '\0' || count < 1 || count > MOST_RUNS) {
        usage_error("--runs needs a number from 1 to %d, not '%s'", MOST_RUNS, text);
    }
    runs = (size_t)count;
}

/* A bare name that is no file here is left for the loader to search for. */
static void add_library(const char *given) {
    if (contender_count == MOST_CONTENDERS) {
        usage_error("--with can be given at most %d times", MOST_CONTENDERS - FIRST_OTHER);
    }
    const char *path = realpath(given, NULL);
    const char *slash = strrchr(given, '/');
    if (!path && slash) {
        usage_error("--with %s: %s", given, strerror(errno));
    }
    struct contender *added = &contenders[contender_count++];
    *added = (struct contender){.name = slash ? slash + 1 : given, .library = path ? path : given};
    for (const struct contender *other = contenders; other < added; other++) {
        if (strcmp(other->name, added->name) == 0) {
            added->name = given;
        }
    }
}

static void check_contenders(void) {
    if (!provides_malloc(NULL)) {
        say("warning: a library that is already preloaded stands in for the system allocator");
    }
    if (getenv("SHALE_DISABLE")) {
        say("warning: SHALE_DISABLE is set, and applies to the runs on Shale");
    }
    for (size_t index = SHALE; index < contender_count; index++) {
        if (!provides_malloc(contenders[index].library)) {
            fail(EXIT_OWN_FAILURE, "preloading %s does not replace malloc",
                 contenders[index].library);
        }
    }
}

static void choose_input(void) {
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0) {
        return;
    }
    if (S_ISREG(input.st_mode)) {
        input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    } else if (S_ISFIFO(input.st_mode)) {
        say("warning: a pipe cannot be read twice, so the command gets no input; use < FILE");
    }
}

static struct trial run_once(size_t index, char *const *command) {
    const bool has_input = input_start >= 0 && lseek(STDIN_FILENO, input_start, SEEK_SET) >= 0;
    struct trial trial = {.contender = &contenders[index],
                          .core = ANY_CORE,
                          .input = has_input ? STDIN_FILENO : NO_FILE,
                          .output = NO_FILE};
    start_trial(&trial, command);
    if (!await_trial(&trial, 1)->succeeded) {
        const int code = WIFEXITED(trial.wait_status) ? WEXITSTATUS(trial.wait_status) : 0;
        exit(code == EXIT_CANNOT_EXECUTE || code == EXIT_NOT_FOUND ? code : EXIT_FAILURE);
    }
    return trial;
}

/* Each round begins with another allocator, so that none always runs first. */
static void run_rounds(char *const *command) {
    show_progress("warming up");
    run_once(SYSTEM, command);
    for (size_t round = 0; round < runs; round++) {
        for (size_t turn = 0; turn < contender_count; turn++) {
            const size_t index = (round + turn) % contender_count;
            show_progress("run %zu of %zu on %s", round + 1, runs, contenders[index].name);
            const struct trial trial = run_once(index, command);
            for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
                samples[index][metric][round] = trial.figures[metric];
            }
        }
    }
    clear_progress();
}

static struct summary summary_of(size_t index, enum metric metric) {
    return summarise(samples[index][metric], runs);
}

static void print_figure(size_t index, enum metric metric) {
    const struct summary summary = summary_of(index, metric);
    if (metric == PEAK_BYTES) {
        printf("  %8.1f MiB", summary.median / (1024 * 1024));
    } else if (summary_of(SYSTEM, metric).median < 1) {
        printf("  %9.2f ms", summary.median * 1000);
    } else {
        printf("  %10.3f s", summary.median);
    }
    printf(" ±%5.1f%%", spread_percent(summary));
}

static void print_table(void) {
    int width = 0;
    for (size_t index = 0; index < contender_count; index++) {
        const int length = (int)strlen(contenders[index].name);
        width = length > width ? length : width;
    }
    printf("%*s  %12s  %20s  %20s\n", width, "", metric_names[WALL_SECONDS],
           metric_names[CPU_SECONDS], metric_names[PEAK_BYTES]);
    for (size_t index = 0; index < contender_count; index++) {
        printf("%-*s", width, contenders[index].name);
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
            print_figure(index, metric);
        }
        printf("\n");
    }
    printf("Medians of %zu run%s each, with their spread.\n", runs, runs == 1 ? "" : "s");
}

static void print_verdict(size_t rival) {
    printf("\nShale against %s:\n",
           rival == SYSTEM ? "the system allocator" : contenders[rival].name);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct summary ours = summary_of(SHALE, metric);
        const struct summary theirs = summary_of(rival, metric);
        const double change = theirs.median > 0 ? 100 * (ours.median / theirs.median - 1) : 0;
        if (within_noise(ours, theirs)) {
            printf("  %-9s  within the noise (%+.1f%%)\n", metric_names[metric], change);
        } else {
            printf("  %-9s  %.1f%% %s\n", metric_names[metric], fabs(change),
                   change < 0 ? "less" : "more");
        }
    }
}

int compare_main(int argc, char **argv) {
    enum { WITH = 1, RUNS };
    static const struct option options[] = {
        {"with", required_argument, NULL, WITH},
        {"runs", required_argument, NULL, RUNS},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = next_option(argc, argv, options)) != -1;) {
        if (option == WITH) {
            add_library(optarg);
        } else {
            set_runs(optarg);
        }
    }
    (void)signal(SIGCHLD, SIG_DFL); /* If inherited as ignored, no child could be waited for. */
    contenders[SHALE].library = find_shale_library();
    check_contenders();
    warn_if_preload_is_ignored(argv[optind]);
    choose_input();
    run_rounds(argv + optind);
    print_table();
    for (size_t rival = 0; rival < contender_count; rival++) {
        if (rival != SHALE) {
            print_verdict(rival);
        }
    }
    return EXIT_SUCCESS;
}
