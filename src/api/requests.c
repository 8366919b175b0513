/* This runs inside an allocation or a free, which libc may have called under any of its locks. So
 * nothing here takes a lock or waits for a thread.
 *
 * One thread at a time serves requests, and none does during a fork, lest the child carry out what
 * was asked of its parent. A thread that finds another serving leaves, since that one looks for
 * requests again when it has done. Both update `holds`, so whichever comes second sees what the
 * first saw posted. A thread that finds a fork comes back later. The fork's own handler serves
 * none, as a signal handler may have forked in the middle of malloc. */
#include "api/requests.h"

#include "api/allocate.h"
#include "api/background.h"
#include "api/settings.h"
#include "core/tick.h"
#include "observe/mailbox.h"
#include "observe/profile.h"
#include "os/os.h"

enum { HOLD_SERVING = 1, HOLD_FORKING = 2 };

static _Atomic unsigned request_holds;

static int change_setting(const struct request *request, uint64_t *result) {
    const bool purger_was_on = background_is_on();
    enum option_id changed;
    const int error = settings_change(request->name, request->value, &changed);
    if (error != 0)
        return error;
    if (changed == OPTION_BACKGROUND_PURGE && !background_follow_later(purger_was_on))
        return OS_EAGAIN;
    if (changed == OPTION_RETAIN || changed == OPTION_BACKGROUND_PURGE)
        housekeeping_finish();
    *result = option(changed);
    return 0;
}

static int carry_out(const struct request *request, uint64_t *result) {
    if (request->name[sizeof request->name - 1] != '\0' ||
        request->value[sizeof request->value - 1] != '\0')
        return OS_EINVAL;
    switch (request->kind) {
    case REQUEST_TRIM:
        *result = heap_trim();
        return 0;
    case REQUEST_SET:
        return change_setting(request, result);
    case REQUEST_START_PROFILE:
    case REQUEST_STOP_PROFILE:
        return profile_switch(request->kind == REQUEST_START_PROFILE);
    default:
        return OS_EINVAL;
    }
}

/* It works on a copy, which cannot change once it has been checked. */
static void answer_request(uint32_t number) {
    union {
        uint64_t words[sizeof(struct request) / sizeof(uint64_t)];
        struct request request;
    } copy;
    for (size_t index = 0; index < sizeof copy.words / sizeof *copy.words; index++)
        copy.words[index] = atomic_load(&mailbox.slots[number % MAILBOX_SLOTS][index]);
    const struct request *const request = &copy.request;
    const bool whole = request->number == number && request->seal == request_seal(request);
    uint64_t result = 0;
    const uint64_t error = os_is_privileged() ? REQUEST_PRIVILEGED
                           : whole            ? (uint64_t)carry_out(request, &result)
                                              : OS_EINVAL;
    struct answer *const answer = &mailbox.answers[number % MAILBOX_SLOTS];
    atomic_store(&answer->error, error);
    atomic_store(&answer->result, result);
    atomic_store(&answer->seal, whole ? request->seal : 0);
    atomic_store(&mailbox.answered, number);
}

static uint32_t last_posted(void) {
    return (uint32_t)atomic_load(&requests.count);
}

static bool any_request_stands(void) {
    return mailbox_standing(last_posted(), atomic_load(&mailbox.answered)) != 0;
}

static bool serve_requests(void) {
    while (any_request_stands()) {
        unsigned holds = atomic_load(&request_holds);
        if (!atomic_compare_exchange_strong(&request_holds, &holds,
                                            holds == 0 ? HOLD_SERVING : holds))
            continue;
        if (holds != 0)
            return holds == HOLD_SERVING;
        if (any_request_stands())
            answer_request(atomic_load(&mailbox.answered) + 1);
        atomic_fetch_and(&request_holds, ~(unsigned)HOLD_SERVING);
    }
    return true;
}

static void hold_requests_for_fork(void) {
    atomic_fetch_add(&request_holds, HOLD_FORKING);
}

static void resume_requests_in_parent(void) {
    atomic_fetch_sub(&request_holds, HOLD_FORKING);
}

static void drop_requests_in_child(void) {
    atomic_store(&mailbox.answered, last_posted());
    atomic_store(&request_holds, 0);
}

void requests_begin(void) {
    os_around_fork(hold_requests_for_fork, resume_requests_in_parent, drop_requests_in_child);
    tick_on_request(serve_requests);
}
