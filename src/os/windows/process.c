/* The process on Windows. Shale starts before the C runtime does, so it asks Win32 directly. */
#include "base/arithmetic.h"
#include "os/os.h"
#include "os/windows/api.h"

#if __STDC_HOSTED__
#include <errno.h>
#else
int *_errno(void);
#endif

/* <stdlib.h> would declare as imports some of the functions that the override defines. */
__declspec(noreturn) void abort(void);

/* In UTF-16 units, each of which makes at most three bytes. The rest of an entry is cut off. */
#define WINDOWS_SETTING_LENGTH 1024

void os_before_fork(void (*hook)(void)) {
    (void)hook;
}

void os_on_fork_child(void (*hook)(void)) {
    (void)hook;
}

void os_around_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)before;
    (void)in_parent;
    (void)in_child;
}

bool os_is_privileged(void) {
    return false;
}

static bool entry_is_setting(const uint16_t *entry) {
    for (const char *prefix = "SHALE_"; *prefix != '\0'; prefix++, entry++) {
        if (ascii_upper(*entry) != (unsigned char)*prefix)
            return false;
    }
    return true;
}

/* Windows ignores case in the names of variables, so the name is passed on in capitals. */
static void entry_visit(const uint16_t *entry, size_t length,
                        void (*visit)(const char *entry, void *context), void *context) {
    char text[3 * WINDOWS_SETTING_LENGTH + 1];
    const int kept = length < WINDOWS_SETTING_LENGTH ? (int)length : WINDOWS_SETTING_LENGTH;
    const int size = WideCharToMultiByte(WINDOWS_CODE_PAGE_UTF8, 0, entry, kept, text,
                                         (int)sizeof text - 1, NULL, NULL);
    if (size <= 0)
        return;
    text[size] = '\0';
    for (char *letter = text; *letter != '\0' && *letter != '='; letter++)
        *letter = (char)ascii_upper((unsigned char)*letter);
    visit(text, context);
}

/* The copy of the environment is made on the system heap, never on Shale's. */
void os_each_setting(void (*visit)(const char *entry, void *context), void *context) {
    const windows_dword error = GetLastError();
    uint16_t *const entries = GetEnvironmentStringsW();
    if (entries != NULL) {
        for (const uint16_t *entry = entries; *entry != 0;) {
            size_t length = 0;
            while (entry[length] != 0)
                length++;
            if (entry_is_setting(entry))
                entry_visit(entry, length, visit, context);
            entry += length + 1;
        }
        (void)FreeEnvironmentStringsW(entries);
    }
    SetLastError(error);
}

void os_set_errno(enum os_error error) {
    *_errno() = (int)error;
}

void os_write_error(const char *text, size_t length) {
    const windows_dword error = GetLastError();
    windows_dword written = 0;
    (void)WriteFile(GetStdHandle(WINDOWS_STD_ERROR_HANDLE), text, (windows_dword)length, &written,
                    NULL);
    SetLastError(error);
}

char *os_new_abort_message(void) {
    return os_map(round_up(OS_ABORT_MESSAGE_SIZE, os_page_size()), os_page_size(), OS_MAP_SPARSE,
                  false);
}

_Noreturn void os_abort(void) {
    abort();
}
