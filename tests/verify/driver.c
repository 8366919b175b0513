/* Runs scenarios, each in a child process, so that every run starts from an untouched heap and can
 * be replayed alone. */
#include "model_os.h"
#include "scheduler.h"
#include "workload.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define RUN_SECONDS 300

static const struct scenario {
    const char *name;
    unsigned threads, actions;
    size_t fail_one_in;
    struct workload workload;
} scenarios[] = {
    {"stack", 3, 60, 0, {.use_records = 1}},
    {"slabs", 3, 30, 0, {24, 12, {48}, .fill = 8, .empty = 10}},
    {"death", 3, 40, 0, {12, 12, {8 * KIB, 32 * KIB}, .fill = 8, .empty = 14}},
    {"purge", 3, 20, 0, {16, 8, {4 * KIB, 20 * KIB}, .fill = 8, .empty = 10, .trim = 4, .wait = 1}},
    {"spans",
     3,
     16,
     0,
     {8,
      3,
      {40 * KIB, 300 * KIB, 1100 * KIB, 2500 * KIB},
      256 * KIB,
      .fill = 8,
      .empty = 9,
      .resize = 4,
      .trim = 2,
      .exhaust = 1,
      .wait = 1}},
    {"mappings",
     3,
     16,
     0,
     {3, 2, {40 * KIB, 65 * MIB}, 4 * MIB, .fill = 8, .empty = 8, .resize = 6, .ask_owner = 1}},
    {"owner",
     3,
     30,
     0,
     {2, 1, {40 * KIB, 65 * MIB}, 4 * MIB, .fill = 8, .empty = 8, .ask_owner = 8}},
    {"exit",
     12,
     4,
     0,
     {16, 8, {48, 2 * KIB}, .fill = 8, .empty = 8, .trim = 2, .read_statistics = 1}},
    {"arena", 9, 4, 0, {.sizes = {24, 3000, 40 * KIB}, .use_arena = 1}},
    {"refusal",
     4,
     12,
     4,
     {12,
      4,
      {48, 20 * KIB, 300 * KIB, 2500 * KIB},
      .fill = 8,
      .empty = 8,
      .resize = 4,
      .trim = 1,
      .exhaust = 1}},
};

/* Enough blocks of one class to fill slabs of the shipped size. */
static const struct workload crowd_workload = {SLOT_LIMIT,  700,       {16, 48, 208}, .fill = 8,
                                               .empty = 10, .trim = 1, .wait = 1};

static const char *const call_names[CALL_KINDS] = {"reserve",   "commit", "purge",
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
    model.failure.one_in = run.scenario->fail_one_in;
    const struct schedule schedule = {.seed = run.seed,
                                      .threads = run.scenario->threads,
                                      .at_once = 3,
                                      .body = thread_body,
                                      .stop_at = run.stop_at,
                                      .landmarks = run.stop_at == 0 ? &findings->landmarks : NULL};
    const bool stopped = scheduler_run(&schedule);
    CHECK("replay", stopped == (run.stop_at != 0));
    if (!stopped)
        workload_verify();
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

static void stop_at_landmarks(const char *command) {
    explore(command);
    for (size_t mark = 0; mark < findings->landmarks.count; mark++) {
        run.stop_at = findings->landmarks.steps[mark];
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

static const struct command {
    const char *name;
    void (*for_seed)(const char *name);
    bool has_scenarios;
} commands[] = {{"explore", explore, true},
                {"stop", stop_at_landmarks, true},
                {"stop-everywhere", stop_at_every_step, true},
                {"sequences", check_sequence, false},
                {"failures", fail_every_call, false}};

static int usage(void) {
    fprintf(stderr, "Usage: driver COMMAND SCENARIO|all SEEDS [FIRST_SEED]\nCommands:");
    for (size_t index = 0; index < COUNT_OF(commands); index++)
        fprintf(stderr, " %s", commands[index].name);
    fprintf(stderr, "\nScenarios, for the first three:");
    for (size_t index = 0; index < COUNT_OF(scenarios); index++)
        fprintf(stderr, " %s", scenarios[index].name);
    fprintf(stderr, "\n");
    return 2;
}

static void run_seed(const struct command *command, const char *scenario) {
    if (!command->has_scenarios)
        command->for_seed(command->name);
    for (size_t index = 0; command->has_scenarios && index < COUNT_OF(scenarios); index++) {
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
    const uint64_t first = count == 5 ? strtoull(arguments[4], NULL, 10) : 1;
    const uint64_t end = first + strtoull(arguments[3], NULL, 10);
    for (size_t index = 0; index < COUNT_OF(commands); index++)
        for (run.seed = first; run.seed < end; run.seed++)
            if (strcmp(arguments[1], commands[index].name) == 0)
                run_seed(&commands[index], arguments[2]);
    if (run_count == 0)
        return usage();
    printf("%zu runs\n", run_count);
    return 0;
}
