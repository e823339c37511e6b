"""Runs one ONNX node on the caller's own memory."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from onnx import helper

from valfw.tensors import packing
from valfw.tensors.dtypes import Array
from valfw.tensors.info import TensorInfo

# The domain of ONNX Runtime's own nodes, which are written as "com.microsoft.QuickGelu".
CONTRIB = "com.microsoft"
# For other nodes the graph has no shapes, so that one session serves them all.
_NEED_SHAPES = {f"{CONTRIB}.MatMulNBits"}


class Packed(NamedTuple):
    """A tensor of 4 bits: its bytes, and what they hold."""

    pairs: Array
    info: TensorInfo

    @property
    def has_spare_halves(self) -> bool:
        """valfw starts each row on a byte, while ONNX packs across rows."""
        return self.info.ndim > 1 and self.info.shape[-1] % 2 == 1


# None stands for an optional input or output that is left out.
Tensor = Array | Packed | None
# What a graph says of a tensor: its element type, and perhaps its shape.
_Value = tuple[int, tuple[int, ...] | None] | None


def element_type(tensor: Array | TensorInfo) -> int:
    return int(helper.np_dtype_to_tensor_dtype(tensor.dtype))


def with_packing(array: Array, name: str, packed: Mapping[str, TensorInfo]) -> Array | Packed:
    return Packed(array, packed[name]) if name in packed else array


def reshaped(tensor: Array | Packed, shape: tuple[int, ...]) -> Array | Packed:
    if not isinstance(tensor, Packed):
        return tensor.reshape(shape)
    values = packing.unpacked_to(tensor.pairs, tensor.info.shape, tensor.info.dtype)
    return Packed(packing.packed(values.reshape(shape)), TensorInfo(shape, tensor.info.dtype))


def _described(tensor: Array | Packed) -> Array | TensorInfo:
    return tensor.info if isinstance(tensor, Packed) else tensor


def _value(op: str, tensor: Tensor) -> _Value:
    if tensor is None:
        return None
    described = _described(tensor)
    return element_type(described), described.shape if op in _NEED_SHAPES else None


def _dense(tensor: Array | Packed) -> Array:
    if not isinstance(tensor, Packed):
        return np.require(tensor, requirements="C")
    if not tensor.has_spare_halves:
        return _dense(tensor.pairs)
    return packing.packed(
        packing.unpacked_to(tensor.pairs, tensor.info.shape, tensor.info.dtype).ravel()
    )


def _store(dense: Array, tensor: Array | Packed) -> None:
    if isinstance(tensor, Packed) and tensor.has_spare_halves:
        values = packing.unpacked_to(dense, (tensor.info.size,), tensor.info.dtype)
        dense = packing.packed(values.reshape(tensor.info.shape))
    target = tensor.pairs if isinstance(tensor, Packed) else tensor
    if dense is not target:
        target[...] = dense


def run(
    op: str, inputs: Sequence[Tensor], *outputs: Tensor, opset: int = 21, **attributes: Any
) -> None:
    """Dense tensors are bound where they lie, between their guard bands.

    ONNX Runtime has no strides, so the others go through a copy. `opset` is raised only where a
    node needs it, so that older runtimes still run the rest.
    """
    tensors = [*inputs, *outputs]
    values = tuple(_value(op, tensor) for tensor in tensors)
    session = _session(op, opset, values, len(inputs), tuple(attributes.items()))
    binding = session.io_binding()
    bound = [(i, tensor, _dense(tensor)) for i, tensor in enumerate(tensors) if tensor is not None]
    for index, tensor, dense in bound:
        bind = binding.bind_input if index < len(inputs) else binding.bind_output
        described = _described(tensor)
        bind(str(index), "cpu", 0, element_type(described), described.shape, dense.ctypes.data)
    session.run_with_iobinding(binding)
    for index, tensor, dense in bound:
        if index >= len(inputs):
            _store(dense, tensor)


@lru_cache(maxsize=256)
def _session(
    op: str,
    opset: int,
    values: tuple[_Value, ...],
    inputs: int,
    attributes: tuple[tuple[str, Any], ...],
) -> Any:
    domain, _, name = op.rpartition(".")
    names = [str(index) if value else "" for index, value in enumerate(values)]
    node = helper.make_node(name, names[:inputs], names[inputs:], domain=domain, **dict(attributes))
    described = {
        name: helper.make_tensor_value_info(name, *value)
        for name, value in zip(names, values, strict=True)
        if value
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
