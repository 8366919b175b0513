#include "prometheus.h"

#include <locale.h>
#include <wchar.h>
#include <wctype.h>

/* A label must be UTF-8, and the kernel may have cut a name in the middle of a character. */
static void write_label_value(struct writer *writer, const char *text) {
    while (*text != '\0') {
        wchar_t character = 0;
        const size_t length = mbrtowc(&character, text, strlen(text), &(mbstate_t){0});
        if (*text == '\n' || *text == '"' || *text == '\\') {
            write_character(writer, '\\');
            write_character(writer, (char)(*text == '\n' ? 'n' : *text));
            text++;
        } else if (length > strlen(text) || !iswprint((wint_t)character)) {
            write_character(writer, '?');
            text++;
        } else {
            for (const char *const end = text + length; text < end; text++) {
                write_character(writer, *text);
            }
        }
    }
}

static void write_heading(struct writer *writer, const char *key, const char *help,
                          const char *type) {
    const char *const parts[] = {
        "# HELP shale_", key, " ", help, "\n# TYPE shale_", key, " ", type, "\n"};
    for (size_t index = 0; index < sizeof parts / sizeof *parts; index++) {
        write_text(writer, parts[index]);
    }
}

/* Leaves the last label's value open. */
static void begin_sample(struct writer *writer, const struct heap_report *report, const char *key) {
    write_text(writer, "shale_");
    write_text(writer, key);
    write_text(writer, "{program=\"");
    write_label_value(writer, report->program);
    write_number(writer, "\",process=\"", report->process);
}

static void end_sample(struct writer *writer, uint64_t value) {
    write_number(writer, "\"} ", value);
    write_text(writer, "\n");
}

static void write_figure(struct writer *writer, const struct heap_report *report, const char *key,
                         uint64_t value, const char *type, const char *help) {
    write_heading(writer, key, help, type);
    begin_sample(writer, report, key);
    end_sample(writer, value);
}

/* Two classes may have one size, and two samples may not have the same labels. */
static void write_by_size(struct writer *writer, const struct heap_report *report, const char *key,
                          size_t field, const char *help) {
    const shale_class_statistics *const end =
        report->statistics.classes + report->statistics.class_count;
    write_heading(writer, key, help, "gauge");
    for (const shale_class_statistics *row = report->statistics.classes; row < end;) {
        const size_t size = row->block_size;
        size_t sum = 0;
        bool has_slab = false;
        for (; row < end && row->block_size == size; row++) {
            sum += *(const size_t *)((const char *)row + field);
            has_slab = has_slab || row->slab_bytes != 0;
        }
        if (has_slab) {
            begin_sample(writer, report, key);
            write_number(writer, "\",block_size=\"", size);
            end_sample(writer, sum);
        }
    }
}

static void write_settings(struct writer *writer, const struct heap_report *report) {
    write_heading(writer, "settings", "The settings in force, in the labels.", "gauge");
    for (enum option_id which = 0; which < SETTING_COUNT; which++) {
        begin_sample(writer, report, "settings");
        write_text(writer, "\",name=\"");
        write_setting_name(writer, which);
        write_text(writer, "\",value=\"");
        write_setting_value(writer, which, report->settings[which]);
        end_sample(writer, 1);
    }
}

/* A counter's name would have to end in _total, so those that only rise are untyped. */
#define GAUGE(key, help) write_figure(writer, report, #key, report->statistics.key, "gauge", help)
#define COUNT(key, help) write_figure(writer, report, #key, report->statistics.key, "untyped", help)
#define BY_SIZE(key, help)                                                                         \
    write_by_size(writer, report, #key, offsetof(shale_class_statistics, key), help)

void write_prometheus(struct writer *writer, const struct heap_report *report) {
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    write_heading(writer, "info", "The version of Shale, in a label.", "gauge");
    begin_sample(writer, report, "info");
    write_text(writer, "\",version=\"" SHALE_VERSION);
    end_sample(writer, 1);
    GAUGE(live_bytes, "In blocks that the program holds.");
    GAUGE(large_bytes, "The live bytes that are in no size class.");
    GAUGE(cached_bytes, "In free blocks that threads keep for themselves.");
    GAUGE(slab_free_bytes, "In the other free blocks of slabs that are partly in use.");
    GAUGE(retained_bytes, "Wholly free, and not yet given back to the OS.");
    GAUGE(footprint_bytes, "All that the heap holds, live or free.");
    GAUGE(peak_bytes, "The highest footprint so far.");
    GAUGE(committed_bytes, "Accessible, whether or not memory is behind it.");
    GAUGE(reserved_bytes, "Address space.");
    GAUGE(threads, "Threads that have a cache.");
    GAUGE(peak_threads, "The most threads that have had a cache at once.");
    COUNT(map_calls, "Requests so far to the OS for address space.");
    COUNT(commit_calls, "Requests so far to the OS for huge pages.");
    COUNT(purge_calls, "Requests so far to the OS to take pages back.");
    COUNT(unmap_calls, "Requests so far to the OS to take address space back.");
    COUNT(refusals, "Allocations so far that failed for want of memory.");
    write_figure(writer, report, "limit_bytes", report->settings[OPTION_LIMIT], "gauge",
                 "SHALE_LIMIT, or 0 for none.");
    write_figure(writer, report, "resident_bytes", report->resident.total, "gauge",
                 "RSS of the whole process, or 0 if unknown.");
    write_figure(writer, report, "resident_file_bytes", report->resident.in_files, "gauge",
                 "The part of RSS that is mapped files or shared memory.");
    write_figure(writer, report, "huge_page_bytes", report->resident.on_huge_pages, "gauge",
                 "The part of RSS that is on transparent huge pages.");
    BY_SIZE(live_blocks, "Blocks of each size that the program holds.");
    BY_SIZE(cached_blocks, "Free blocks of each size that threads keep for themselves.");
    BY_SIZE(slab_bytes, "In the slabs for each size.");
    write_settings(writer, report);
}
