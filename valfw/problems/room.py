"""How large a problem is, found without drawing its gigabytes."""

from contextlib import suppress
from types import ModuleType

import torch
from torch import Tensor

from valfw.errors import BadRow
from valfw.limits import MAX_TENSOR_BYTES
from valfw.tensors.regions import gibibytes, host_room
from valfw.tensors.torch_tensors import tensors_in

# With more elements in its inputs and results, a problem gets fewer sets of values and fewer calls.
LARGE_ELEMENTS = 1 << 24
# What a large problem keeps on the host, with the copies that are under way.
_SETS = 11
# The float64 tensors that replaying the reference needs at once, which lie on the GPU if it can.
_REPLAYED = 20
_ADVICE = "make it smaller with --set"


def require_room(module: ModuleType, device: str) -> None:
    """Raises BadRow."""
    inputs, results = list[Tensor](), list[Tensor]()
    with suppress(Exception), torch.device("meta"):  # not all code runs without values
        inputs = tensors_in(arguments := module.get_inputs())
        results = tensors_in(module.Model(*module.get_init_inputs())(*arguments))
    for role, tensors in (("an input", inputs), ("a result", results)):
        for tensor in tensors:
            if tensor.nbytes > MAX_TENSOR_BYTES:
                shape = "x".join(map(str, tensor.shape))
                limit = f"the limit of {MAX_TENSOR_BYTES:,} bytes"
                raise BadRow(f"{role} of {shape} is past {limit}; {_ADVICE}")
    wide_results = 8 * elements_of(results)
    needed = _SETS * (sum(tensor.nbytes for tensor in inputs) + wide_results)
    if not device.startswith("cuda"):
        needed += _REPLAYED * wide_results
    if needed > (room := host_room(dense=True)):
        shortage = f"about {gibibytes(needed)} of memory, and {gibibytes(room)} are free"
        raise BadRow(f"judging it needs {shortage}; {_ADVICE}")


def elements_of(values: object) -> int:
    return sum(tensor.numel() for tensor in tensors_in(values))
