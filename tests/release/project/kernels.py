"""The project's kernels: on the host, and on a device that keeps its memory in bytearrays."""

from pathlib import Path

import numpy as np

import valfw

backend = valfw.Backend("mine")


def wide(x):
    return x.astype(np.float64)


@backend.kernel("rms_norm", dtypes={"x": ["bf16", "f32"], "weight": ["f32"]}, inplace=True)
def rms_norm(x, weight, out, *, epsilon):
    x = wide(x)
    out[...] = x / np.sqrt(np.mean(x * x, -1, keepdims=True) + epsilon) * weight


@backend.kernel("peak", dtypes=["f32"])
def peak(x, value, index, positive, *, axis):
    value[...], index[...] = x.max(axis), x.argmax(axis)
    positive[...] = value > 0


# These two round through f16, so they pass only under their operators' own bounds.
@backend.function("fast_sin", dtypes=["f32"])
def fast_sin(x):
    return np.sin(x).astype(np.float16).astype(x.dtype)


@backend.function("fast_sincos", dtypes=["f32"])
def fast_sincos(x):
    return fast_sin(x), np.cos(x).astype(np.float16).astype(x.dtype)


@backend.function("any_argmax", dtypes=[np.float32, np.int32])
def last_argmax(x, *, axis):
    """The reference takes the first maximum, so this passes only by the operator's check."""
    return x.shape[axis] - 1 - np.flip(x, axis).argmax(axis)


@backend.function("take", dtypes={"x": ["f32"], "index": ["i32"]}, memory={"index": ["contiguous"]})
def take(x, index):
    return x[index]


@backend.kernel("pool", dtypes=["f16", "f32"], deterministic=False)
def pool(x, out, *, axes, crop, reduction, limit, through, keepdims, times, label):
    assert [type(a) for a in (axes, crop, keepdims, times, label)] == [tuple, tuple, bool, int, str]
    assert isinstance(through, np.dtype)
    x = x[crop[0] : len(x) - crop[1]].astype(through)
    x = x if limit is None else np.minimum(x, limit)
    out[...] = times * getattr(x, reduction)(axes, keepdims=keepdims)


@backend.function("softmax", dtypes=["f16", "f32"], validate="raises")
def softmax(x, *, axis):
    if not -x.ndim <= axis < x.ndim:
        raise ValueError("x has no such axis")
    powers = np.exp(wide(x) - x.max(axis, keepdims=True, initial=-np.inf))
    return (powers / powers.sum(axis, keepdims=True)).astype(x.dtype)


def validate_shuffle(x, out, *, groups, layout):
    channels = x.shape[-1 if layout == "NHWC" else -3]
    if not 1 < groups < channels or channels % groups or out.shape != x.shape:
        raise ValueError("groups must divide C, and out have the shape of x")


@backend.kernel(
    "channel_shuffle",
    dtypes=["u8", "i8", "f16", "bf16"],
    layouts=["NHWC"],
    validate=validate_shuffle,
    infer=lambda x, *, groups, layout: valfw.TensorInfo(x.shape, x.dtype),
)
def channel_shuffle(x, out, *, groups, layout):
    assert layout == "NHWC"
    out[...] = x[..., np.arange(x.shape[-1]).reshape(groups, -1).T.ravel()]


class PowBuilder:
    primitive = None

    def build(self, tensors, inputs, outputs, params):
        if self.primitive is not None:
            return "OPERATION_FORBIDDEN"
        given = [tensors[i] for i in params]
        if (len(inputs), len(outputs)) != (2, 1):
            return "INVALID_PARAMETER"
        if any(t.dtype != np.float32 or t.shape != (1,) or t.buffer is None for t in given):
            return "INVALID_PARAMETER"
        self.primitive = {"scale": 1.0, "shift": 0.0} | {t.role: t.buffer[0] for t in given}
        return "SUCCESS"


@backend.function(
    "pow", dtypes=["f32"], builder=PowBuilder, infer=lambda x, y, **_: (x.shape, x.dtype)
)
def power(x, y, *, scale, shift):
    return ((scale * wide(x) + shift) ** wide(y)).astype(x.dtype)


@backend.kernel("tanh", dtypes=["f32"], memory=["contiguous"])
class Tanh:
    """It works on whole vectors of 8, so it needs the padding that it asks for."""

    def __init__(self, x, out):
        assert x.resizable
        assert x.valid_region == x.shape
        self.extra = -x.shape[-1] % 8 if x.ndim and x.size else 0
        x.request_padding(self.extra)
        out.request_padding(self.extra)

    def __call__(self, x, out):
        whole = (*x.shape[:-1], x.shape[-1] + self.extra) if x.ndim else ()
        x, out = (np.lib.stride_tricks.as_strided(t, whole, t.strides) for t in (x, out))
        np.tanh(x, out=out)


# The next three pass only by what they declare.
@backend.function("sigmoid", dtypes=["f32"], tolerance={"f32": {"rel": 1e-3}})
def sigmoid(x):
    return (1.0005 / (1 + np.exp(-wide(x)))).astype(x.dtype)


@backend.function("sqrt", dtypes=["f32"], flush_to_zero=True)
def sqrt(x):
    return np.sqrt(np.where(np.abs(x) < np.finfo(x.dtype).tiny, x * 0, x))


@backend.function("matmul", dtypes=["f32"], matmul_inputs="f16")
def matmul(a, b):
    return (wide(a.astype(np.float16)) @ wide(b.astype(np.float16))).astype(a.dtype)


@backend.function("log", dtypes=["f64"])
def rough_log(x):
    """Right to about single precision, which needs an explicit tolerance."""
    return wide(np.log(x).astype(np.float32))


@backend.kernel("exp", dtypes=["f16", "f32", "f64"])
def flawed_exp(x, out):
    """Its flaws are in known.yaml."""
    if x.ndim > 4:
        raise valfw.Unsupported("ranks above 4")
    if x.size == 0:
        raise RuntimeError("an empty launch")
    out[...] = np.exp(wide(x))
    if x.dtype == np.float16 and not x.flags.c_contiguous:
        out[...] = -1


class Device(valfw.Backend):
    memory_forms = ("contiguous", "offset", "padded", "stepped")

    def start(self):
        return "bytearrays"

    def upload(self, data):
        return bytearray(data.tobytes())

    def download(self, buffer):
        return bytes(buffer)

    def overwrite(self, buffer, data):
        buffer[:] = data.tobytes()
        return buffer

    def synchronize(self):
        pass

    def wrap(self, view):
        assert isinstance(view, valfw.View)
        assert view.element_offset * view.dtype.itemsize == view.offset
        assert tuple(s * view.dtype.itemsize for s in view.element_strides) == view.strides
        return np.ndarray(view.shape, view.dtype, view.buffer, view.offset, view.strides)

    def to_numpy(self, result):
        return result["array"]


device = Device("device", known=Path(__file__).with_name("device_known.yaml"))


@device.kernel("add", dtypes=["f32", "i32"], inplace=True)
def add(a, b, out):
    np.add(a, b, out=out)


@device.function("mul", dtypes=["f32", "i8"])
def mul(a, b):
    """Its flaw is in device_known.yaml."""
    return {"array": a.astype(np.int16) * b if a.dtype == np.int8 else a * b}
