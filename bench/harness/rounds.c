/* Runs one workload on every contender, and prints a line for each figure of each run: workload,
 * figure, contender, round and value.
 *
 *   bench_rounds --prove LIBRARY
 *   bench_rounds --memory-measure
 *   bench_rounds [OPTION]... WORKLOAD METHOD ROUNDS CONTENDERS COMMAND...
 *
 * The figures are "wall" and "cpu" in seconds, "faults", and "peak" in MiB held; or only "failed".
 *
 *   --same-output   A run fails unless it prints what the first did.
 *   --own-figures   The figures are those that the command prints, or its client if it has one:
 *                   lines of NAME VALUE, or one bare number, which is named "value".
 *   --client SHELL  Runs beside each run, on the system allocator, and is not measured.
 *
 * CONTENDERS is a file of name, library and VARIABLE=VALUE, with - for none. {} in the command or
 * the client becomes a word unique to the run.
 *
 *   pairs      The first contender and one other share a core, so that a drifting machine slows
 *              both alike. Sees cache, TLB and page-fault costs, but no contention.
 *   alternate  One run at a time, on the whole machine.
 *   spread     One run at a time on each core.
 *   together   All at once on the whole machine, for figures that are not times. */
#include "../programs/held.h"
#include "fields.h"
#include "watch.h"

#include "cli/command.h"
#include "cli/measure.h"
#include "cli/message.h"
#include "cli/preload.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CONTENDERS = 32, MOST_WORDS = 256, MOST_CORES = 8, MOST_ROUNDS = 10000 };
enum { MOST_TRIALS = 2 * MOST_CORES * MOST_CONTENDERS };

static const char *workload;
static char *const *command;
static char *client;
static bool wants_same_output;
static bool wants_own_figures;

static struct contender contenders[MOST_CONTENDERS];
static bool has_failed[MOST_CONTENDERS];
static size_t contender_count;

/* The runs in progress. A client's trial directly follows its server's. */
static const struct contender client_contender = {.name = "the client"};
static struct trial trials[MOST_TRIALS];
static struct watch watches[MOST_TRIALS];
static size_t round_of_trial[MOST_TRIALS];
static size_t trial_count;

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
    watches[trial_count] =
        (struct watch){.is_sampled = !wants_own_figures && trial.contender != &client_contender};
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
    start_words(
        (struct trial){.contender = contender, .core = core, .output = client ? NO_FILE : output},
        command, contender->name, round);
    if (client) {
        char *const shell[] = {"sh", "-c", client, NULL};
        start_words(
            (struct trial){.contender = &client_contender, .core = ANY_CORE, .output = output},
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

static void print_figure(size_t index, const char *figure, double value) {
    printf("%s\t%s\t%s\t%zu\t%g\n", workload, figure, trials[index].contender->name,
           round_of_trial[index] + 1, value);
}

static void print_own_figures(size_t index, int output) {
    char text[16384] = "";
    if (pread(output, text, sizeof text - 1, 0) <= 0) {
        fail(EXIT_FAILURE, "%s printed no figure on %s", workload, trials[index].contender->name);
    }
    for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) {
        const char *first = strsep(&line, " ");
        print_figure(index, line ? first : "value", strtod(line ? line : first, NULL));
    }
}

static void record(size_t index) {
    const struct trial *trial = &trials[index];
    const struct trial *speaker = client ? trial + 1 : trial;
    if (!trial->succeeded || !speaker->succeeded ||
        (wants_same_output && !matches_first_output(trial))) {
        print_figure(index, "failed", 1);
        has_failed[trial->contender - contenders] = true;
    } else if (wants_own_figures) {
        print_own_figures(index, speaker->output);
    } else {
        print_figure(index, "wall", trial->figures[WALL_SECONDS]);
        print_figure(index, "cpu", trial->figures[CPU_SECONDS]);
        print_figure(index, "faults", (double)watches[index].page_faults);
        if (peak_held(trial, &watches[index]) > 0) {
            print_figure(index, "peak", peak_held(trial, &watches[index]) / (1024 * 1024));
        }
    }
    close(speaker->output);
}

/* When a server or its client fails, the other would wait for it, and is stopped. */
static void finish_trials(void) {
    for (size_t left = trial_count; left > 0; left--) {
        const struct trial *ended = await_watched(trials, watches, trial_count);
        const struct trial *partner = &trials[(size_t)(ended - trials) ^ 1];
        if (client && !ended->succeeded && partner->process > 0) {
            kill(partner->process, SIGTERM);
        }
    }
    for (size_t index = 0; index < trial_count; index += client ? 2 : 1) {
        record(index);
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

static void run_spread(size_t rounds) {
    int cores[MOST_CORES];
    const size_t core_count = list_cores(cores);
    for (size_t run = 0; run < rounds * contender_count;) {
        show_progress("  %s: run %zu of %zu", workload, run + 1, rounds * contender_count);
        for (size_t core = 0; core < core_count && run < rounds * contender_count; core++, run++) {
            start(run % contender_count, run / contender_count, cores[core]);
        }
        finish_trials();
    }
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
    } else if (in_pairs) {
        run_on_shared_cores(rounds, start_all);
    } else if (strcmp(method, "spread") == 0) {
        run_spread(rounds);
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
    if (argc == 2 && strcmp(argv[1], "--memory-measure") == 0) {
        puts(held_is_measurable() ? "held" : "anonymous RSS");
        return 0;
    }
    int next = 1;
    for (; next + 1 < argc && argv[next][0] == '-'; next++) {
        if (strcmp(argv[next], "--same-output") == 0) {
            wants_same_output = true;
        } else if (strcmp(argv[next], "--own-figures") == 0) {
            wants_own_figures = true;
        } else if (strcmp(argv[next], "--client") == 0) {
            client = argv[++next];
        } else {
            fail(EXIT_USAGE, "there is no option %s", argv[next]);
        }
    }
    const long rounds = argc - next > 4 ? strtol(argv[next + 2], NULL, 10) : 0;
    if (rounds < 1 || rounds > MOST_ROUNDS) {
        fail(EXIT_USAGE, "expected a workload, a method, 1 to %d rounds, contenders and a command",
             MOST_ROUNDS);
    }
    workload = argv[next];
    command = argv + next + 4;
    read_fields(argv[next + 3], 3, take_contender);
    run_method(argv[next + 1], (size_t)rounds);
    return memchr(has_failed, true, sizeof has_failed) ? EXIT_FAILURE : 0;
}
