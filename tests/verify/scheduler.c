/* A race needs a thread to pause at one particular place while others do a lot. So each seed marks
 * a few places in the code as hot, and a thread that is preempted sleeps for anything from one step
 * to thousands. */
#include "scheduler.h"

#include <ucontext.h>

#define STACK_SIZE ((size_t)128 << 10)
#define STEP_LIMIT 3000000
#define PLACE_LIMIT 16384

/* Half of the seeds give stacks a version of six bits, so that it wraps often. A pop that slept
 * through a whole wrap is beyond the design, as it is at 32 bits. A pop can pause four times
 * between its read and its swap, so these seeds resume any thread that has slept through PATIENCE
 * changes. */
#define NARROW_MASK 63
#define PATIENCE 10

__attribute__((weak)) void *__tsan_get_current_fiber(void);
__attribute__((weak)) void *__tsan_create_fiber(unsigned flags);
__attribute__((weak)) void __tsan_switch_to_fiber(void *fiber, unsigned flags);
#define SWITCH_WITHOUT_ORDERING 1

static struct thread {
    enum { UNBORN, RUNNING, ENDED, STOPPED } state;
    ucontext_t context;
    void *fiber;
    size_t wakes_at;
    size_t changes_seen;
    void *exit_argument;
    _Alignas(8) int error;
} threads[THREAD_LIMIT];

static struct place {
    uintptr_t address;
    size_t visits;
    bool hot;
} places[PLACE_LIMIT];

static struct {
    size_t hot_places, hot_preemption, preemption,
        sleep_bits; /* The first three: one in so many. */
    bool narrow;
} style;

static const struct schedule *plan;
static struct choices dice;
static unsigned current;
static unsigned born;
static size_t step;
static size_t stack_changes;
static void (*exit_hook)(void *);

static void switch_to(unsigned next) {
    struct thread *const from = &threads[current];
    from->changes_seen = stack_changes;
    if (next == current)
        return;
    current = next;
    if (__tsan_switch_to_fiber != NULL)
        __tsan_switch_to_fiber(threads[next].fiber, SWITCH_WITHOUT_ORDERING);
    swapcontext(&from->context, &threads[next].context);
}

/* The thread that wakes first, or 0 if none is left. */
static unsigned next_to_wake(void) {
    unsigned next = 0;
    for (unsigned thread = 1; thread <= born; thread++)
        if (threads[thread].state == RUNNING &&
            (next == 0 || threads[thread].wakes_at < threads[next].wakes_at))
            next = thread;
    return next;
}

static unsigned most_overdue(void) {
    unsigned next = 0;
    size_t most = PATIENCE;
    for (unsigned thread = 1; style.narrow && thread <= born; thread++) {
        const size_t missed = stack_changes - threads[thread].changes_seen;
        if (thread != current && threads[thread].state == RUNNING && missed >= most) {
            next = thread;
            most = missed;
        }
    }
    return next;
}

static void give_birth(void) {
    if (born == plan->threads)
        return;
    born++;
    threads[born].state = RUNNING;
    threads[born].wakes_at = step;
    threads[born].changes_seen = stack_changes;
}

static void leave_for_good(void) {
    give_birth();
    switch_to(next_to_wake());
}

static void thread_main(void) {
    plan->body(current);
    declare_release(&threads[current]);
    threads[current].state = ENDED;
    leave_for_good();
}

static struct place *visit_place(uintptr_t address) {
    size_t index = address % PLACE_LIMIT;
    while (places[index].address != address && places[index].address != 0)
        index = (index + 1) % PLACE_LIMIT;
    struct place *const place = &places[index];
    if (place->address == 0) {
        place->address = address;
        place->hot = choose(&dice, style.hot_places) == 0;
    }
    const size_t visits = ++place->visits;
    struct landmarks *const marks = plan->landmarks;
    if (marks != NULL && (visits & (visits - 1)) == 0 && __builtin_ctzl(visits) % 3 == 0 &&
        marks->count < COUNT_OF(marks->each))
        marks->each[marks->count++] = (struct landmark){step, scramble(scramble(address) + visits)};
    return place;
}

void scheduler_point(void) {
    if (current == 0)
        return;
    step++;
    CHECK("progress", step < STEP_LIMIT);
    if (step == plan->stop_at) {
        threads[current].state = STOPPED;
        leave_for_good();
    }
    const bool hot = visit_place((uintptr_t)__builtin_return_address(0))->hot;
    const unsigned overdue = most_overdue();
    if (overdue != 0) {
        switch_to(overdue);
    } else if (choose(&dice, hot ? style.hot_preemption : style.preemption) == 0) {
        threads[current].wakes_at =
            step + 1 + choose(&dice, (size_t)1 << choose(&dice, style.sleep_bits));
        switch_to(next_to_wake());
    }
}

void scheduler_note_reached(const char **function) {
    if (current != 0)
        plan->reached[function - functions_begin] = true;
}

static void prepare_thread(unsigned number) {
    static _Alignas(16) char stacks[THREAD_LIMIT][STACK_SIZE];
    struct thread *const thread = &threads[number];
    getcontext(&thread->context);
    thread->context.uc_stack.ss_sp = stacks[number];
    thread->context.uc_stack.ss_size = STACK_SIZE;
    makecontext(&thread->context, thread_main, 0);
    if (__tsan_create_fiber != NULL)
        thread->fiber = __tsan_create_fiber(0);
}

bool scheduler_run(const struct schedule *schedule) {
    CHECK("harness", schedule->threads < THREAD_LIMIT && schedule->at_once <= 4);
    plan = schedule;
    dice = seeded(plan->seed, THREAD_LIMIT);
    style.hot_places = (size_t)4 << choose(&dice, 4);
    style.hot_preemption = (size_t)1 << choose(&dice, 4);
    style.preemption = (size_t)8 << choose(&dice, 9);
    style.sleep_bits = 4 + choose(&dice, 11);
    style.narrow = choose(&dice, 2) == 0;
    if (__tsan_get_current_fiber != NULL)
        threads[0].fiber = __tsan_get_current_fiber();
    for (unsigned thread = 1; thread <= plan->threads; thread++)
        prepare_thread(thread);
    while (born < plan->at_once)
        give_birth();
    switch_to(1);

    bool stopped = false;
    for (unsigned thread = 1; thread <= plan->threads; thread++)
        stopped |= !scheduler_has_ended(thread);
    if (plan->landmarks != NULL)
        plan->landmarks->steps_in_all = step;
    return stopped;
}

bool scheduler_weak_swap_fails(void) {
    return current != 0 && choose(&dice, 32) == 0;
}

uint64_t scheduler_version_mask(void) {
    stack_changes++;
    return style.narrow ? NARROW_MASK : UINT32_MAX;
}

bool scheduler_has_run(void) {
    return born != 0;
}

unsigned scheduler_thread(void) {
    return current;
}

/* As with the kernel, whoever learns of a thread's end comes after all that it did. */
bool scheduler_has_ended(unsigned thread) {
    if (threads[thread].state == ENDED)
        declare_acquire(&threads[thread]);
    return threads[thread].state == ENDED;
}

int *scheduler_errno(void) {
    return &threads[current].error;
}

void scheduler_set_exit_hook(void (*hook)(void *)) {
    exit_hook = hook;
}

void scheduler_set_exit_argument(void *argument) {
    threads[current].exit_argument = argument;
}

void scheduler_run_exit_hook(void) {
    void *const argument = threads[current].exit_argument;
    threads[current].exit_argument = NULL;
    if (argument != NULL)
        exit_hook(argument);
}
