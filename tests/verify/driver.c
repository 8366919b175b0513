/* Runs scenarios, each in a child process, so that every run starts from an untouched heap and can
 * be replayed alone. */
#include "model_os.h"
#include "scenarios.h"
#include "scheduler.h"
#include "subject.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUN_SECONDS 300

/* Enough blocks of one class to fill slabs of the shipped size. */
static const struct workload crowd_workload = {SLOT_LIMIT,  700,       {16, 48, 208}, .fill = 8,
                                               .empty = 10, .trim = 1, .wait = 1};

static const char *const call_names[CALL_KINDS] = {"reserve",   "commit", "make-huge", "purge",
                                                   "unreserve", "map",    "remap"};

static struct run {
    const struct scenario *scenario;
    uint64_t seed;
    size_t stop_at;
    struct model_failure failure;
} run;

/* What a child tells the driver. */
static struct findings {
    struct landmarks landmarks;
    size_t calls[CALL_KINDS];
    bool reached[1024];
} *findings;

static size_t run_count;

/* The exit hook comes late, or never, or so early that most calls go straight to the central list.
 */
static void thread_body(unsigned thread) {
    struct choices choices = seeded(run.seed, thread);
    const unsigned actions = run.scenario->actions;
    const unsigned hook_times[] = {actions - 1, 1, 1, actions};
    const unsigned hook_time = hook_times[choose(&choices, COUNT_OF(hook_times))];
    for (unsigned action = 0; action < actions; action++) {
        if (action == hook_time)
            scheduler_run_exit_hook();
        workload_act(&run.scenario->workload, &choices);
    }
}

static void run_threads(void) {
    workload_begin(&run.scenario->workload);
    const struct schedule schedule = {.seed = run.seed,
                                      .threads = run.scenario->threads,
                                      .at_once = 3,
                                      .body = thread_body,
                                      .stop_at = run.stop_at,
                                      .landmarks = run.stop_at == 0 ? &findings->landmarks : NULL,
                                      .reached = findings->reached};
    const bool stopped = scheduler_run(&schedule);
    CHECK("replay", stopped == (run.stop_at != 0));
    if (!stopped)
        workload_verify();
    else if (run.stop_at % 2 == 0)
        verify_child_of_fork();
    workload_finish(!stopped);
}

static void run_sequence(void) {
    struct choices choices = seeded(run.seed, 0);
    const bool crowd = run.seed % 4 == 3;
    for (unsigned action = 1; action <= (crowd ? 40 : 300); action++) {
        workload_act(crowd ? &crowd_workload : &mixed_workload, &choices);
        if (action % 10 == 0)
            workload_verify();
    }
    workload_finish(true);
}

static void run_with_failure(void) {
    static const struct workload workload = {
        12,        4,           {48, 20 * KIB, 300 * KIB, 2500 * KIB, 5 * MIB, 65 * MIB},
        .fill = 8, .empty = 5,  .resize = 12,
        .trim = 1, .exhaust = 1};
    struct choices choices = seeded(run.seed, 0);
    if (run.seed % 2 == 0)
        workload_begin(&(struct workload){.settings = {"SHALE_HUGE_PAGES", "always"}});
    model.failure = run.failure;
    for (unsigned action = 0; action < 60; action++) {
        const bool first = model.refusals == 0;
        workload_act(&workload, &choices);
        if (first && model.refusals != 0)
            workload_verify();
    }
    CHECK("replay", (model.refusals != 0) == (run.failure.nth != 0));
    if (run.failure.nth == 0)
        memcpy(findings->calls, model.calls, sizeof model.calls);
    workload_verify();
    workload_finish(true);
}

static void report_failure(const char *command, int status) {
    if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGSEGV || WTERMSIG(status) == SIGBUS))
        fprintf(stderr, "check failed: no released memory: the run faulted\n");
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        fprintf(stderr, "check failed: progress: the run hung\n");
    if (run.stop_at != 0)
        fprintf(stderr, "A thread was stopped at step %zu.\n", run.stop_at);
    if (run.failure.nth != 0)
        fprintf(stderr, "The OS failed %s number %zu%s.\n", call_names[run.failure.call],
                run.failure.nth, run.failure.lasting ? ", and all calls after it" : "");
    fprintf(stderr, "To replay: %s %s 1 %llu\n", command, run.scenario ? run.scenario->name : "all",
            (unsigned long long)run.seed);
}

