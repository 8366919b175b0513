#include "request.h"

#include "find_heap.h"
#include "message.h"
#include "usage.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>

/* Two seconds for an answer, and enough for a turn to let a full mailbox's commands have theirs. */
enum { PAUSE_NANOSECONDS = 10000000, PAUSES_FOR_ANSWER = 200 };
enum { PAUSES_FOR_TURN = MAILBOX_SLOTS * PAUSES_FOR_ANSWER };

static void pause_briefly(void) {
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
}

/* Only those who may open the memory can hold the lock, and it goes when they end. */
static void await_turn(const struct process *process) {
    for (int pauses = 0; flock(process->descriptor, LOCK_EX | LOCK_NB) != 0; pauses++) {
        if (errno != EWOULDBLOCK || pauses == PAUSES_FOR_TURN) {
            process_fail(process, "is held by another shale command, so nothing was asked of it");
        }
        pause_briefly();
    }
}

static void fetch(const struct process *process, const void *address, void *to, size_t size) {
    if (!process_read(process, (uintptr_t)address, to, size)) {
        process_fail(process, "can no longer be read: it is ending, or has run another program");
    }
}

static uint32_t fetch_number(const struct process *process, const void *address) {
    uint32_t number = 0;
    fetch(process, address, &number, sizeof number);
    return number;
}

static void store(const struct process *process, const void *address, const void *from,
                  size_t size) {
    if (!process_write(process, (uintptr_t)address, from, size)) {
        process_fail(process, "takes no request: its memory cannot be written");
    }
}

/* As tick_hasten, so that each thread looks at its next allocation and not a thousand later. This
 * clears only a countdown's low bytes, which leaves it sane however its owner's store falls. */
static void alert_threads(struct process *process, const struct pool *caches) {
    struct reader reader = process->memory.reader;
    for (uint64_t index = READ_FIELD(&reader, caches->count); index > 0; index--) {
        const struct cache *const cache = reader_record(&reader, caches, index, sizeof *cache);
        const bool is_counting = (int64_t)READ_FIELD(&reader, cache->countdown) > 0;
        if (reader.failed) {
            return;
        }
        if (is_counting) {
            store(process, &cache->pick_odds, &(size_t){0}, sizeof(size_t));
            store(process, &cache->countdown, &(uint16_t){0}, sizeof(uint16_t));
        }
    }
}

static void post(struct process *process, const struct anchor *anchor, struct request *request) {
    const uint32_t answered = fetch_number(process, &anchor->mailbox->answered);
    const uint32_t standing = mailbox_standing(fetch_number(process, anchor->posted), answered);
    if (standing == MAILBOX_SLOTS) {
        process_fail(process, "has no room for another request until it carries out those that "
                              "stand, at its next calls");
    }
    request->number = answered + standing + 1;
    request->seal = request_seal(request);
    store(process, anchor->mailbox->slots[request->number % MAILBOX_SLOTS], request,
          sizeof *request);
    store(process, anchor->posted, &request->number, sizeof request->number);
    alert_threads(process, anchor->heap.caches);
}

struct reply make_request(const char *id, struct request request) {
    struct process process;
    struct found_heap heap;
    process_find(&process, id, O_RDWR);
    if (!find_heap(&process, &heap)) {
        process_fail(&process, "has ended");
    }
    warn_of_other_heaps(process.id, &heap);
    const struct mailbox *const box = heap.anchor.mailbox;
    await_turn(&process);
    post(&process, &heap.anchor, &request);
    for (int pauses = 0; pauses < PAUSES_FOR_ANSWER; pauses++) {
        pause_briefly();
        const uint32_t posted = fetch_number(&process, heap.anchor.posted);
        const uint32_t answered = fetch_number(&process, &box->answered);
        if (request.number - answered - 1 < mailbox_standing(posted, answered)) {
            continue;
        }
        struct answer answer;
        fetch(&process, &box->answers[request.number % MAILBOX_SLOTS], &answer, sizeof answer);
        if (answer.seal != request.seal) {
            post(&process, &heap.anchor, &request);
        } else if (answer.error == REQUEST_PRIVILEGED) {
            process_fail(&process, "is set-uid or otherwise privileged, and takes no requests");
        } else {
            return (struct reply){process.id, (int)answer.error, answer.result};
        }
    }
    printf("process %d is silent: the request stands, and will be carried out at its next calls\n",
           process.id);
    flush_output();
    exit(EXIT_SUCCESS);
}
