"""Usage: numpy_server.py SOCKET. Answers "heavy" with work on arrays of 8 to 48 MB."""
import os
import signal
import socket
import sys

import numpy

random = numpy.random.default_rng(1)


def analyse(rows):
    columns = [random.random(rows * (1 + index % 4)) for index in range(8)]
    scaled = [(column - column.mean()) / column.std() for column in columns[:4]]
    joined = numpy.concatenate(scaled[:3])
    return joined[joined > 1].cumsum()[-1]


signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
listener = socket.socket(socket.AF_UNIX)
listener.bind(sys.argv[1])
listener.listen()
connection, _ = listener.accept()
for request in connection.makefile():
    connection.sendall(b"%f\n" % analyse(1_000_000 if request == "heavy\n" else 100))
signal.pause()
