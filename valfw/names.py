"""The vocabulary of suites and backends. It needs no NumPy, so collection does not either."""

from collections.abc import Iterable

from valfw.errors import suggest

NUMPY_NAMES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "u8": "uint8",
    "u16": "uint16",
    "u32": "uint32",
    "u64": "uint64",
    "bool": "bool",
}
DTYPES = tuple(NUMPY_NAMES)
FLOATS = ("f16", "bf16", "f32", "f64")
INTEGERS = ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64")
NUMBERS = (*FLOATS, *INTEGERS)
_ALIASES = {long: short for short, long in NUMPY_NAMES.items()} | {
    "half": "f16",
    "single": "f32",
    "double": "f64",
}

LAYOUTS = ("NCHW", "NHWC")
MEMORY_FORMS = ("contiguous", "padded", "stepped", "reversed", "transposed", "broadcast", "offset")
BUILTIN_BACKENDS = ("contract", "numpy", "numba", "opencl", "torch", "onnxruntime")

CHECKS = (
    "values",
    "shape",
    "dtype",
    "unwritten",
    "guard",
    "input",
    "repeat",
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
    if text in NUMPY_NAMES:
        return text
    if text in _ALIASES:
        return _ALIASES[text]
    raise ValueError(f"unknown dtype {value!r}{suggest(value, (*DTYPES, *_ALIASES))}")
