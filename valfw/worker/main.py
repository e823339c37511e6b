"""The worker's process: it answers its parent's calls, one at a time."""

import ctypes
import faulthandler
import gc
import os
import pickle
import resource
import signal
import sys
import traceback
from contextlib import suppress
from socket import socket
from typing import Any

from valfw.errors import BadRow, UsageError, ValfwError, raised
from valfw.settings import Settings
from valfw.worker.channel import Channel, packed
from valfw.worker.clock import Clock

_PR_SET_PDEATHSIG = 1


def end_with_parent() -> None:
    """A hung kernel must not outlive a parent that was killed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def main(descriptor: int, shared: int) -> None:
    end_with_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # crashes are expected here
    faulthandler.enable(all_threads=False)
    # The parent interrupts before it kills, even in a background job, which ignores SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    faulthandler.register(signal.SIGINT, all_threads=False, chain=True)
    os.set_inheritable(descriptor, False)
    clock = Clock(shared)
    clock.spare_compilers()
    with suppress(EOFError, BrokenPipeError, ConnectionResetError, KeyboardInterrupt):
        _serve(Channel(socket(fileno=descriptor)), clock)


def _worker(settings: Settings, clock: Clock) -> Any:
    if settings.make_worker:
        return settings.make_worker(clock)
    from valfw.worker.worker import Worker

    return Worker(settings, clock)


def _serve(channel: Channel, clock: Clock) -> None:
    # A descriptor of its own, since a kernel may redirect or close the usual ones.
    log, process = os.dup(1), os.getpid()
    settings, worker = channel.receive_pickled(), None
    while not (worker and worker.broken):
        request, method, arguments = channel.receive()
        result: Any
        try:
            first = worker is None
            worker = worker or _worker(pickle.loads(settings), clock)
            result = getattr(worker, method)(*arguments)
            if first:  # it has imported the backends, and what imports make is never garbage
                gc.freeze()
        except ValfwError as error:
            result = error
        except SystemExit as error:
            result = BadRow(f"the reference failed: {raised(error)}")
        except Exception:
            result = UsageError(f"valfw itself failed:\n{traceback.format_exc()}")
        if os.getpid() != process:  # a fork, of a reference or an import
            os._exit(0)
        clock.stop()
        # Output goes to a file, so how far it has got tells the parent which part is this call's.
        printed = os.lseek(log, 0, os.SEEK_CUR)
        broken, left_thread = (worker.broken, worker.left_thread) if worker else (False, False)
        channel.send(packed((request, result, printed, broken, left_thread)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
