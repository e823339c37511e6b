"""Times calls by CUDA events, under the conditions of `triton.testing.do_bench`."""

from statistics import median
from typing import Any

from valfw.model.case import Cache
from valfw.timing.stopwatch import Call, Lap, Stopwatch

# Several times the L2 cache of any GPU so far.
FLUSHED_BYTES = 256 << 20
# About 0.1 ms and 6 ms.
_FIRST_DELAY_CYCLES, _MOST_DELAY_CYCLES = 200_000, 12_800_000
_MOST_QUEUED = 64


class CudaStopwatch(Stopwatch):
    """One pair of events around each call, on the current stream.

    Python takes longer to launch a small kernel than the GPU takes to run it. So the GPU is first
    kept busy, until both events and the kernel between them are waiting in its queue.

    Short calls are queued many at once, as `do_bench` does: with work waiting behind them, events
    lie half a microsecond farther apart.
    """

    name = "CUDA events"
    batches = True

    def __init__(self, device: Any, cache: Cache = "cold") -> None:
        import torch

        super().__init__(cache)
        self._cuda: Any = torch.cuda
        self._device, self._delay = device, _FIRST_DELAY_CYCLES
        words = FLUSHED_BYTES // 4 if cache == "cold" else 0
        self._ballast = torch.empty(words, dtype=torch.int32, device=device)

    def time(self, call: Call, count: int = 1) -> Lap:
        cuda, pairs = self._cuda, []
        with cuda.device(self._device):
            stream = cuda.current_stream()
            for _ in range(min(count, _MOST_QUEUED)):
                result = None  # so that the next call can have its memory
                start, end = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
                cuda._sleep(self._delay)
                if self.cache == "cold":
                    self._ballast.zero_()
                start.record(stream)
                result = call()
                end.record(stream)
                pairs.append((start, end))
                self._adapt(overtaken := start.query())
                if overtaken:
                    break
            cuda.synchronize()
        return Lap(median(start.elapsed_time(end) for start, end in pairs) / 1e3, result)

    def _adapt(self, overtaken: bool) -> None:
        """If the GPU passed the first event early, that one time includes some of the launch.

        The delay then grows fast and shrinks slowly, which keeps such times too rare to move a
        median. A call that itself waits for the GPU is always overtaken, and so there is a limit.
        """
        delay = 4 * self._delay if overtaken else int(0.99 * self._delay)
        self._delay = min(max(delay, _FIRST_DELAY_CYCLES), _MOST_DELAY_CYCLES)
