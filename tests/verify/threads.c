/* Real threads on the real back end, for ThreadSanitizer. Blocks pass through mailboxes while other
 * calls trim, read statistics, use a shared arena and change settings. */
#include "checks.h"
#include "shale.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define THREADS 6
#define ACTIONS 1500
#define STAMPED_BYTES 512

static _Atomic(size_t *) mailboxes[256];

/* The library is built with `syscall`, `munmap` and `mremap` renamed to these. The sanitizer does
 * not see it map memory, and so would not know that the kernel orders an unmapping before a reuse.
 */
long ordered_syscall(long number, ...);
int ordered_munmap(void *address, size_t size);
void *ordered_mremap(void *address, size_t old_size, size_t new_size, int flags, ...);

static long address_space;

long ordered_syscall(long number, ...) {
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (size_t index = 0; index < COUNT_OF(arguments); index++)
        arguments[index] = va_arg(list, long);
    va_end(list);
    const long result = syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
                                arguments[4], arguments[5]);
    if (number == SYS_mmap)
        declare_acquire(&address_space);
    return result;
}

int ordered_munmap(void *address, size_t size) {
    declare_release(&address_space);
    return (int)syscall(SYS_munmap, address, size);
}

void *ordered_mremap(void *address, size_t old_size, size_t new_size, int flags, ...) {
    declare_release(&address_space);
    const long result = syscall(SYS_mremap, address, old_size, new_size, (long)flags);
    declare_acquire(&address_space);
    return (void *)result;
}

static size_t choose_size(struct choices *choices) {
    const size_t bits = choose(choices, 64) == 0 ? 23 : choose(choices, 4) == 0 ? 14 : 4;
    return (size_t)16 << choose(choices, bits + 1);
}

static size_t stamped_words(size_t size) {
    return (size < STAMPED_BYTES ? size : STAMPED_BYTES) / sizeof(size_t);
}

static size_t *stamp(size_t *block, size_t size) {
    CHECK("no needless failure", block != NULL);
    for (size_t word = 0; word < stamped_words(size); word++)
        block[word] = size + word;
    return block;
}

static size_t *checked(size_t *block) {
    for (size_t word = 0; block != NULL && word < stamped_words(block[0]); word++)
        CHECK("contents intact", block[word] == block[0] + word);
    return block;
}

static void pass_block(struct choices *choices) {
    _Atomic(size_t *) *const mailbox = &mailboxes[choose(choices, COUNT_OF(mailboxes))];
    const size_t size = choose_size(choices);
    size_t *block = choose(choices, 4) == 0 ? atomic_exchange(mailbox, NULL) : NULL;
    block = block != NULL ? shale_realloc(checked(block), size) : shale_malloc(size);
    shale_free(checked(atomic_exchange(mailbox, stamp(block, size))));
}

static void do_something_rare(struct choices *choices) {
    static const char *const values[] = {"0", "1M", "256M", "auto"};
    shale_statistics stats;
    switch (choose(choices, 5)) {
    case 0:
        shale_trim();
        break;
    case 1:
        CHECK("ENOMEM", shale_malloc((size_t)1 << 47) == NULL);
        break;
    case 2:
        CHECK("settings",
              shale_configure("SHALE_RETAIN", values[choose(choices, COUNT_OF(values))]) == 0);
        break;
    case 3:
        CHECK("ownership", !shale_owns(&stats));
        break;
    default:
        CHECK("statistics", shale_stats(&stats, sizeof stats) == sizeof stats);
    }
}

static shale_arena *arena;

static void *work(void *seed) {
    struct choices choices = seeded((uintptr_t)seed, 0);
    for (unsigned action = 0; action < ACTIONS; action++) {
        pass_block(&choices);
        if (choose(&choices, 8) == 0) {
            const size_t size = (size_t)16 << choose(&choices, 11);
            checked(stamp(shale_arena_alloc(arena, size, 8), size));
        }
        if (choose(&choices, 200) == 0)
            do_something_rare(&choices);
    }
    return NULL;
}

int main(int count, char **arguments) {
    CHECK("the argument is a count of rounds", count == 2);
    for (uintptr_t round = strtoul(arguments[1], NULL, 10); round > 0; round--) {
        pthread_t threads[THREADS];
        arena = shale_arena_create();
        CHECK("no needless failure", arena != NULL);
        for (size_t next = 0; next < THREADS; next++)
            CHECK("harness", pthread_create(&threads[next], NULL, work,
                                            (void *)(round * THREADS + next)) == 0);
        CHECK("settings", shale_configure("SHALE_BACKGROUND_PURGE", round % 3 ? "1" : "0") == 0);
        for (size_t next = 0; next < THREADS; next++)
            CHECK("harness", pthread_join(threads[next], NULL) == 0);
        shale_arena_destroy(arena);
    }
    for (size_t next = 0; next < COUNT_OF(mailboxes); next++)
        shale_free(checked(mailboxes[next]));
    return 0;
}
