/* Windows has no heap profiles. */
#include "observe/profiling.h"
#include "os/os.h"

bool os_has_profiles(void) {
    return false;
}

void os_avoid_loader_lock(void) {}

size_t os_capture_stack(uintptr_t *frames, size_t capacity) {
    (void)frames;
    (void)capacity;
    return 0;
}

size_t os_capture_fault_stack(const void *context, uintptr_t *frames, size_t capacity) {
    (void)context;
    return os_capture_stack(frames, capacity);
}

const char *os_module_of(uintptr_t *instruction) {
    (void)instruction;
    return NULL;
}

void os_make_path_absolute(char path[OS_PATH_SIZE]) {
    (void)path;
}

int os_file_claim(const char *path) {
    (void)path;
    return OS_EPERM;
}

struct os_file os_file_create(const char *path) {
    return (struct os_file){-1, os_file_claim(path)};
}

void os_file_write(struct os_file *file, const char *bytes, size_t length) {
    (void)file;
    (void)bytes;
    (void)length;
}

struct os_file os_file_create_new(const char *path) {
    return os_file_create(path);
}

struct os_file os_file_of_mappings(void) {
    return os_file_create("");
}

size_t os_file_read(struct os_file *file, char *bytes, size_t capacity) {
    (void)file;
    (void)bytes;
    (void)capacity;
    return 0;
}

int os_file_rename(const char *from, const char *to) {
    (void)from;
    return os_file_claim(to);
}

void os_file_remove(const char *path) {
    (void)path;
}

int os_file_close(struct os_file *file) {
    return file->error;
}

const char *os_error_text(int error) {
    (void)error;
    return "there are no heap profiles on Windows";
}
