#include "os/report.h"

#include "os/os.h"

void message_begin(struct message *message) {
    message->length = 0;
    message_add(message, "shale: ");
}

void message_add(struct message *message, const char *text) {
    for (; *text != '\0' && message->length < sizeof message->text - 1; text++)
        message->text[message->length++] = (char)((unsigned char)*text < ' ' ? ' ' : *text);
}

void message_add_number(struct message *message, uint64_t number, unsigned base) {
    char digits[24];
    size_t first = sizeof digits - 1;
    digits[first] = '\0';
    do
        digits[--first] = "0123456789abcdef"[number % base];
    while ((number /= base) != 0);
    message_add(message, digits + first);
}

void message_print(struct message *message) {
    message->text[message->length] = '\n';
    os_write_error(message->text, message->length + 1);
}

NOINLINE void report_misuse(const char *bug, const void *address, size_t block_size) {
    struct message message;
    message_begin(&message);
    message_add(&message, bug);
    message_add(&message, ": 0x");
    message_add_number(&message, (uintptr_t)address, 16);
    if (block_size != 0) {
        message_add(&message, ", in a block of ");
        message_add_number(&message, block_size, 10);
        message_add(&message, " bytes");
    }
    message_print(&message);
    os_abort();
}

void report_call(const char *call, const char *object, const void *address, size_t block_size) {
    struct message bug = {0};
    message_add(&bug, call);
    message_add(&bug, object);
    report_misuse(bug.text, address, block_size);
}

void report_freed(const char *call, const void *block, size_t block_size) {
    if (call[0] == CALL_FREE[0])
        report_misuse("double free", block, block_size);
    report_call(call, " of a freed block", block, block_size);
}

void report_broken_invariant(const char *condition, const char *file, int line) {
    struct message message;
    message_begin(&message);
    message_add(&message, "broken invariant: ");
    message_add(&message, condition);
    message_add(&message, " at ");
    message_add(&message, file);
    message_add(&message, ":");
    message_add_number(&message, (uint64_t)line, 10);
    message_print(&message);
    os_abort();
}
