/* Drives a server on a Unix socket through a script, prints what the server holds, and stops it.
 *
 *   bench_traffic lines|postgres SOCKET CONNECTIONS <SCRIPT
 *
 * With "lines", a request is a line and so is its reply, which begins with - on failure.
 *
 *   load REQUEST           On every connection at once. Prints the most that was held meanwhile.
 *   light SECONDS REQUEST  Twenty a second, on the connections in turn. Prints once a second.
 *   silence SECONDS        Prints once a second.
 *   count                  What is held now counts towards the next mean.
 *   mean NAME              Prints the mean of the counts since the last one.
 *
 * Clients that read the same file take turns at each run of loads, so that a burst is as quick as
 * it would be on a machine of its own. */
#include "family.h"
#include "server.h"

#include "cli/command.h"
#include "cli/message.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 64, LIGHT_RATE = 20, SAMPLE_MILLISECONDS = 250 };
enum { MOST_SECONDS = 900 };

static bool speaks_postgres;
static int connections[MOST_CONNECTIONS];
static size_t connection_count;
static pid_t server;

static void receive_bytes(int connection, void *bytes, size_t size) {
    if (size > 0 && recv(connection, bytes, size, MSG_WAITALL) != (ssize_t)size) {
        fail(EXIT_FAILURE, "the server hung up");
    }
}

/* PostgreSQL's messages are a letter, a length that counts itself, and a body. */
static void send_postgres_body(int connection, const char *body, size_t size) {
    const uint32_t length = htonl((uint32_t)(size + sizeof length));
    send_bytes(connection, &length, sizeof length);
    send_bytes(connection, body, size);
}

static void send_request(int connection, const char *request) {
    if (speaks_postgres) {
        send_bytes(connection, "Q", 1);
        send_postgres_body(connection, request, strlen(request) + 1);
    } else {
        char *line = format_text("%s\n", request);
        send_bytes(connection, line, strlen(line));
        free(line);
    }
}

/* Returns the server's complaint, or null. */
static const char *receive_postgres_reply(int connection) {
    static char body[4096];
    for (char kind = 0; kind != 'Z';) {
        uint32_t length = 0;
        receive_bytes(connection, &kind, 1);
        receive_bytes(connection, &length, sizeof length);
        const size_t size = ntohl(length) - sizeof length;
        if (size >= sizeof body) {
            return "a reply is too long";
        }
        receive_bytes(connection, body, size);
        body[size] = '\0';
        for (const char *field = body; kind == 'E' && *field; field += strlen(field) + 1) {
            if (*field == 'M') {
                return field + 1;
            }
        }
    }
    return NULL;
}

static const char *receive_line_reply(int connection) {
    static char line[4096];
    size_t length = 0;
    for (; length < sizeof line - 1; length++) {
        receive_bytes(connection, &line[length], 1);
        if (line[length] == '\n') {
            break;
        }
    }
    line[length] = '\0';
    return line[0] == '-' ? line + 1 : NULL;
}

static void receive_reply(int connection) {
    const char *complaint =
        speaks_postgres ? receive_postgres_reply(connection) : receive_line_reply(connection);
    if (complaint) {
        fail(EXIT_FAILURE, "the server refused a request: %s", complaint);
    }
}

static bool greet(int connection) {
    static const char greeting[] = "\0\3\0\0user\0postgres\0";
    if (speaks_postgres) {
        send_postgres_body(connection, greeting, sizeof greeting);
    }
    return !speaks_postgres || !receive_postgres_reply(connection);
}

static double held_now(void) {
    const size_t bytes = family_held_bytes(server);
    if (bytes == 0) {
        fail(EXIT_FAILURE, "the server has ended, or its memory cannot be read");
    }
    return (double)bytes / (1024 * 1024);
}

static void print_step(const char *phase, double mebibytes) {
    static int step;
    printf("%d-%s %.1f\n", ++step, phase, mebibytes);
}

static void load(const char *request) {
    double most = 0;
    for (size_t index = 0; index < connection_count; index++) {
        send_request(connections[index], request);
    }
    for (size_t index = 0; index < connection_count;) {
        if (poll(&(struct pollfd){connections[index], POLLIN, 0}, 1, SAMPLE_MILLISECONDS) > 0) {
            receive_reply(connections[index++]);
        }
        const double held = held_now();
        most = held > most ? held : most;
    }
    print_step("load", most);
}

static void light_traffic(long seconds, const char *request) {
    for (size_t sent = 1; sent <= (size_t)seconds * LIGHT_RATE; sent++) {
        usleep(1000000 / LIGHT_RATE);
        send_request(connections[sent % connection_count], request);
        receive_reply(connections[sent % connection_count]);
        if (sent % LIGHT_RATE == 0) {
            print_step("light", held_now());
        }
    }
}

static void silence(long seconds) {
    for (; seconds > 0; seconds--) {
        sleep(1);
        print_step("silence", held_now());
    }
}

static void follow_script(void) {
    double sum = 0;
    int counted = 0;
    char line[4096];
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        char *rest = line + strcspn(line, " ");
        const bool is_load = strncmp(line, "load ", 5) == 0;
        if (flock(STDIN_FILENO, is_load ? LOCK_EX : LOCK_UN) != 0) {
            fail(EXIT_FAILURE, "cannot lock the script: %s", strerror(errno));
        }
        if (is_load) {
            load(rest + 1);
        } else if (strncmp(line, "light ", 6) == 0) {
            const long seconds = strtol(rest, &rest, 10);
            light_traffic(seconds, rest + strspn(rest, " "));
        } else if (strncmp(line, "silence ", 8) == 0) {
            silence(strtol(rest, NULL, 10));
        } else if (strcmp(line, "count") == 0) {
            sum += held_now();
            counted++;
        } else if (strncmp(line, "mean ", 5) == 0) {
            printf("%s %.1f\n", rest + 1, sum / counted);
            sum = 0;
            counted = 0;
        } else {
            fail(EXIT_USAGE, "the script has an unknown line: %s", line);
        }
    }
}

int main(int argc, char **argv) {
    connection_count = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
    if (connection_count < 1 || connection_count > MOST_CONNECTIONS) {
        fail(EXIT_USAGE, "usage: bench_traffic lines|postgres SOCKET CONNECTIONS <SCRIPT");
    }
    alarm(MOST_SECONDS);
    speaks_postgres = strcmp(argv[1], "postgres") == 0;
    for (size_t index = 0; index < connection_count; index++) {
        connections[index] = connect_to(argv[2], greet);
    }
    server = server_process(connections[0]);
    follow_script();
    return fflush(stdout) == 0 && kill(server, SIGTERM) == 0 ? 0 : EXIT_FAILURE;
}
