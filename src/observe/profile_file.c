#include "observe/profile_file.h"

#include "observe/exit_report.h"
#include "observe/profile_format.h"
#include "observe/profiling.h"
#include "os/os.h"
#include "os/report.h"

/* Room for a path and ".PROCESS.peak.last". */
#define PROFILE_NAME_SIZE (OS_PATH_SIZE + 40)

/* The peak's file is written again when the peak has grown by this part of itself. So the file is
 * within 6% of the peak, and all the writing comes to about 17 times that of the last file. */
#define PEAK_STEP_DIVISOR 16

/* Written by a constructor. */
static struct {
    char path[OS_PATH_SIZE];
    size_t length;     /* 0 if nothing is to be written. */
    uint64_t claimant; /* The process that writes to the path itself, or 0. */
} chosen_profile BULKY;

/* All that writing a file needs, which is too much for the stack of whoever calls malloc. */
struct profile_job {
    char name[PROFILE_NAME_SIZE];
    char draft[PROFILE_NAME_SIZE];
    struct writer writer;
};

/* The thread that changes `state` from IDLE to WRITING, with acquire, owns the plain fields until
 * it changes it back, with release. Any other carries on, and leaves the new peak to that one. */
enum peak_state { PEAK_OFF, PEAK_IDLE, PEAK_WRITING };
static struct {
    _Atomic uint32_t state;
    counter due_at; /* The peak that calls for a new file. */
    bool complained;
    struct profile_job job;
} peak_file BULKY;

static void deliver_to_file(void *file, const char *text, size_t length) {
    os_file_write(file, text, length);
}

/* Closes the file. */
static int fill_profile_file(struct os_file file, enum profile_moment moment,
                             struct writer *writer) {
    if (file.error != 0)
        return os_file_close(&file);
    struct reader reader = {.read = read_own_memory};
    writer->deliver = deliver_to_file;
    writer->destination = &file;
    writer->length = writer->column = 0;
    profile_format_sites(writer, &reader, &profile_records, moment);

    struct os_file mappings = os_file_of_mappings();
    char piece[1024];
    size_t length;
    for (bool first = true; (length = os_file_read(&mappings, piece, sizeof piece)); first = false)
        profile_format_mappings(writer, piece, length, first);
    (void)os_file_close(&mappings);
    writer_flush(writer);
    writer->destination = NULL;
    return os_file_close(&file);
}

int profile_write(const char *path) {
    struct writer writer;
    return fill_profile_file(os_file_create(path), PROFILE_NOW, &writer);
}

/* The chosen path, then the process's id unless it has the claim, then `suffix`. */
static const char *name_profile(char name[PROFILE_NAME_SIZE], const char *suffix) {
    struct message ending = {0};
    if (os_process_id() != chosen_profile.claimant) {
        message_add(&ending, ".");
        message_add_number(&ending, os_process_id(), 10);
    }
    message_add(&ending, suffix);
    memcpy(name, chosen_profile.path, chosen_profile.length);
    memcpy(name + chosen_profile.length, ending.text, ending.length + 1);
    return name;
}

/* A draft takes the file's place only once it is whole, so the process may die at any moment. */
static int replace_peak_file(struct profile_job *job, const char *draft_suffix) {
    name_profile(job->name, ".peak");
    os_file_remove(name_profile(job->draft, draft_suffix));
    int error = fill_profile_file(os_file_create_new(job->draft), PROFILE_AT_PEAK, &job->writer);
    if (error == 0)
        error = os_file_rename(job->draft, job->name);
    if (error != 0)
        os_file_remove(job->draft);
    return error;
}

static void begin_complaint(struct message *message, const char *path, int error) {
    message_begin(message);
    message_add(message, "cannot write the profile ");
    message_add(message, path);
    message->length = smaller(message->length, 160);
    message_add(message, ": ");
    message_add(message, os_error_text(error));
}

static void complain_of_profile(const char *path, int error) {
    struct message message;
    begin_complaint(&message, path, error);
    message_print(&message);
}

/* The usual cause is that the process has given up the rights that it started with. */
static void complain_of_peak(const char *path, int error) {
    struct message message;
    begin_complaint(&message, path, error);
    message_add(&message, "; choose a folder that this process owns, or use: shale profile ");
    message_add_number(&message, os_process_id(), 10);
    message_add(&message, " FILE");
    message_print(&message);
}

static bool change_peak_state(uint32_t from, uint32_t to) {
    return atomic_compare_exchange_strong_explicit(&peak_file.state, &from, to,
                                                   memory_order_acq_rel, memory_order_relaxed);
}

NOINLINE void profile_keep_peak(void) {
    while (counter_get(&profile_records.peak) >= counter_get(&peak_file.due_at) &&
           change_peak_state(PEAK_IDLE, PEAK_WRITING)) {
        const size_t peak = counter_get(&profile_records.peak);
        counter_set(&peak_file.due_at, peak + peak / PEAK_STEP_DIVISOR + 1);
        const int error = replace_peak_file(&peak_file.job, ".peak.next");
        if (error != 0 && !peak_file.complained)
            complain_of_peak(peak_file.job.name, error);
        peak_file.complained = error != 0;
        change_peak_state(PEAK_WRITING, PEAK_IDLE);
    }
}

/* The child's first sample writes its file, so one that only calls exec seldom leaves any. */
static void begin_profile_of_child(void) {
    profile_restart_peak();
    counter_set(&peak_file.due_at, 0);
    peak_file.complained = false;
    change_peak_state(PEAK_WRITING, PEAK_IDLE); /* That thread is not in the child. */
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

void profile_begin(const char *path, size_t length) {
    if (length >= OS_PATH_SIZE) {
        complain_of_profile(path, OS_ENAMETOOLONG);
        return;
    }
    memcpy(chosen_profile.path, path, length + 1);
    os_make_path_absolute(chosen_profile.path);
    const int error = os_file_claim(chosen_profile.path);
    if (error != 0 && error != OS_EAGAIN) {
        complain_of_profile(path, error);
        return;
    }
    while (chosen_profile.path[chosen_profile.length] != '\0')
        chosen_profile.length++;
    chosen_profile.claimant = error == 0 ? os_process_id() : 0;
    os_on_fork_child(begin_profile_of_child);
    complain_if_stackless();
    change_peak_state(PEAK_OFF, PEAK_IDLE);
    profile_keep_peak(); /* So that no earlier run's file passes for this one's. */
}

void profile_finish(void) {
    if (chosen_profile.length == 0)
        return;
    /* Another thread may still be at work on the shared job and its draft. */
    EXIT_STORAGE struct profile_job job;
    atomic_store_explicit(&peak_file.state, PEAK_OFF, memory_order_relaxed);
    int error =
        fill_profile_file(os_file_create(name_profile(job.name, "")), PROFILE_NOW, &job.writer);
    /* Where the folder is closed to the process, the file itself may not be. */
    if (error == 0 && replace_peak_file(&job, ".peak.last") != 0)
        error = fill_profile_file(os_file_create(job.name), PROFILE_AT_PEAK, &job.writer);
    if (error != 0) {
        complain_of_profile(job.name, error);
    } else if (counter_get(&profile_records.lost) != 0) {
        struct message message;
        message_begin(&message);
        message_add(&message, "the profile is incomplete: there was no room for ");
        message_add_number(&message, counter_get(&profile_records.lost), 10);
        message_add(&message, " samples");
        message_print(&message);
    }
}
