/* One-line messages on stderr. */
#ifndef SHALE_CLI_MESSAGE_H
#define SHALE_CLI_MESSAGE_H

#include <stdarg.h>

__attribute__((format(printf, 1, 0))) void say_with_list(const char *format, va_list arguments);
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
__attribute__((format(printf, 2, 3))) _Noreturn void fail(int status, const char *format, ...);

/* Shows a line that the next message replaces. Without a terminal, shows one every few seconds. */
__attribute__((format(printf, 1, 2))) void show_progress(const char *format, ...);
void clear_progress(void);

/* Formats into new memory, or exits. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *format_text(const char *format, ...);

#endif
