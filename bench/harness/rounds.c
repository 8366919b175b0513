/* Runs one workload on every contender, and prints a line for each run: workload, round,
 * contender, wall seconds, CPU seconds, peak bytes, and the figure that the command printed.
 *
 *   bench_rounds --prove LIBRARY
 *   bench_rounds [--same-output] [--client SHELL] WORKLOAD METHOD ROUNDS CONTENDERS COMMAND...
 *
 * CONTENDERS is a file of name, library and VARIABLE=VALUE, with - for none. {} in the command or
 * the client becomes a word unique to the run. A client runs beside each run, and is not measured.
 *
 *   shared     All contenders at once on one core, so that a drifting machine slows them alike.
 *              Each core takes a round. Sees cache, TLB and page-fault costs, but no contention.
 *   pairs      The same, with only the first contender and one other on a core.
 *   alternate  One run at a time, on the whole machine.
 *   together   All at once on the whole machine, for figures that are not times. */
#include "fields.h"

#include "cli/command.h"
#include "cli/measure.h"
#include "cli/message.h"
#include "cli/preload.h"

#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_CONTENDERS = 32, MOST_WORDS = 256, MOST_CORES = 8, MOST_ROUNDS = 10000 };
enum { MOST_TRIALS = 2 * MOST_CORES * MOST_CONTENDERS };

static const char *workload;
static char *const *command;
static char *client;
static bool wants_same_output;

static struct contender contenders[MOST_CONTENDERS];
static bool has_failed[MOST_CONTENDERS];
static size_t contender_count;

/* The runs in progress. A client's trial directly follows its server's. */
static const struct contender client_contender = {.name = "the client"};
static struct trial trials[MOST_TRIALS];
static size_t round_of_trial[MOST_TRIALS];
static size_t trial_count;

/* Keeps these rounds apart from earlier ones in the same file of results. */
static uint64_t first_round;

static void take_contender(char *const *fields) {
    require_room(contender_count, MOST_CONTENDERS, "contenders");
    contenders[contender_count++] =
        (struct contender){.name = fields[0],
                           .library = strcmp(fields[1], "-") == 0 ? NULL : fields[1],
                           .setting = strcmp(fields[2], "-") == 0 ? NULL : fields[2]};
}

static char *fill_in(const char *word, const char *name, size_t round) {
    const char *mark = strstr(word, "{}");
    return mark ? format_text("%.*s%s.%zu%s", (int)(mark - word), word, name, round, mark + 2)
                : format_text("%s", word);
}

static void start_words(struct trial trial, char *const *words, const char *name, size_t round) {
    char *filled[MOST_WORDS] = {0};
    for (size_t index = 0; words[index]; index++) {
        require_room(index, MOST_WORDS - 1, "words in the command");
        filled[index] = fill_in(words[index], name, round);
    }
    trial.input = NO_FILE;
    trials[trial_count] = trial;
    round_of_trial[trial_count] = round;
    start_trial(&trials[trial_count++], filled);
    for (size_t index = 0; filled[index]; index++) {
        free(filled[index]);
    }
}

static void start(size_t index, size_t round, int core) {
    if (has_failed[index]) {
        return;
    }
    const struct contender *contender = &contenders[index];
    const int output = create_scratch_file();
    start_words((struct trial){.contender = contender, .core = core, .output = output}, command,
                contender->name, round);
    if (client) {
        char *const shell[] = {"sh", "-c", client, NULL};
        start_words(
            (struct trial){.contender = &client_contender, .core = ANY_CORE, .output = NO_FILE},
            shell, contender->name, round);
    }
}

/* The first output of all is the one that the others must match. */
static bool matches_first_output(const struct trial *trial) {
    static const char *first_name;
    static uint64_t first_hash;
    uint64_t hash = 0;
    unsigned char bytes[4096];
    ssize_t length = 0;
    for (off_t at = 0; (length = pread(trial->output, bytes, sizeof bytes, at)) > 0; at += length) {
        for (ssize_t index = 0; index < length; index++) {
            hash = (hash + bytes[index] + 1) * 0x9e3779b97f4a7c15U;
            hash ^= hash >> 32;
        }
    }
    if (!first_name) {
        first_name = trial->contender->name;
        first_hash = hash;
    }
    if (hash != first_hash) {
        say("%s: the output on %s differs from the first, on %s", workload, trial->contender->name,
            first_name);
    }
    return hash == first_hash;
}

/* A second number from the command is its own reading of its peak. That one is preferred, since
 * wait4's comes from per-core counters that lag by hundreds of KiB, which matters in a tiny heap.
 */
static void print_figures(const struct trial *trial) {
    char text[64] = "";
    char *rest = text;
    const bool printed =
        !wants_same_output && !client && pread(trial->output, text, sizeof text - 1, 0) > 0;
    const double figure = printed ? strtod(text, &rest) : 0;
    const double own_peak = strtod(rest, NULL);
    printf("%.7f\t%.6f\t%.0f\t%g\n", trial->figures[WALL_SECONDS], trial->figures[CPU_SECONDS],
           own_peak > 0 ? own_peak : trial->figures[PEAK_BYTES], figure);
}

