/* Usage: misuse NAME SIZE. Commits one heap bug on a block of that size. With MISUSE_WARM set, it
 * first allocates and frees many such blocks.
 *
 * It prints the address that a report should name, and then how it ended: "aborted", "faulted",
 * "tag fault" or "survived". It ends straight after the bug, so what is caught is caught at once.
 */
#include "allocator.h"
#include "threads_portable.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* The first blocks over 128 KiB get mappings, until one is freed. For this size, one is. */
#define SPAN_SIZE 1000000

static size_t size;

static _Noreturn void end_as(const char *outcome) {
    _Exit(write(STDOUT_FILENO, outcome, (unsigned)strlen(outcome)) < 0);
}

static void on_abort(int number) {
    (void)number;
    end_as("aborted\n");
}

#ifdef _WIN32
static LONG WINAPI on_fault(EXCEPTION_POINTERS *exception) {
    const bool denied = exception->ExceptionRecord->ExceptionCode == EXCEPTION_ACCESS_VIOLATION;
    end_as(denied ? "faulted\n" : "crashed\n");
}

static void catch_faults(void) {
    SetUnhandledExceptionFilter(on_fault);
}
#else
static void on_fault(int number, siginfo_t *information, void *context) {
    enum { TAG_FAULT_ASYNCHRONOUS = 8, TAG_FAULT_SYNCHRONOUS = 9 };
    (void)number;
    (void)context;
    if (information->si_code == TAG_FAULT_ASYNCHRONOUS)
        end_as("late tag fault\n");
    end_as(information->si_code == TAG_FAULT_SYNCHRONOUS ? "tag fault\n" : "faulted\n");
}

static void catch_faults(void) {
    const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0);
}
#endif

/* Reports leave out the pointer's tag. The result is hidden from the compiler's own checks. */
static char *announce(char *address) {
    char *volatile hidden = address;
    printf("0x%" PRIx64 "\n", (uint64_t)(uintptr_t)address << 8 >> 8);
    fflush(stdout);
    return hidden;
}

static char *new_block(void) {
    char *const block = malloc(size);
    REQUIRE(block != NULL);
    return block;
}

/* Called through these, the functions are not known to end a block's life. */
static void (*volatile release)(void *) = free;
static void *(*volatile resize)(void *, size_t) = realloc;

static void poke(char *address) {
    *(volatile char *)address = 'x';
}

/* Enough frees to push any block through the quarantine and out of the thread's cache. */
static void churn(void) {
    static char *blocks[600];
    const size_t count = size <= 32 * KIB ? COUNT_OF(blocks) : 10;
    for (size_t i = 0; i < count; i++)
        blocks[i] = new_block();
    for (size_t i = 0; i < count; i++)
        release(blocks[i]);
}

static void double_free(void) {
    char *const block = announce(new_block());
    release(block);
    release(block);
}

static void double_free_apart(void) {
    char *const block = announce(new_block());
    char *const other = new_block();
    (void)new_block();
    release(block);
    release(other);
    release(block);
}

static void trim(void) {
#if defined(TEST_LINKED)
    shale_trim();
#else
    int (*const function)(size_t) = (int (*)(size_t))dlsym(RTLD_DEFAULT, "malloc_trim");
    function(0);
#endif
}

static void double_free_after_trim(void) {
    char *const block = announce(new_block());
    (void)new_block();
    release(block);
    trim();
    release(block);
}

/* The block is the only one of its slab, so the trim releases that too. */
static void double_free_after_release(void) {
    char *const block = announce(new_block());
    release(block);
    trim();
    release(block);
}

static void release_there(void *block) {
    release(block);
}

static void double_free_across_threads(void) {
    char *const block = announce(new_block());
    (void)new_block();
    thread_run(release_there, block);
    release(block);
}

static void release_together(void *block) {
    static atomic_int arrived;
    atomic_fetch_add(&arrived, 1);
    while (atomic_load(&arrived) < 2)
        thread_yield();
    release(block);
}

static void double_free_at_once(void) {
    char *const block = announce(new_block());
    struct thread other;
    thread_start(&other, release_together, block);
    release_together(block);
    thread_join(&other);
}

static void interior_free(void) {
    release(announce(new_block() + (size < 32 ? 16 : size / 32 * 16)));
}

static void misaligned_free(void) {
    release(announce(new_block() + 1));
}

static void interior_free_then_flush(void) {
    interior_free();
    trim();
}

static void interior_realloc(void) {
    resize(announce(new_block() + 16), 2 * size);
}

/* The override on Windows forwards such a pointer to the system heap. */
static void foreign_free(void) {
    static _Alignas(16) char not_from_the_heap[64];
#if defined(TEST_LINKED)
    shale_free(announce(not_from_the_heap + 32));
#else
    release(announce(not_from_the_heap + 32));
#endif
}

static void realloc_after_free(void) {
    char *const block = announce(new_block());
    release(block);
    resize(block, size);
}

/* Blocks on both sides keep it from growing in place. */
static char *moved_by_realloc(void) {
    (void)new_block();
    char *const block = announce(new_block());
    (void)new_block();
    REQUIRE(resize(block, 4 * size + 64) != block);
    return block;
}

