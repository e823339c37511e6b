"""Keeps xdist's controller from interrupting a worker for each of a case's six messages.

Under Linux's batch policy a thread has its usual share of a core, but waits for its turn when it
is woken. With every core busy, that saves a tenth of a run of small cases.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def batch_policy() -> Iterator[None]:
    """For every thread of this process. Enter it once the workers exist, or they inherit it."""
    if sys.platform != "linux" or os.sched_getscheduler(0) != os.SCHED_OTHER:
        yield
        return
    _set_for_each_thread(os.SCHED_BATCH)
    try:
        yield
    finally:
        _set_for_each_thread(os.SCHED_OTHER)


def _set_for_each_thread(policy: int) -> None:
    with suppress(OSError):  # a sandbox may forbid it
        for thread in os.listdir("/proc/self/task"):
            with suppress(ProcessLookupError):
                os.sched_setscheduler(int(thread), policy, os.sched_param(0))
