/* shale compare: runs a command on each allocator in turn, and says what differs. */
#include "command.h"
#include "exit_code.h"
#include "inspect.h"
#include "library.h"
#include "measure.h"
#include "message.h"
#include "preload.h"
#include "served.h"
#include "summary.h"
#include "usage.h"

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

/* In a command of some size, allocations of under a hundredth of its peak are those of a shell or a
 * launcher in front of the real program. */
enum { SIZEABLE_PEAK = 16 << 20, NEGLIGIBLE_SHARE = 100 };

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

static struct contender *add_contender(void) {
    if (contender_count == MOST_CONTENDERS) {
        usage_error("--with and --settings can be given at most %d times",
                    MOST_CONTENDERS - FIRST_OTHER);
    }
    return &contenders[contender_count++];
}

/* A value may hold blanks, as in "1.5 GiB", so a setting runs up to the next one's name. */
static void add_settings(const char *given) {
    static const char separators[] = " \t\r\n,;";
    static const char prefix[] = "SHALE_";
    char *list = NULL;
    const char *setting = given + strspn(given, separators);
    do {
        if (strncmp(setting, prefix, strlen(prefix)) != 0 ||
            setting[strcspn(setting, "= \t\n,;")] != '=') {
            usage_error(
                "--settings needs a list such as 'SHALE_RETAIN=2M SHALE_HARDEN=1', not '%s'",
                given);
        }
        const char *next = setting + 1;
        while (*next && !(strchr(separators, next[-1]) && !strncmp(next, prefix, strlen(prefix)))) {
            next++;
        }
        int length = (int)(next - setting);
        while (strchr(separators, setting[length - 1])) {
            length--;
        }
        char *longer = format_text("%s%s%.*s", list ? list : "", list ? "\n" : "", length, setting);
        free(list);
        list = longer;
        setting = next;
    } while (*setting);
    *add_contender() =
        (struct contender){.name = given, .library = find_shale_library(), .setting = list};
}

/* A bare name that is no file here is left for the loader to search for. */
static void add_library(const char *given) {
    const char *path = realpath(given, NULL);
    const char *slash = strrchr(given, '/');
    if (!path && slash) {
        usage_error("--with %s: %s", given, strerror(errno));
    }
    struct contender *added = add_contender();
    *added = (struct contender){.name = slash ? slash + 1 : given, .library = path ? path : given};
    for (const struct contender *other = contenders; other < added; other++) {
        if (strcmp(other->name, added->name) == 0) {
            added->name = given;
        }
    }
}

static struct trial try_command(const struct contender *contender, char *const *command,
                                int input) {
    struct trial trial = {
        .contender = contender, .core = ANY_CORE, .input = input, .output = NO_FILE};
    start_trial(&trial, command);
    return *await_trial(&trial, 1);
}

/* The runs' stderr is discarded, and with it the library's complaint of a setting. */
static void check_settings(const struct contender *contender) {
    static const char complaint[] = "shale: ignoring ";
    char *const command[] = {(char *)own_path(), "--version", NULL};
    const struct trial trial = try_command(contender, command, NO_FILE);
    if (strncmp(trial.first_error, complaint, strlen(complaint)) != 0) {
        return;
    }
    if (contender->setting) {
        usage_error("cannot compare with %s", trial.first_error + strlen(complaint));
    }
    say("warning: Shale ignores %s", trial.first_error + strlen(complaint));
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
        if (index == SHALE || contenders[index].setting) {
            check_settings(&contenders[index]);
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

static int rewound_input(void) {
    const bool has_input = input_start >= 0 && lseek(STDIN_FILENO, input_start, SEEK_SET) >= 0;
    return has_input ? STDIN_FILENO : NO_FILE;
}

static struct trial run_once(size_t index, char *const *command) {
    const struct trial trial = try_command(&contenders[index], command, rewound_input());
    if (!trial.succeeded) {
        const int code = WIFEXITED(trial.wait_status) ? WEXITSTATUS(trial.wait_status) : 0;
        exit(code == EXIT_CANNOT_EXECUTE || code == EXIT_NOT_FOUND ? code : EXIT_FAILURE);
    }
    return trial;
}

/* Runs the command once on Shale. Returns why a verdict on Shale would mislead, or null. */
static const char *find_objection(char *const *command) {
    struct contender profiled = contenders[SHALE];
    profiled.setting = begin_counting_served();
    show_progress("checking that Shale serves the command");
    const struct trial trial = try_command(&profiled, command, rewound_input());
    const uint64_t served = finish_counting_served();
    const uint64_t peak = (uint64_t)trial.figures[PEAK_BYTES];
    free(profiled.setting);
    if (served == 0) {
        return "Shale served no allocation in the command";
    }
    if (peak >= SIZEABLE_PEAK && served < peak / NEGLIGIBLE_SHARE) {
        return "Shale served almost no allocation in the command";
    }
    return NULL;
}

/* Each round begins with another allocator, so that none always runs first. */
static void run_rounds(char *const *command) {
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

static void print_verdict(size_t subject, size_t rival) {
    printf("\n%s against %s:\n", contenders[subject].name,
           rival == SYSTEM ? "the system allocator" : contenders[rival].name);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct summary ours = summary_of(subject, metric);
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

/* Shale against each other allocator, and each set of settings against Shale and the sets before.
 */
static void print_verdicts(void) {
    for (size_t index = 0; index < contender_count; index++) {
        if (index != SHALE && !contenders[index].setting) {
            print_verdict(SHALE, index);
        }
        for (size_t rival = SHALE; contenders[index].setting && rival < index; rival++) {
            if (rival == SHALE || contenders[rival].setting) {
                print_verdict(index, rival);
            }
        }
    }
}

int compare_main(int argc, char **argv) {
    enum { WITH = 1, SETTINGS, RUNS };
    static const struct option options[] = {
        {"with", required_argument, NULL, WITH},
        {"settings", required_argument, NULL, SETTINGS},
        {"runs", required_argument, NULL, RUNS},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = next_option(argc, argv, options)) != -1;) {
        if (option == WITH) {
            add_library(optarg);
        } else if (option == SETTINGS) {
            add_settings(optarg);
        } else {
            set_runs(optarg);
        }
    }
    (void)signal(SIGCHLD, SIG_DFL); /* If inherited as ignored, no child could be waited for. */
    contenders[SHALE].library = find_shale_library();
    check_contenders();
    warn_if_preload_is_ignored(argv[optind]);
    choose_input();
    show_progress("warming up");
    run_once(SYSTEM, argv + optind);
    const char *objection = find_objection(argv + optind);
    run_rounds(argv + optind);
    print_table();
    if (objection) {
        printf("\nNo verdict: %s.\n"
               "The program is static, has an allocator of its own, or hardly calls malloc.\n",
               objection);
    } else {
        print_verdicts();
    }
    return EXIT_SUCCESS;
}
