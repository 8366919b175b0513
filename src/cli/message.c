#include "message.h"

#include "exit_code.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

enum { SECONDS_BETWEEN_LOGGED_PROGRESS = 5 };

static bool progress_is_shown;

void clear_progress(void) {
    if (progress_is_shown) {
        (void)fputs("\r\033[K", stderr);
        progress_is_shown = false;
    }
}

void show_progress(const char *format, ...) {
    static time_t last_logged;
    clear_progress();
    progress_is_shown = isatty(fileno(stderr));
    if (!progress_is_shown && time(NULL) - last_logged < SECONDS_BETWEEN_LOGGED_PROGRESS) {
        return;
    }
    last_logged = time(NULL);
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    if (!progress_is_shown) {
        (void)fputc('\n', stderr);
    }
}

void say_with_list(const char *format, va_list arguments) {
    clear_progress();
    (void)fputs("shale: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_with_list(format, arguments);
    va_end(arguments);
}

void fail(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_with_list(format, arguments);
    va_end(arguments);
    exit(status);
}

char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *const text = length < 0 ? NULL : malloc((size_t)length + 1);
    if (!text) {
        fail(EXIT_OWN_FAILURE, "out of memory");
    }
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}
