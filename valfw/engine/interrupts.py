"""CI ends a job with SIGTERM, and a closed terminal with SIGHUP. Both should leave a report."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn


@contextmanager
def stopping_as_on_ctrl_c() -> Iterator[None]:
    """For the main thread. Handlers that someone else has set are left alone."""
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, _interrupt)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _interrupt(number: int, _: object) -> NoReturn:
    # Once: `timeout` sends it to the process and then to its group.
    signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt(signal.Signals(number).name)
