/* The memory scenarios with commit in the place of RSS, and one more, "calls", which prints the
 * calls to VirtualAlloc that a GiB of small blocks takes.
 *
 * Commit is the sum of the process's charged regions, less the stacks, which Wine commits whole.
 * This program supplies the pointers through which a linked allocator calls VirtualAlloc and
 * VirtualFree, so it sees every peak. The CRT's heap calls neither, and is sampled by a thread. */
#include "charge.h"

static volatile LONG allocation_calls;
static volatile LONG64 peak_commit;
static bool wants_peak;
static bool under_wine;

/* Wine gives each thread a second stack for its own use: a committed reservation of this size. */
#define WINE_STACK_BYTES MIB

static struct memory_figures commit_figures(void) {
    struct memory_figures figures = {0};
    MEMORY_BASIC_INFORMATION region;
    const void *stack = NULL;
    size_t stacks = 0;
    size_t like_wine_stacks = 0;
    for (const char *address = NULL; VirtualQuery(address, &region, sizeof region) != 0;
         address = (const char *)region.BaseAddress + region.RegionSize) {
        if (!is_charged(&region))
            continue;
        if ((region.Protect & PAGE_GUARD) != 0) {
            stack = region.AllocationBase;
            stacks++;
        }
        if (region.AllocationBase == stack)
            continue;
        figures.reserved += region.RegionSize;
        if (region.State == MEM_COMMIT) {
            figures.committed += region.RegionSize;
            like_wine_stacks += region.BaseAddress == region.AllocationBase &&
                                region.RegionSize == WINE_STACK_BYTES;
        }
    }
    if (under_wine) {
        const size_t hidden = like_wine_stacks < stacks ? like_wine_stacks : stacks;
        figures.reserved -= hidden * WINE_STACK_BYTES;
        figures.committed -= hidden * WINE_STACK_BYTES;
    }
    for (LONG64 seen = peak_commit; seen < (LONG64)figures.committed; seen = peak_commit)
        InterlockedCompareExchange64(&peak_commit, (LONG64)figures.committed, seen);
    figures.resident = figures.anonymous = figures.committed;
    figures.peak_resident = (uint64_t)peak_commit;
    return figures;
}

typedef void (*any_function)(void);
typedef void *allocate_function(void *address, SIZE_T size, DWORD type, DWORD protection);
typedef BOOL free_function(void *address, SIZE_T size, DWORD type);

static any_function real(const char *name) {
    return (any_function)GetProcAddress(GetModuleHandleA("kernel32.dll"), name);
}

static void *counted_allocate(void *address, SIZE_T size, DWORD type, DWORD protection) {
    InterlockedIncrement(&allocation_calls);
    return ((allocate_function *)real("VirtualAlloc"))(address, size, type, protection);
}

static BOOL measured_free(void *address, SIZE_T size, DWORD type) {
    static LONG calls_at_last_look;
    if (wants_peak && calls_at_last_look != allocation_calls) {
        calls_at_last_look = allocation_calls;
        (void)commit_figures();
    }
    return ((free_function *)real("VirtualFree"))(address, size, type);
}

allocate_function *const __imp_VirtualAlloc = counted_allocate;
free_function *const __imp_VirtualFree = measured_free;

static void sample(void *unused) {
    (void)unused;
    while (allocation_calls == 0) {
        (void)commit_figures();
        Sleep(2);
    }
}

#define memory_figures() commit_figures()
#define main run_scenario
#include "../../programs/memory.c"
#undef main

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "calls") == 0) {
        struct random random = {1};
        workers[0].chain = fill(1024 * MIB, &random, TO_8_KIB);
        printf("%ld\n", allocation_calls);
        return 0;
    }
    under_wine = GetProcAddress(GetModuleHandleA("ntdll.dll"), "wine_get_version") != NULL;
    static struct thread sampler;
    wants_peak = argc == 3 && strcmp(argv[2], "peak") == 0;
    if (wants_peak)
        thread_start(&sampler, sample, NULL);
    return run_scenario(wants_peak ? 2 : argc, argv);
}
