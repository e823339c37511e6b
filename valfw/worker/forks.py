"""A process that has imported some modules and run nothing, and forks workers."""

import gc
import os
import signal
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
    """A request is four descriptors: one for the answers, and a worker's socket, clock and log."""
    end_with_parent()
    for module in modules:
        import_module(module)
    gc.freeze()  # or a worker's first collection would copy every page
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # nobody here waits for them
    while descriptors := socket.recv_fds(control, 1, 4)[1]:
        if not os.fork():
            try:
                control.close()
                _mind_worker(*descriptors)
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def _mind_worker(answers: int, *descriptors: int) -> None:
    """Only a worker's own parent can learn how it ended, and so each has one."""
    end_with_parent()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if not (worker := os.fork()):
        _become_worker(answers, *descriptors)
    for descriptor in descriptors:
        os.close(descriptor)
    os.write(answers, NUMBER.pack(os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])))


def _become_worker(answers: int, connection: int, shared: int, log: int) -> None:
    try:
        os.setsid()
        # Only now, since the parent may signal its group at once.
        os.write(answers, NUMBER.pack(os.getpid()))
        os.close(answers)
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
