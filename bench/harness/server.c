#include "server.h"

#include "cli/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { START_ATTEMPTS = 2400, MICROSECONDS_BETWEEN_ATTEMPTS = 50000 };

int connect_to(const char *path, bool (*greet)(int connection)) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        fail(EXIT_FAILURE, "the socket's path is too long: %s", path);
    }
    memcpy(address.sun_path, path, strlen(path) + 1);
    for (int attempt = 0; attempt < START_ATTEMPTS; attempt++) {
        const int connection = socket(AF_UNIX, SOCK_STREAM, 0);
        if (connection < 0) {
            fail(EXIT_FAILURE, "cannot make a socket: %s", strerror(errno));
        }
        if (connect(connection, (const struct sockaddr *)&address, sizeof address) == 0 &&
            (!greet || greet(connection))) {
            return connection;
        }
        close(connection);
        usleep(MICROSECONDS_BETWEEN_ATTEMPTS);
    }
    fail(EXIT_FAILURE, "no server answers on %s", path);
}

pid_t server_process(int connection) {
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid <= 0) {
        fail(EXIT_FAILURE, "cannot tell which process listens on the socket");
    }
    return peer.pid;
}

void send_bytes(int connection, const void *bytes, size_t size) {
    if (send(connection, bytes, size, MSG_NOSIGNAL) != (ssize_t)size) {
        fail(EXIT_FAILURE, "cannot write to the server: %s", strerror(errno));
    }
}
