/* The client's end of a server that listens on a Unix socket. Every failure ends the program. */
#ifndef BENCH_SERVER_H
#define BENCH_SERVER_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Waits for a server that is still starting. `greet`, unless null, says whether it is ready. */
int connect_to(const char *path, bool (*greet)(int connection));

pid_t server_process(int connection);

void send_bytes(int connection, const void *bytes, size_t size);

#endif