static void in_child(const char *command, void (*body)(void)) {
    const pid_t child = fork();
    CHECK("harness", child != -1);
    if (child == 0) {
        alarm(RUN_SECONDS);
        model_start(run.seed);
        body();
        _exit(0);
    }
    int status;
    CHECK("harness", waitpid(child, &status, 0) == child);
    run_count++;
    if (status != 0) {
        report_failure(command, status);
        exit(1);
    }
}

static void explore(const char *command) {
    findings->landmarks.count = 0;
    run.stop_at = 0;
    in_child(command, run_threads);
}

/* Most landmarks come in every scenario, and each seed stops at them in the first few. */
#define SCENARIOS_PER_LANDMARK 3
static uint8_t stops_made[1 << 20];

static void stop_at_landmarks(const char *command) {
    explore(command);
    for (size_t mark = 0; mark < findings->landmarks.count; mark++) {
        const struct landmark landmark = findings->landmarks.each[mark];
        if (stops_made[landmark.name % COUNT_OF(stops_made)]++ >= SCENARIOS_PER_LANDMARK)
            continue;
        run.stop_at = landmark.step;
        in_child(command, run_threads);
    }
}

static void stop_at_every_step(const char *command) {
    explore(command);
    while (++run.stop_at <= findings->landmarks.steps_in_all)
        in_child(command, run_threads);
}

static void check_sequence(const char *command) {
    in_child(command, run_sequence);
}

static void fail_every_call(const char *command) {
    run.failure = (struct model_failure){0};
    in_child(command, run_with_failure);
    for (enum model_call call = 0; call < CALL_KINDS; call++) {
        for (size_t nth = 1; nth <= findings->calls[call]; nth++) {
            for (int kind = 0; kind < (call == CALL_RESERVE ? 3 : 2); kind++) {
                run.failure = (struct model_failure){call, nth, kind == 1, kind == 2, 0};
                in_child(command, run_with_failure);
            }
        }
    }
}

static bool is_listed(const char *const *list, const char *name) {
    while (*list != NULL && strcmp(*list, name) != 0)
        list++;
    return *list != NULL;
}

static void check_all_was_reached(void) {
    size_t missed = 0;
    for (const char **name = functions_begin; name < functions_end; name++) {
        if (!findings->reached[name - functions_begin] && !is_listed(unexplored_functions, *name)) {
            fprintf(stderr, "No thread entered %s.\n", *name);
            missed++;
        }
    }
    CHECK("every function is explored", missed == 0);
}

static const struct command {
    const char *name;
    void (*for_seed)(const char *name);
    bool has_scenarios;
} commands[] = {{"explore", explore, true},           {"cover", explore, true},
                {"stop", stop_at_landmarks, true},    {"stop-everywhere", stop_at_every_step, true},
                {"sequences", check_sequence, false}, {"failures", fail_every_call, false}};

static int usage(void) {
    fprintf(stderr, "Usage: driver COMMAND SCENARIO|all SEEDS [FIRST_SEED]\nCommands:");
    for (size_t index = 0; index < COUNT_OF(commands); index++)
        fprintf(stderr, " %s", commands[index].name);
    fprintf(stderr, "\nScenarios, for the first four:");
    for (size_t index = 0; scenarios[index].name != NULL; index++)
        fprintf(stderr, " %s", scenarios[index].name);
    fprintf(stderr, "\n");
    return 2;
}

static void run_seed(const struct command *command, const char *scenario) {
    if (command->for_seed == stop_at_landmarks)
        memset(stops_made, 0, sizeof stops_made);
    if (!command->has_scenarios)
        command->for_seed(command->name);
    for (size_t index = 0; command->has_scenarios && scenarios[index].name != NULL; index++) {
        run.scenario = &scenarios[index];
        if (strcmp(scenario, "all") == 0 || strcmp(scenario, run.scenario->name) == 0)
            command->for_seed(command->name);
    }
}

int main(int count, char **arguments) {
    if (count != 4 && count != 5)
        return usage();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    findings =
        mmap(NULL, sizeof *findings, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK("harness", findings != MAP_FAILED);
    CHECK("harness", functions_end <= functions_begin + COUNT_OF(findings->reached));
    const uint64_t first = count == 5 ? strtoull(arguments[4], NULL, 10) : 1;
    const uint64_t end = first + strtoull(arguments[3], NULL, 10);
    for (size_t index = 0; index < COUNT_OF(commands); index++)
        for (run.seed = first; run.seed < end; run.seed++)
            if (strcmp(arguments[1], commands[index].name) == 0)
                run_seed(&commands[index], arguments[2]);
    if (run_count == 0)
        return usage();
    if (strcmp(arguments[1], "cover") == 0)
        check_all_was_reached();
    printf("%zu runs\n", run_count);
    return 0;
}