static void record(const struct trial *trial, size_t round) {
    const bool succeeded = trial->succeeded && (!client || trial[1].succeeded) &&
                           (!wants_same_output || matches_first_output(trial));
    printf("%s\t%" PRIu64 "\t%s\t", workload, first_round + round, trial->contender->name);
    if (succeeded) {
        print_figures(trial);
    } else {
        printf("failed\t-\t-\t-\n");
        has_failed[trial->contender - contenders] = true;
    }
    close(trial->output);
}

static void finish_trials(void) {
    for (size_t left = trial_count; left > 0; left--) {
        const struct trial *ended = await_trial(trials, trial_count);
        if (ended->contender == &client_contender && !ended->succeeded && ended[-1].process > 0) {
            kill(ended[-1].process, SIGKILL);
        }
    }
    for (size_t index = 0; index < trial_count; index += client ? 2 : 1) {
        record(&trials[index], round_of_trial[index]);
    }
    trial_count = 0;
}

static size_t list_cores(int cores[MOST_CORES]) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        fail(EXIT_OWN_FAILURE, "cannot list the cores");
    }
    size_t count = 0;
    for (int core = 0; core < CPU_SETSIZE && count < MOST_CORES; core++) {
        if (CPU_ISSET((size_t)core, &allowed)) {
            cores[count++] = core;
        }
    }
    return count;
}

static void start_all(size_t round, int core) {
    for (size_t turn = 0; turn < contender_count; turn++) {
        start((round + turn) % contender_count, round, core);
    }
}

/* Every pairing counts as a round. Over the rounds, each rival starts both first and second. */
static void start_pair(size_t round, int core) {
    const size_t rival = 1 + round % (contender_count - 1);
    const bool rival_leads = round / (contender_count - 1) % 2 != 0;
    start(rival_leads ? rival : 0, round, core);
    start(rival_leads ? 0 : rival, round, core);
}

static void run_on_shared_cores(size_t rounds, void (*start_round)(size_t round, int core)) {
    int cores[MOST_CORES];
    const size_t core_count = list_cores(cores);
    for (size_t round = 0; round < rounds;) {
        show_progress("  %s: round %zu of %zu", workload, round + 1, rounds);
        for (size_t core = 0; core < core_count && round < rounds; core++) {
            start_round(round++, cores[core]);
        }
        finish_trials();
    }
}

static void run_on_whole_machine(size_t rounds, bool one_at_a_time) {
    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < contender_count; turn++) {
            const size_t index = (round + turn) % contender_count;
            show_progress("  %s: round %zu of %zu, %s", workload, round + 1, rounds,
                          contenders[index].name);
            start(index, round, ANY_CORE);
            if (one_at_a_time) {
                finish_trials();
            }
        }
        finish_trials();
    }
}

static void run_method(const char *method, size_t rounds) {
    const bool in_pairs = strcmp(method, "pairs") == 0;
    if (in_pairs && contender_count > 1) {
        run_on_shared_cores(rounds * (contender_count - 1), start_pair);
    } else if (in_pairs || strcmp(method, "shared") == 0) {
        run_on_shared_cores(rounds, start_all);
    } else if (strcmp(method, "alternate") == 0 || strcmp(method, "together") == 0) {
        run_on_whole_machine(rounds, strcmp(method, "alternate") == 0);
    } else {
        fail(EXIT_USAGE, "there is no method '%s'", method);
    }
    clear_progress();
}

int main(int argc, char **argv) {
    answer_probe(argc, argv);
    if (argc == 3 && strcmp(argv[1], "--prove") == 0) {
        return provides_malloc(strcmp(argv[2], "-") == 0 ? NULL : argv[2]) ? 0 : EXIT_FAILURE;
    }
    int next = 1;
    if (next < argc && strcmp(argv[next], "--same-output") == 0) {
        wants_same_output = true;
        next++;
    }
    if (next + 1 < argc && strcmp(argv[next], "--client") == 0) {
        client = argv[next + 1];
        next += 2;
    }
    const long rounds = argc - next > 4 ? strtol(argv[next + 2], NULL, 10) : 0;
    if (rounds < 1 || rounds > MOST_ROUNDS) {
        fail(EXIT_USAGE, "expected a workload, a method, 1 to %d rounds, contenders and a command",
             MOST_ROUNDS);
    }
    workload = argv[next];
    command = argv + next + 4;
    read_fields(argv[next + 3], 3, take_contender);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    first_round = ((uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000) * 1000000;
    run_method(argv[next + 1], (size_t)rounds);
    return memchr(has_failed, true, sizeof has_failed) ? EXIT_FAILURE : 0;
}
