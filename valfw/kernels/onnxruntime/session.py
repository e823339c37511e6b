"""Runs one ONNX node on the caller's own memory."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from onnx import helper

from valfw.tensors.dtypes import Array
from valfw.tensors.info import TensorInfo

# The domain of ONNX Runtime's own nodes, which are written as "com.microsoft.QuickGelu".
CONTRIB = "com.microsoft"


class Packed(NamedTuple):
    """A tensor of 4 bits: its bytes, and what they hold."""

    pairs: Array
    info: TensorInfo


# None stands for an optional input or output that is left out.
Tensor = Array | Packed | None
# An element type and a rank.
_Kind = tuple[int, int] | None


def element_type(tensor: Array | TensorInfo) -> int:
    return int(helper.np_dtype_to_tensor_dtype(tensor.dtype))


def with_packing(array: Array, name: str, packed: Mapping[str, TensorInfo]) -> Array | Packed:
    return Packed(array, packed[name]) if name in packed else array


def run(
    op: str, inputs: Sequence[Tensor], *outputs: Tensor, opset: int = 21, **attributes: Any
) -> None:
    """Dense tensors are bound where they lie, between their guard bands.

    ONNX Runtime has no strides, so the others go through a copy. `opset` is raised only where a
    node needs it, so that older runtimes still run the rest.
    """
    tensors = [*inputs, *outputs]
    present = {
        index: tensor if isinstance(tensor, Packed) else (tensor, tensor)
        for index, tensor in enumerate(tensors)
        if tensor is not None
    }
    kinds: list[_Kind] = [None] * len(tensors)
    for index, (_, described) in present.items():
        kinds[index] = element_type(described), described.ndim
    session = _session(op, opset, tuple(kinds), len(inputs), tuple(attributes.items()))

    binding = session.io_binding()
    dense = {index: np.require(array, requirements="C") for index, (array, _) in present.items()}
    for index, (_, described) in present.items():
        bind = binding.bind_input if index < len(inputs) else binding.bind_output
        address = dense[index].ctypes.data
        bind(str(index), "cpu", 0, element_type(described), described.shape, address)
    session.run_with_iobinding(binding)
    for index, (array, _) in present.items():
        if index >= len(inputs) and dense[index] is not array:
            array[...] = dense[index]


@lru_cache(maxsize=256)
def _session(
    op: str,
    opset: int,
    kinds: tuple[_Kind, ...],
    inputs: int,
    attributes: tuple[tuple[str, Any], ...],
) -> Any:
    domain, _, name = op.rpartition(".")
    names = [str(index) if kind else "" for index, kind in enumerate(kinds)]
    node = helper.make_node(name, names[:inputs], names[inputs:], domain=domain, **dict(attributes))
    # Nodes that are defined as functions of others may need the ranks.
    described = {
        name: helper.make_tensor_value_info(name, kind[0], [None] * kind[1])
        for name, kind in zip(names, kinds, strict=True)
        if kind
    }
    graph = helper.make_graph(
        [node],
        op,
        [described[name] for name in node.input if name],
        [described[name] for name in node.output if name],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid(CONTRIB, 1)]
    # onnx defaults to its newest IR version, which the runtime may not know yet.
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    options = onnxruntime.SessionOptions()
    # Each cached session would otherwise keep a thread pool and its largest scratch memory.
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 4  # errors arrive as exceptions
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
