/* glibc's statistics calls, answered from Shale's. Every block counts as part of the one arena,
 * mapped or not, so `uordblks` alone is all that the program holds. */
#include "base/arithmetic.h"
#include "observe/statistics.h"
#include "override/linux/passing.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>

#define MALLINFO_FIELDS                                                                            \
    arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost

#ifndef __GLIBC__
struct mallinfo {
    int MALLINFO_FIELDS;
};
struct mallinfo mallinfo(void);
void malloc_stats(void);
int malloc_info(int options, FILE *stream);
#endif

#if !defined(__GLIBC__) || (__GLIBC__ == 2 && __GLIBC_MINOR__ < 33)
struct mallinfo2 {
    size_t MALLINFO_FIELDS;
};
struct mallinfo2 mallinfo2(void);
#endif

struct mallinfo libc_mallinfo(void) __asm__("__libc_mallinfo");
struct mallinfo2 libc_mallinfo2(void) __asm__("__libc_mallinfo2");

static size_t free_blocks_of(const shale_class_statistics *row) {
    return excess(row->slab_bytes / row->block_size, row->live_blocks + row->cached_blocks);
}

static struct mallinfo2 summarise_for_libc(const shale_statistics *statistics) {
    struct mallinfo2 info = {
        .arena = statistics->footprint_bytes,
        .fsmblks = statistics->cached_bytes,
        .uordblks = statistics->live_bytes,
        .fordblks = excess(statistics->footprint_bytes, statistics->live_bytes),
        .keepcost = statistics->retained_bytes,
    };
    for (size_t index = 0; index < statistics->class_count; index++) {
        info.smblks += statistics->classes[index].cached_blocks;
        info.ordblks += free_blocks_of(&statistics->classes[index]);
    }
    return info;
}

static struct mallinfo2 gather_for_libc(void) {
    shale_statistics statistics;
    statistics_gather(&statistics);
    return summarise_for_libc(&statistics);
}

static int saturated_int(size_t value) {
    return (int)smaller(value, INT_MAX);
}

static struct mallinfo gather_narrow_for_libc(void) {
    const struct mallinfo2 wide = gather_for_libc();
    return (struct mallinfo){
        .arena = saturated_int(wide.arena),
        .ordblks = saturated_int(wide.ordblks),
        .smblks = saturated_int(wide.smblks),
        .fsmblks = saturated_int(wide.fsmblks),
        .uordblks = saturated_int(wide.uordblks),
        .fordblks = saturated_int(wide.fordblks),
        .keepcost = saturated_int(wide.keepcost),
    };
}

struct mallinfo2 mallinfo2(void) {
    return IS_PASSED_ON(mallinfo2) ? NEIGHBOUR(behind, mallinfo2)() : gather_for_libc();
}

struct mallinfo2 libc_mallinfo2(void) {
    return gather_for_libc();
}

struct mallinfo mallinfo(void) {
    if (IS_PASSED_ON(mallinfo)) /* glibc deprecates the name, even in a __typeof__. */
        return ((struct mallinfo(*)(void))neighbour_function(neighbours.behind, NAME_mallinfo))();
    return gather_narrow_for_libc();
}

struct mallinfo libc_mallinfo(void) {
    return gather_narrow_for_libc();
}

/* In glibc's words, which scripts look for. */
void malloc_stats(void) {
    if (IS_PASSED_ON(malloc_stats)) {
        NEIGHBOUR(behind, malloc_stats)();
        return;
    }
    const struct mallinfo2 info = gather_for_libc();
    for (int total = 0; total <= 1; total++)
        (void)fprintf(stderr, "%s:\nsystem bytes     = %10zu\nin use bytes     = %10zu\n",
                      total ? "Total (incl. mmap)" : "Arena 0", info.arena, info.uordblks);
    (void)fprintf(stderr, "max mmap regions = %10d\nmax mmap bytes   = %10d\n", 0, 0);
}

static void print_xml_totals(FILE *stream, const shale_statistics *statistics, bool of_process) {
    const struct mallinfo2 info = summarise_for_libc(statistics);
    (void)fprintf(stream,
                  "<total type=\"fast\" count=\"%zu\" size=\"%zu\"/>\n"
                  "<total type=\"rest\" count=\"%zu\" size=\"%zu\"/>\n%s"
                  "<system type=\"current\" size=\"%zu\"/>\n<system type=\"max\" size=\"%zu\"/>\n"
                  "<aspace type=\"total\" size=\"%zu\"/>\n"
                  "<aspace type=\"mprotect\" size=\"%zu\"/>\n",
                  info.smblks, info.fsmblks, info.ordblks, excess(info.fordblks, info.fsmblks),
                  of_process ? "<total type=\"mmap\" count=\"0\" size=\"0\"/>\n" : "", info.arena,
                  statistics->peak_bytes, statistics->reserved_bytes, statistics->committed_bytes);
}

/* As in glibc, the sizes list free blocks, and a bad option is returned, not set in errno. */
int malloc_info(int options, FILE *stream) {
    if (IS_PASSED_ON(malloc_info))
        return NEIGHBOUR(behind, malloc_info)(options, stream);
    if (options != 0)
        return EINVAL;
    shale_statistics statistics;
    statistics_gather(&statistics);
    (void)fputs("<malloc version=\"1\">\n<heap nr=\"0\">\n<sizes>\n", stream);
    for (size_t index = 0, from = 1; index < statistics.class_count; index++) {
        const shale_class_statistics *const row = &statistics.classes[index];
        const size_t count = row->cached_blocks + free_blocks_of(row);
        if (count != 0)
            (void)fprintf(stream, "  <size from=\"%zu\" to=\"%zu\" total=\"%zu\" count=\"%zu\"/>\n",
                          from, row->block_size, count * row->block_size, count);
        from = row->block_size + 1;
    }
    (void)fputs("</sizes>\n", stream);
    print_xml_totals(stream, &statistics, false);
    (void)fputs("</heap>\n", stream);
    print_xml_totals(stream, &statistics, true);
    (void)fputs("</malloc>\n", stream);
    return 0;
}
