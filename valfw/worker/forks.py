"""A process that has imported some modules and run nothing, and forks one worker at a time."""

import gc
import os
import socket
import struct
import sys
import traceback
from contextlib import suppress
from importlib import import_module

from valfw.worker.main import end_with_parent, main

# Each answer is one number: a worker's process id, and later its exit code.
NUMBER = struct.Struct("q")


def serve(control: socket.socket, modules: list[str]) -> None:
    """A request is the worker's three descriptors: its socket, its clock and its log."""
    end_with_parent()
    for module in modules:
        import_module(module)
    gc.freeze()  # or a worker's first collection would copy every page
    while descriptors := socket.recv_fds(control, 1, 3)[1]:
        if not (worker := os.fork()):
            _become_worker(control, *descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        control.sendall(NUMBER.pack(os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])))


def _become_worker(control: socket.socket, connection: int, shared: int, log: int) -> None:
    try:
        os.setsid()
        # Only now, since the parent may signal its group at once.
        control.sendall(NUMBER.pack(os.getpid()))
        control.close()
        os.dup2(log, sys.stdout.fileno())
        os.dup2(log, sys.stderr.fileno())
        main(connection, shared)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    with suppress(ConnectionError):
        serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
