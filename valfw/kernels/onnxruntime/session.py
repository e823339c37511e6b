"""Runs one ONNX node on the caller's own memory."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper

from valfw.tensors.dtypes import Array

OPSET = helper.make_opsetid("", 21)


def element_type(array: Array) -> int:
    return int(helper.np_dtype_to_tensor_dtype(array.dtype))


def run(op: str, inputs: Sequence[Array], out: Array, **attributes: Any) -> None:
    """Dense tensors are bound where they lie, between their guard bands.

    ONNX Runtime has no strides, so the others go through a copy.
    """
    dense = [np.require(array, requirements="C") for array in (*inputs, out)]
    session = _session(op, tuple(map(element_type, dense)), tuple(attributes.items()))
    binding = session.io_binding()
    for index, array in enumerate(dense):
        bind = binding.bind_input if index < len(inputs) else binding.bind_output
        bind(str(index), "cpu", 0, element_type(array), array.shape, array.ctypes.data)
    session.run_with_iobinding(binding)
    if dense[-1] is not out:
        out[...] = dense[-1]


@lru_cache(maxsize=256)
def _session(op: str, types: tuple[int, ...], attributes: tuple[tuple[str, Any], ...]) -> Any:
    names = [str(index) for index in range(len(types))]
    tensors = [helper.make_tensor_value_info(str(i), kind, None) for i, kind in enumerate(types)]
    node = helper.make_node(op, names[:-1], names[-1:], **dict(attributes))
    graph = helper.make_graph([node], op, tensors[:-1], tensors[-1:])
    # onnx defaults to its newest IR version, which the runtime may not know yet.
    model = helper.make_model(graph, opset_imports=[OPSET], ir_version=10)
    options = onnxruntime.SessionOptions()
    # Each cached session would otherwise keep a thread pool and its largest scratch memory.
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 4  # errors arrive as exceptions
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
