"""The vocabulary of suites and backends. It needs no NumPy, so collection does not either."""

from collections.abc import Collection, Iterable

from valfw.dtype_table import TABLE
from valfw.errors import suggest


def _dtypes(kind: str, bits: Collection[int] = range(65)) -> tuple[str, ...]:
    return tuple(name for name, facts in TABLE.items() if facts.kind == kind and facts.bits in bits)


DTYPES = tuple(TABLE)
# Those that kernels compute in. Operators take the smaller ones only where they say so.
FLOATS = _dtypes("float", (16, 32, 64))
INTEGERS = _dtypes("integer", (8, 16, 32, 64))
NUMBERS = (*FLOATS, *INTEGERS)
SMALL_FLOATS = _dtypes("float", (4, 8))
# Two to a byte.
PACKED = (*_dtypes("float", [4]), *_dtypes("integer", [4]))
QUANTISED = _dtypes("quantised")
# NumPy's and ml_dtypes' names, and those of torch that differ.
DTYPE_ALIASES = {facts.numpy: name for name, facts in TABLE.items() if name not in QUANTISED} | {
    "half": "f16",
    "single": "f32",
    "double": "f64",
    "float4_e2m1fn_x2": "f4e2m1",
    "quint8": "qu8",
    "qint8": "qi8",
    "qint32": "qi32",
}

LAYOUTS = ("NCHW", "NHWC")
# What `vary: memory` crosses. Its rows depend on this order, so a change here changes case ids.
CROSSED_FORMS = ("contiguous", "padded", "stepped", "reversed", "transposed", "broadcast", "offset")
MEMORY_FORMS = (*CROSSED_FORMS, "far")
BUILTIN_BACKENDS = ("contract", "numpy", "numba", "opencl", "torch", "onnxruntime")

CHECKS = (
    "values",
    "shape",
    "dtype",
    "unwritten",
    "guard",
    "input",
    "repeat",
    "stream",
    "verdict",
    "exception",
    "crash",
    "timeout",
)

# The operator `softmax.grad` gives the gradients of `softmax`.
GRADIENT_SUFFIX = ".grad"

# In place of a check, for a case that could not be judged. The kernel is not to blame.
ERROR = "error"

# What a column may say of one tensor, as in `x.shape`.
TENSOR_COLUMNS = ("shape", "dtype", "fill", "memory", "present")
# By convention, attributes of these names give the axes that an operator works along.
AXIS_ATTRIBUTES = ("axis", "axes", "dim")

# In `valfw.check`, the fill and the memory form of the tensor that the user gave.
EXAMPLE = "example"

# What `vary: fill` runs. Its rows depend on this order, so a change here changes case ids.
VARIED_FILLS = (
    "uniform",
    "special",
    "runs",
    "pairs",
    "magnitudes",
    "scales",
    "large_mean",
    "constant",
    "negative",
    "ties",
    "limits",
    "integers",
    "sparse",
)
FILLS = (*VARIED_FILLS, "normal", "positive", "zeros", "ones", "exhaustive")
# Fills that may be written `{name: [numbers]}`, and how many they take (None: one or more).
FILL_ARGUMENTS = {
    "uniform": 2,
    "normal": 2,
    "integers": 2,
    "bits": 1,
    "values": None,
    "choice": None,
    "special": None,
    "runs": None,
}


def choose(kind: str, value: object, choices: Iterable[str]) -> str:
    """The choice that `value` spells, in any letter case. Raises ValueError."""
    for choice in choices:
        if isinstance(value, str) and value.strip().lower() == choice.lower():
            return choice
    raise ValueError(f"unknown {kind} {value!r}{suggest(value, choices)}")


def dtype_name(value: object) -> str:
    """valfw's name for a dtype given by its own name or NumPy's. Raises ValueError."""
    text = str(value).strip().lower().removeprefix("torch.")
    if text in TABLE:
        return text
    if text in DTYPE_ALIASES:
        return DTYPE_ALIASES[text]
    raise ValueError(f"unknown dtype {value!r}{suggest(value, (*DTYPES, *DTYPE_ALIASES))}")
