"""Says what a check is doing, once one case has taken long."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 10.0


@contextmanager
def showing(what: str) -> Iterator[None]:
    start, done = time.monotonic(), threading.Event()

    def speak() -> None:
        while not done.wait(_QUIET_SECONDS):
            print(f"valfw: {what} ({time.monotonic() - start:.0f} s)", file=sys.stderr, flush=True)

    threading.Thread(target=speak, daemon=True).start()
    try:
        yield
    finally:
        done.set()
