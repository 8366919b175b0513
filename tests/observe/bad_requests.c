/* Requests that no shale command would make, written straight into this process's mailbox. */
#include "shale.c" /* NOLINT(bugprone-suspicious-include) */

#include "test.h"

#include <sys/wait.h>

static void ring(uint32_t number) {
    const size_t count = counter_get(&requests.count);
    counter_set(&requests.count, round_down(count, REQUESTS_ONE_DRAIN) | number);
    shale_free(shale_malloc(40 * MIB));
}

/* Returns its number. `damage` is flipped in the seal, and `skew` added to the number. */
static uint32_t post(struct request *request, uint64_t damage, uint32_t skew) {
    const uint32_t number = mailbox.answered + 1;
    request->number = number + skew;
    request->seal = request_seal(request) ^ damage;
    memcpy((void *)mailbox.slots[number % MAILBOX_SLOTS], request, sizeof *request);
    return number;
}

/* Returns the error. */
static uint64_t ask(struct request request, uint64_t damage, uint32_t skew) {
    const uint32_t number = post(&request, damage, skew);
    ring(number);
    REQUIRE(mailbox.answered == number);
    const struct answer *const answer = &mailbox.answers[number % MAILBOX_SLOTS];
    REQUIRE(answer->seal == (damage == 0 && skew == 0 ? request.seal : 0));
    return answer->error;
}

static void allocate_during_fork(void) {
    ring(mailbox.answered + 1);
}

/* A signal handler may fork in the middle of malloc, so that is no time to drain a cache. */
static void fork_while_a_trim_stands(void) {
    static struct request trim = {.kind = REQUEST_TRIM};
    const uint32_t number = post(&trim, 0, 0);
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    REQUIRE(waitpid(child, NULL, 0) == child && mailbox.answered == number - 1);
    shale_free(shale_malloc(40 * MIB));
    REQUIRE(mailbox.answered == number);
}

/* Before Shale's own handler is registered, so that it runs after that one. */
__attribute__((constructor(101))) static void watch_forks(void) {
    REQUIRE(pthread_atfork(allocate_during_fork, NULL, NULL) == 0);
}

int main(void) {
    const struct request good = {.kind = REQUEST_SET, .name = "SHALE_LIMIT", .value = "1G"};
    REQUIRE(thread_cache() != (void *)os_no_cache);
    mailbox.answered = UINT32_MAX - 3; /* So that the numbers wrap round. */

    struct request bad = good;
    REQUIRE(ask(good, 2, 0) == EINVAL);
    REQUIRE(ask(good, 0, MAILBOX_SLOTS) == EINVAL);
    bad.kind = 99;
    REQUIRE(ask(bad, 0, 0) == EINVAL);
    bad = good;
    memset(bad.value + 2, ' ', sizeof bad.value - 2);
    REQUIRE(ask(bad, 0, 0) == EINVAL);
    memset(bad.name, 'A', sizeof bad.name);
    REQUIRE(ask(bad, 0, 0) == EINVAL);
    REQUIRE(ask((struct request){0, 0, REQUEST_SET, "SHALE_LIMIT", "lots"}, 0, 0) == EINVAL);
    REQUIRE(ask((struct request){0, 0, REQUEST_SET, "SHALE_HARDEN", "1"}, 0, 0) == EPERM);
    REQUIRE(ask((struct request){0, 0, REQUEST_SET, "PATH", "1"}, 0, 0) == ENOENT);

    const uint32_t answered = mailbox.answered;
    ring(answered + 1000000000);
    ring(answered - 1);
    REQUIRE(mailbox.answered == answered);
    for (enum option_id which = 0; which < SETTING_COUNT; which++)
        REQUIRE(option(which) == 0);

    fork_while_a_trim_stands();

    errno = EDOM;
    REQUIRE(ask(good, 0, 0) == 0 && option(OPTION_LIMIT) == 1024 * MIB && errno == EDOM);
    return 0;
}
