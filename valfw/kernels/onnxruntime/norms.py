"""Softmax and the norms."""

import numpy as np

from valfw.kernels.onnxruntime.adapter import FLOATS, UP_TO_F32, backend
from valfw.kernels.onnxruntime.session import CONTRIB, run
from valfw.tensors.dtypes import Array


def _or_else(parameter: Array | None, neutral: float, x: Array, axis: int) -> Array:
    """The nodes require their weights and biases."""
    return np.full(x.shape[axis], neutral, x.dtype) if parameter is None else parameter


@backend.kernel("softmax", dtypes=FLOATS)
def softmax(x: Array, out: Array, *, axis: int) -> None:
    run("Softmax", [x], out, axis=axis)


@backend.kernel("log_softmax", dtypes=FLOATS)
def log_softmax(x: Array, out: Array, *, axis: int) -> None:
    run("LogSoftmax", [x], out, axis=axis)


@backend.kernel("layer_norm")
def layer_norm(x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float) -> None:
    run("LayerNormalization", [x, weight, bias], out, epsilon=float(epsilon))


@backend.kernel("rms_norm", dtypes=FLOATS, where="weight_offset == 0")
def rms_norm(
    x: Array, weight: Array | None, out: Array, *, epsilon: float, weight_offset: float
) -> None:
    run("RMSNormalization", [x, _or_else(weight, 1, x, -1)], out, opset=23, epsilon=float(epsilon))


@backend.kernel(
    "add_rms_norm", dtypes=["f16", "bf16", "f32"], where=["weight_offset == 0", "x.ndim in [2, 3]"]
)
def add_rms_norm(
    x: Array, residual: Array, weight: Array | None, *, epsilon: float, weight_offset: float
) -> None:
    # The node does not work in place. Its second and third outputs are statistics.
    inputs = [x.copy(), residual.copy(), _or_else(weight, 1, x, -1)]
    op = f"{CONTRIB}.SkipSimplifiedLayerNormalization"
    run(op, inputs, x, None, None, residual, epsilon=float(epsilon))


@backend.kernel("group_norm", dtypes=UP_TO_F32, layouts=["NCHW"])
def group_norm(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    out: Array,
    *,
    groups: int,
    epsilon: float,
    layout: str,
) -> None:
    inputs = [x, _or_else(weight, 1, x, 1), _or_else(bias, 0, x, 1)]
    run("GroupNormalization", inputs, out, num_groups=groups, epsilon=float(epsilon))


@backend.kernel("batch_norm", dtypes=FLOATS, layouts=["NCHW"])
def batch_norm(
    x: Array,
    mean: Array | None,
    variance: Array | None,
    weight: Array | None,
    bias: Array | None,
    out: Array,
    *,
    epsilon: float,
    layout: str,
) -> None:
    parameters = [_or_else(weight, 1, x, 1), _or_else(bias, 0, x, 1)]
    statistics = [_or_else(mean, 0, x, 1), _or_else(variance, 1, x, 1)]
    training = mean is None
    # In training the node has two more outputs: the running statistics.
    running = [np.empty_like(statistic) for statistic in statistics] if training else []
    inputs = [x, *parameters, *statistics]
    run(
        "BatchNormalization",
        inputs,
        out,
        *running,
        epsilon=float(epsilon),
        training_mode=int(training),
    )
