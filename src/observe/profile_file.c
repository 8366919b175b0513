#include "observe/profile_file.h"

#include "observe/exit_report.h"
#include "observe/profile.h"
#include "observe/profiling.h"
#include "observe/writer.h"
#include "os/report.h"

/* Room for ".PROCESS.peak". */
#define PROFILE_SUFFIX_SIZE 32

/* Written by a constructor, and read at exit. */
static struct {
    char path[OS_PATH_SIZE + PROFILE_SUFFIX_SIZE];
    size_t length;     /* Without any suffix; 0 if nothing is to be written. */
    uint64_t claimant; /* The process that writes to the path itself, or 0. */
} exit_profile;

static void deliver_to_file(void *file, const char *text, size_t length) {
    os_file_write(file, text, length);
}

/* The two halves of a tally are read at different moments, and pprof rejects bytes in no blocks. */
static void write_tallies(struct writer *writer, struct tally live, struct tally ever) {
    write_number(writer, "", larger(live.blocks, live.bytes != 0));
    write_number(writer, ": ", live.bytes);
    write_number(writer, " [", larger(ever.blocks, ever.bytes != 0));
    write_number(writer, ": ", ever.bytes);
    write_text(writer, "] @");
}

/* "heapprofile" tells pprof that the figures are already scaled up from the samples. */
static void write_profile_header(struct writer *writer, enum profile_moment moment) {
    struct tally live = {0};
    struct tally ever = {0};
    struct site_figures site;
    for (uint32_t cursor = 0; profile_next_site(&cursor, &site);) {
        const struct tally then = moment == PROFILE_AT_PEAK ? site.at_peak : site.live;
        live = (struct tally){live.blocks + then.blocks, live.bytes + then.bytes};
        ever = (struct tally){ever.blocks + site.ever.blocks, ever.bytes + site.ever.bytes};
    }
    write_text(writer, "heap profile: ");
    write_tallies(writer, live, moment == PROFILE_AT_PEAK ? live : ever);
    write_text(writer, " heapprofile\n");
}

int profile_write(const char *path, enum profile_moment moment) {
    struct os_file file = os_file_create(path);
    struct writer writer = {.deliver = deliver_to_file, .destination = &file};
    struct site_figures site;
    write_profile_header(&writer, moment);
    for (uint32_t cursor = 0; file.error == 0 && profile_next_site(&cursor, &site);) {
        if (moment == PROFILE_AT_PEAK)
            site.live = site.ever = site.at_peak;
        if (site.ever.bytes == 0)
            continue;
        write_tallies(&writer, site.live, site.ever);
        for (size_t i = 0; i < site.depth; i++)
            write_aligned(&writer, " 0x", site.frames[i], 16, 0);
        write_text(&writer, "\n");
    }
    write_text(&writer, "\nMAPPED_LIBRARIES:\n");
    writer_flush(&writer);
    os_file_write_mappings(&file);
    return os_file_close(&file);
}

static void complain_of_profile(const char *path, const char *reason) {
    struct message message;
    message_begin(&message);
    message_add(&message, "cannot write the profile ");
    message_add(&message, path);
    message.length = smaller(message.length, 240);
    message_add(&message, ": ");
    message_add(&message, reason);
    message_print(&message);
}

static void complain_if_stackless(void) {
    uintptr_t frame;
    struct message message;
    if (os_capture_stack(&frame, 1) != 0)
        return;
    message_begin(&message);
    message_add(&message, "the profile will have no stacks: link with -Wl,--eh-frame-hdr");
    message_print(&message);
}

/* Appends the process's id, unless it has the claim, and then `suffix`. */
static const char *exit_profile_name(const char *suffix) {
    struct message ending = {0};
    if (os_process_id() != exit_profile.claimant) {
        message_add(&ending, ".");
        message_add_number(&ending, os_process_id(), 10);
    }
    message_add(&ending, suffix);
    memcpy(exit_profile.path + exit_profile.length, ending.text, ending.length + 1);
    return exit_profile.path;
}

void profile_begin(const char *path, size_t length) {
    if (length >= OS_PATH_SIZE) {
        complain_of_profile(path, "File name too long");
        return;
    }
    memcpy(exit_profile.path, path, length + 1);
    os_make_path_absolute(exit_profile.path);
    const int error = os_file_claim(exit_profile.path);
    if (error != 0 && error != OS_EAGAIN) {
        complain_of_profile(path, os_error_text(error));
        return;
    }
    while (exit_profile.path[exit_profile.length] != '\0')
        exit_profile.length++;
    os_on_fork_child(profile_restart_peak);
    complain_if_stackless();
    if (error == 0) {
        /* Emptied too, so that after a crash no earlier run's file passes for this one's. */
        exit_profile.claimant = os_process_id();
        struct os_file peak = os_file_create(exit_profile_name(".peak"));
        os_file_close(&peak);
    }
}

void profile_finish(void) {
    if (exit_profile.length == 0)
        return;
    int error = profile_write(exit_profile_name(""), PROFILE_NOW);
    if (error == 0)
        error = profile_write(exit_profile_name(".peak"), PROFILE_AT_PEAK);
    if (error != 0) {
        complain_of_profile(exit_profile.path, os_error_text(error));
    } else if (profile_samples_lost() != 0) {
        struct message message;
        message_begin(&message);
        message_add(&message, "the profile is incomplete: there was no room for ");
        message_add_number(&message, profile_samples_lost(), 10);
        message_add(&message, " samples");
        message_print(&message);
    }
}