static void free_after_realloc(void) {
    release(moved_by_realloc());
}

static void wrong_size(void) {
#if defined(TEST_LINKED)
    shale_free_sized(announce(new_block()), size - 1);
#else
    void (*const sized)(void *, size_t) =
        (void (*)(void *, size_t))dlsym(RTLD_DEFAULT, "free_sized");
    REQUIRE(sized != NULL);
    sized(announce(new_block()), size - 1);
#endif
}

static void wrong_delete(void) {
#if !defined(TEST_LINKED)
    void *(*const create)(size_t) = (void *(*)(size_t))dlsym(RTLD_DEFAULT, "_Znwm");
    void (*const destroy)(void *, size_t) =
        (void (*)(void *, size_t))dlsym(RTLD_DEFAULT, "_ZdlPvm");
    REQUIRE(create != NULL && destroy != NULL);
    destroy(announce(create(size)), size + 1);
#endif
}

static void overflow_by_one(void) {
    char *const block = announce(new_block());
    ((volatile char *)block)[size] = '\0';
    release(block);
}

static void overflow_then_realloc(void) {
    char *const block = announce(new_block());
    poke(block + size);
    resize(block, size + 1);
}

static void overflow_after_shrinking(void) {
    size += 5;
    char *const block = announce(resize(new_block(), size - 5));
    poke(block + size - 5);
    release(block);
}

static void overflow_of_aligned(void) {
#if defined(TEST_LINKED)
    char *const block = announce(shale_aligned_alloc(4096, size));
#else
    char *const block = announce(aligned_alloc(4096, size));
#endif
    poke(block + size);
    release(block);
}

/* Up to the first byte of the next 16. */
static void linear_overflow(void) {
    char *const block = announce(new_block());
    (void)new_block();
    for (size_t offset = size; offset <= (size + 15) / 16 * 16; offset++)
        poke(block + offset);
    release(block);
}

static void write_after_free_at(size_t offset, void (*afterwards)(void)) {
    char *const block = announce(new_block());
    release(block);
    poke(block + offset);
    afterwards();
}

static void write_after_free_first(void) {
    write_after_free_at(0, churn);
}

static void write_after_free_middle(void) {
    write_after_free_at(size / 2, churn);
}

static void write_after_free_last(void) {
    write_after_free_at(size - 1, churn);
}

static void leave(void) {
    exit(0);
}

static void write_after_free_then_exit(void) {
    write_after_free_at(size - 1, leave);
}

static void write_after_free_across_threads(void) {
    char *const block = announce(new_block());
    thread_run(release_there, block);
    poke(block + size - 1);
    trim();
}

static void write_after_realloc(void) {
    poke(moved_by_realloc() + size - 1);
    churn();
}

static void read_after_free(void) {
    char *const block = announce(new_block());
    release(block);
    (void)((volatile char *)block)[size / 2];
}

/* A new thread has no cache, and Shale sees more of its misuses than it will later. */
static void warm_up(void) {
    for (size_t round = 0; round < 5000 && size <= SPAN_SIZE; round++) {
        char *blocks[4];
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            blocks[i] = new_block();
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            release(blocks[i]);
    }
}

#define MISUSE(name) {#name, name}

static const struct {
    const char *name;
    void (*commit)(void);
} misuses[] = {
    MISUSE(double_free),
    MISUSE(double_free_apart),
    MISUSE(double_free_after_trim),
    MISUSE(double_free_after_release),
    MISUSE(double_free_across_threads),
    MISUSE(double_free_at_once),
    MISUSE(interior_free),
    MISUSE(misaligned_free),
    MISUSE(interior_free_then_flush),
    MISUSE(interior_realloc),
    MISUSE(foreign_free),
    MISUSE(realloc_after_free),
    MISUSE(free_after_realloc),
    MISUSE(wrong_size),
    MISUSE(wrong_delete),
    MISUSE(overflow_by_one),
    MISUSE(overflow_then_realloc),
    MISUSE(overflow_after_shrinking),
    MISUSE(overflow_of_aligned),
    MISUSE(linear_overflow),
    MISUSE(write_after_free_first),
    MISUSE(write_after_free_middle),
    MISUSE(write_after_free_last),
    MISUSE(write_after_free_then_exit),
    MISUSE(write_after_free_across_threads),
    MISUSE(write_after_realloc),
    MISUSE(read_after_free),
};

int main(int count, char **arguments) {
    REQUIRE(count == 3);
    prove_allocator();
    static char buffer[BUFSIZ];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    signal(SIGABRT, on_abort);
    catch_faults();
    size = strtoull(arguments[2], NULL, 10);
    if (size == SPAN_SIZE) {
        release(new_block());
        trim();
        REQUIRE(malloc(16) != NULL); /* Or the heap would be unmapped with the block. */
    }
    if (getenv("MISUSE_WARM") != NULL)
        warm_up();
    for (size_t i = 0; i < COUNT_OF(misuses); i++) {
        if (strcmp(arguments[1], misuses[i].name) == 0) {
            misuses[i].commit();
            thread_yield(); /* An asynchronous tag fault arrives on entering the kernel. */
            end_as("survived\n");
        }
    }
    REQUIRE(!"the misuse has no such name");
}
