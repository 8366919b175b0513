/* MPI libraries keep a buffer's pages pinned until a hook on libc's memory functions says that they
 * go. If one goes unheard, the next message from that address has the old page's contents. So these
 * tests note the pages of their blocks, strike out those that a hook hears of, and ask the kernel
 * whether all the others are still there. */
#include <malloc.h>
#include <stdlib.h>

/* libshale.a has the prefixed functions alone. */
#ifdef TEST_PREFIXED
#define malloc shale_malloc
#define calloc shale_calloc
#define realloc shale_realloc
#define free shale_free
#define malloc_trim(pad) shale_trim()
#endif

#include "allocator.h"
#include "blocks.h"
#include "child_process.h"

#include <dlfcn.h>
#include <ucm/api/ucm.h>

/* Volatile, since libc's headers tell the compiler that free never calls back into this file. */
static volatile uintptr_t pinned[16384]; /* The addresses of pages, in no order. */
static volatile size_t pinned_count;
static volatile size_t heard_count;
static bool hook_allocates;

static void *pin(void *block, size_t size) {
    REQUIRE(from_expected_allocator(block));
    memset(block, 1, size);
    const uintptr_t page = page_size();
    for (uintptr_t at = (uintptr_t)block / page * page; at < (uintptr_t)block + size; at += page) {
        REQUIRE(pinned_count < COUNT_OF(pinned));
        pinned[pinned_count++] = at;
    }
    return block;
}

static void require_pinned_pages_present(void) {
    const int map = open("/proc/self/pagemap", O_RDONLY);
    if (map < 0)
        skip_because("this kernel has no /proc/self/pagemap");
    const uintptr_t page = page_size();
    for (size_t i = 0; i < pinned_count; i++) {
        uint64_t entry = 0;
        const off_t offset = (off_t)(pinned[i] / page * sizeof entry);
        REQUIRE(pread(map, &entry, sizeof entry, offset) == sizeof entry);
        const bool in_memory_or_in_swap = entry >> 62 != 0;
        REQUIRE(in_memory_or_in_swap);
    }
    close(map);
}

/* Ends an exercise, which shows nothing unless some pages went. */
static void trim_and_unpin(void) {
    require_pinned_pages_present();
    malloc_trim(0);
    require_pinned_pages_present();
    REQUIRE(heard_count > 0);
    pinned_count = heard_count = 0;
}

/* Like a careless tracer, it has no guard against re-entry. The largest block needs a mapping. */
static void allocate_in_hook(void) {
    static volatile int depth;
    REQUIRE(++depth <= 8);
    stamped_free(stamped_new(100));
    stamped_free(stamped_new(300 * KIB));
    char *const largest = malloc(40 * MIB);
    REQUIRE(from_expected_allocator(largest));
    largest[0] = largest[40 * MIB - 1] = 1;
    free(largest);
    depth--;
}

static void hear(const void *address, size_t size) {
    for (size_t i = pinned_count; i-- > 0;) {
        if (pinned[i] - (uintptr_t)address < size) {
            pinned[i] = pinned[--pinned_count];
            heard_count++;
        }
    }
    if (hook_allocates)
        allocate_in_hook();
}

/* Frees a heap in two steps, the first of which leaves holes between survivors. */
static void free_blocks(size_t size, size_t count) {
    static void *blocks[8000];
    for (size_t i = 0; i < count; i++)
        blocks[i] = stamp(pin(malloc(size), size), size);
    for (size_t i = 0; i < count; i++) {
        if (i % 50 != 49)
            stamped_free(blocks[i]);
    }
    trim_and_unpin();
    for (size_t i = 49; i < count; i += 50)
        stamped_free(blocks[i]);
}

static void resize_block(size_t size, size_t new_size) {
    void *const block = realloc(pin(malloc(size), size), new_size);
    REQUIRE(block != NULL && is_filled(block, size < new_size ? size : new_size, 1));
    require_pinned_pages_present();
    free(block);
    trim_and_unpin();
}

/* calloc may clear reused memory by dropping its pages. */
static void clear_reused_blocks(size_t size) {
    for (int round = 0; round < 4; round++) {
        free(pin(malloc(size), size));
        void *const block = calloc(1, size);
        require_pinned_pages_present();
        REQUIRE(block != NULL && is_filled(block, size, 0));
        free(block);
    }
    trim_and_unpin();
}

static void give_pages_back(void) {
    free_blocks(40 * MIB, 1);
    free_blocks(6 * MIB, 3);
    free_blocks(200 * KIB, 100);
    free_blocks(2000, 8000);
    resize_block(36 * MIB, 33 * MIB);
    resize_block(36 * MIB, 200 * MIB);
    resize_block(6 * MIB, 300 * KIB);
    clear_reused_blocks(3 * MIB);
}

static void under_the_interposer(void) {
    __typeof__(hear) **const listener = dlsym(RTLD_DEFAULT, "interposer_listener");
    REQUIRE(listener != NULL);
    *listener = hear;
    give_pages_back();
}

static void hear_from_ucx(ucm_event_type_t type, ucm_event_t *event, void *unused) {
    (void)type, (void)unused;
    hear(event->vm_unmapped.address, event->vm_unmapped.size);
}

static void under_ucx(void) {
    REQUIRE(ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, hear_from_ucx, NULL) == UCS_OK);
    give_pages_back();
}

static void run_under_the_interposer(const char *setting) {
    const char *const others = getenv("LD_PRELOAD");
    char preload[8192];
    snprintf(preload, sizeof preload, "LD_PRELOAD=%s %s", others ? others : "", INTERPOSER_PATH);
    assert_success(
        run_scene((struct launch){"under_the_interposer", .environment = {preload, setting}}));
}

static void run_under_ucx(const char *setting) {
    assert_success(run_scene((struct launch){"under_ucx", .environment = {setting}}));
}

/* glibc's malloc calls its own functions by private names, which no interposer sees. */
TEST(an_interposer_hears_of_every_page_that_goes) {
    run_under_the_interposer(NULL);
}

/* By default UCX rewrites the first instructions of libc's functions. */
TEST(ucx_hears_of_every_page_that_goes) {
    run_under_ucx(NULL);
}

TEST(so_does_ucx_when_it_patches_relocations) {
    run_under_ucx("UCX_MEM_MMAP_HOOK_MODE=reloc");
}

TEST(an_interposer_may_allocate_on_every_call) {
    run_under_the_interposer("TEST_HOOK_ALLOCATES=1");
}

TEST(a_ucx_handler_may_allocate_on_every_call) {
    run_under_ucx("TEST_HOOK_ALLOCATES=1");
}

int main(int argc, char **argv) {
    hook_allocates = getenv("TEST_HOOK_ALLOCATES") != NULL;
    const struct scene scenes[] = {SCENE(under_the_interposer), SCENE(under_ucx)};
    play_scene_if_asked(scenes, COUNT_OF(scenes), argv);
    const struct CMUnitTest tests[] = {
        shale_only_test(an_interposer_hears_of_every_page_that_goes),
        cmocka_unit_test(ucx_hears_of_every_page_that_goes),
        shale_only_test(so_does_ucx_when_it_patches_relocations),
        shale_only_test(an_interposer_may_allocate_on_every_call),
        shale_only_test(a_ucx_handler_may_allocate_on_every_call),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
