"""The runner's process: it answers its parent's calls on a Worker, one at a time."""

import ctypes
import faulthandler
import gc
import os
import resource
import signal
import sys
import traceback
from multiprocessing.connection import Connection
from typing import Any

from valfw.errors import ValfwError
from valfw.worker.clock import Clock

_PR_SET_PDEATHSIG = 1


def main(socket: int, shared: int) -> None:
    if sys.platform == "linux":  # a hung kernel must not outlive a parent that was killed
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # crashes are expected here
    faulthandler.enable(all_threads=False)
    os.set_inheritable(socket, False)
    connection, clock = Connection(socket), Clock(shared)
    clock.spare_compilers()

    from valfw.worker.worker import Worker

    settings, host = connection.recv(), None
    while not (host and host.broken):
        try:
            method, arguments = connection.recv()
        except EOFError:
            return
        result: Any
        try:
            if not host:
                host = Worker(settings, clock)
                gc.freeze()  # what the imports made is never garbage
            result = getattr(host, method)(*arguments)
        except ValfwError as error:
            result = error
        except Exception:
            result = RuntimeError(f"valfw itself failed:\n{traceback.format_exc()}")
        sys.stdout.flush()
        # Output goes to a file, so how far it has got tells the parent which part is this call's.
        connection.send((result, os.lseek(1, 0, os.SEEK_CUR), bool(host and host.broken)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
