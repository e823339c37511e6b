"""The ways in which a framework launches a kernel on CUDA, and a test seldom does.

Each takes the call and the buffers of its tensors, which already hold their data, and gives what
the call returned.
"""

import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from valfw.tensors.torch_tensors import tensors_in

Call = Callable[[], Any]

# About 2 ms, which is longer than Python takes to launch a kernel.
_PENDING_CYCLES = 4_000_000
_POOLED_STREAMS = 32
_BURST_SECONDS = 0.25


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """Always the same one, since torch keeps free memory apart for each stream."""
    return torch.cuda.Stream(device, priority=-1)


@cache
def _other_streams(device: torch.device) -> list[torch.cuda.Stream]:
    """torch deals out the streams of a small pool, so a kernel's own is one of these."""
    return [torch.cuda.Stream(device) for _ in range(_POOLED_STREAMS)]


def _copy(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)


def _withheld(buffers: Sequence[Tensor]) -> list[Tensor]:
    """Their data. They are left with zeros, which even as indices do no harm."""
    data = [buffer.clone() for buffer in buffers]
    for buffer in buffers:
        buffer.zero_()
    torch.cuda.synchronize()
    return data


def on_side_stream(call: Call, buffers: Sequence[Tensor]) -> Any:
    """The data arrive late on the current stream, and the results are taken there at once.

    Other streams are later still, so that work which is left on one of them is not done in time.
    """
    data, device = _withheld(buffers), buffers[0].device
    for stream in _other_streams(device):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(2 * _PENDING_CYCLES)
    with torch.cuda.stream(_side_stream(device)):
        torch.cuda._sleep(_PENDING_CYCLES)
        _copy(buffers, data)
        result = call()
        taken = tree_map_only(Tensor, Tensor.clone, result)
        _copy(data[::-1], buffers[::-1])  # the outputs first
    torch.cuda.synchronize()
    _copy(buffers, data)
    return taken


def from_graph(call: Call, buffers: Sequence[Tensor]) -> Any:
    """It is captured while the tensors hold zeros, and replayed on their data."""
    data, graph = _withheld(buffers), torch.cuda.CUDAGraph()
    try:
        # The outer context puts the stream back when a capture fails.
        with torch.cuda.stream(torch.cuda.current_stream()), torch.cuda.graph(graph):
            result = call()
    except RuntimeError as error:
        # Ending a capture that has failed fails too, and would hide the kernel's own line.
        raise (error.__context__ or error) from None
    torch.cuda.synchronize()
    _copy(buffers, data)
    graph.replay()
    torch.cuda.synchronize()
    return tree_map_only(Tensor, Tensor.clone, result)


def until_different(call: Call, buffers: Sequence[Tensor]) -> Any:
    """A burst of calls, compared where they lie. It ends with the first that differs."""

    def state(result: Any) -> list[Tensor]:
        returned = tensors_in(result)
        return [*buffers, *(t.detach().contiguous().view(-1).view(torch.uint8) for t in returned)]

    data, deadline = [buffer.clone() for buffer in buffers], time.monotonic() + _BURST_SECONDS
    result = call()
    first = [tensor.clone() for tensor in state(result)]
    while time.monotonic() < deadline:
        _copy(buffers, data)
        result = call()
        if not all(map(torch.equal, state(result), first)):
            break
    return result
