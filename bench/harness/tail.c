/* Times each request to a server on a Unix socket, first while its heap grows and then while it
 * turns over at that size. Prints the 99.9th percentile of each phase in microseconds, and stops
 * the server.
 *
 *   bench_tail redis|nginx SOCKET
 *
 * Each connection always has one request under way, so a stall delays as many as there are
 * connections. A request is timed from before it is sent until its reply has been read. */
#include "../programs/blocks.h"
#include "server.h"

#include "cli/command.h"
#include "cli/message.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

enum { CONNECTIONS = 16, REQUESTS = 120000, MOST_SECONDS = 300, IDLE_MILLISECONDS = 200 };
enum { LEAST_VALUE = 100, MOST_VALUE = 2000 };
enum { REQUESTS_PER_UPLOAD = 40, UPLOAD_BYTES = 32 << 10 };

static const char *path;
static struct random sizes = {1};
static const char filler[UPLOAD_BYTES];

/* Both phases write the same keys, with values of other sizes. */
static void ask_redis(int connection, size_t number) {
    char request[MOST_VALUE + 64];
    const size_t size = LEAST_VALUE + random_below(&sizes, MOST_VALUE - LEAST_VALUE);
    const int length =
        snprintf(request, sizeof request, "*3\r\n$3\r\nSET\r\n$8\r\n%08zu\r\n$%zu\r\n%*s\r\n",
                 number * 7919 % REQUESTS, size, (int)size, "");
    send_bytes(connection, request, (size_t)length);
}

/* What grows in nginx is the number of clients in the middle of a request. Such a client sends half
 * of an upload and waits, and in the second phase each takes the place of one from the first. */
static void begin_upload(size_t number) {
    static int uploads[REQUESTS / REQUESTS_PER_UPLOAD];
    if (uploads[number] > 0) {
        close(uploads[number]);
    }
    uploads[number] = connect_to(path, NULL);
    const size_t half = KIB + random_below(&sizes, UPLOAD_BYTES - KIB);
    dprintf(uploads[number], "POST /upload HTTP/1.1\r\nHost: bench\r\nContent-Length: %zu\r\n\r\n",
            2 * half);
    send_bytes(uploads[number], filler, half);
}

static void ask_nginx(int connection, size_t number) {
    static const char request[] = "GET /page HTTP/1.1\r\nHost: bench\r\n\r\n";
    send_bytes(connection, request, sizeof request - 1);
    if (number % REQUESTS_PER_UPLOAD == 0) {
        begin_upload(number / REQUESTS_PER_UPLOAD);
    }
}

static const struct protocol {
    const char *name;
    void (*ask)(int connection, size_t number);
    const char *reply_begins;
    const char *reply_ends;
} protocols[] = {
    {"redis", ask_redis, "+OK", "\r\n"},
    {"nginx", ask_nginx, "HTTP/1.1 200", "\r\n\r\n/page"},
};

/* Both servers write a short reply at once, and a Unix socket delivers it whole. */
static void receive_reply(const struct protocol *protocol, int connection) {
    char reply[512] = "";
    if (recv(connection, reply, sizeof reply - 1, 0) <= 0) {
        fail(EXIT_FAILURE, "the server hung up");
    }
    if (strstr(reply, protocol->reply_begins) != reply || !strstr(reply, protocol->reply_ends)) {
        fail(EXIT_FAILURE, "the server answered: %s", reply);
    }
}

static int compare_times(const void *first, const void *second) {
    const double left = *(const double *)first;
    const double right = *(const double *)second;
    return (left > right) - (left < right);
}

static double time_phase(const struct protocol *protocol, struct pollfd *connections) {
    static double latencies[REQUESTS];
    double sent_at[CONNECTIONS];
    size_t sent = 0;
    for (; sent < CONNECTIONS; sent++) {
        sent_at[sent] = wall_seconds();
        protocol->ask(connections[sent].fd, sent);
    }
    for (size_t answered = 0; answered < REQUESTS;) {
        require(poll(connections, CONNECTIONS, -1) > 0, "wait for a reply");
        for (size_t index = 0; index < CONNECTIONS && answered < REQUESTS; index++) {
            if (connections[index].revents == 0) {
                continue;
            }
            receive_reply(protocol, connections[index].fd);
            const double now = wall_seconds();
            latencies[answered++] = now - sent_at[index];
            if (sent < REQUESTS) {
                sent_at[index] = now;
                protocol->ask(connections[index].fd, sent++);
            }
        }
    }
    qsort(latencies, REQUESTS, sizeof *latencies, compare_times);
    return latencies[REQUESTS - 1 - REQUESTS / 1000] * 1e6;
}

static int drive(const struct protocol *protocol) {
    alarm(MOST_SECONDS);
    struct pollfd connections[CONNECTIONS];
    for (size_t index = 0; index < CONNECTIONS; index++) {
        connections[index] = (struct pollfd){.fd = connect_to(path, NULL), .events = POLLIN};
    }
    /* A server has waited for its first client, and has finished starting by then. */
    sleep_milliseconds(IDLE_MILLISECONDS);
    printf("growing %.1f\n", time_phase(protocol, connections));
    printf("steady %.1f\n", time_phase(protocol, connections));
    const pid_t server = server_process(connections[0].fd);
    return fflush(stdout) == 0 && kill(server, SIGTERM) == 0 ? 0 : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    for (size_t index = 0; argc == 3 && index < COUNT(protocols); index++) {
        if (strcmp(argv[1], protocols[index].name) == 0) {
            path = argv[2];
            return drive(&protocols[index]);
        }
    }
    fail(EXIT_USAGE, "usage: bench_tail redis|nginx SOCKET");
}
