"""Times a kernel where it runs, by the target's own clock."""

from valfw.backends.remote.protocol import Batch
from valfw.model.case import Cache
from valfw.timing.stopwatch import Call, Lap, Stopwatch

# What the runner reads before a cold call: more than the caches of a board or a phone hold.
_SWEPT_BYTES = 64 << 20


class RemoteStopwatch(Stopwatch):
    """A whole batch is one request, so the link's delay plays no part."""

    name = "the target's clock"

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self.batches = cache == "warm"
        # While it runs, the backend asks for this batch in place of a call, and notes its time.
        self.batch: Batch | None = None
        self.nanoseconds = 0

    def time(self, call: Call, count: int = 1) -> Lap:
        self.batch = Batch(count, _SWEPT_BYTES if self.cache == "cold" else 0)
        try:
            call()
        finally:
            self.batch = None
        return Lap(self.nanoseconds / count / 1e9, None)
