"""What a careful kernel may lose in each step."""

from collections.abc import Collection
from typing import NamedTuple

from valfw.tensors.dtypes import BY_NAME, DType, Format, format_of, is_float

# ULPs of the working type, as (f32, f64). They are the OpenCL conformance suite's, but for f32
# log and tanh, where NumPy and ONNX Runtime are above them, and the f64 division, which a kernel
# may turn into a product with a reciprocal or an rsqrt.
_ULPS = {
    **dict.fromkeys(("add", "subtract", "multiply", "square"), (0.5, 0.5)),
    **dict.fromkeys(("divide", "reciprocal"), (2.5, 1.5)),
    **dict.fromkeys(("exp", "exp2", "expm1"), (3, 3)),
    **dict.fromkeys(("log", "log2", "log10", "log1p"), (4, 3)),
    **dict.fromkeys(("sin", "cos", "sinh", "cosh", "hypot"), (4, 4)),
    "tanh": (6, 5),
    "sqrt": (3, 0.5),
}
_OTHER = (16, 16)  # pow, erf, and every function not named above

_F32, _F64 = format_of(BY_NAME["f32"]), format_of(BY_NAME["f64"])
MATMUL_FORMATS = {
    "tf32": Format(2.0**-10, _F32.max, _F32.normal, 2.0**-136),
    "bf16": format_of(BY_NAME["bf16"]),
    "f16": format_of(BY_NAME["f16"]),
}


class Precision(NamedTuple):
    """The arithmetic of a kernel: its working type, and what it declares."""

    double: bool = False
    flush_to_zero: bool = False
    matmul_inputs: str | None = None
    # A tensor is f16, which a kernel may feed to a matrix unit without declaring anything.
    half: bool = False
    # No tensor holds floats, so a kernel keeps whole numbers in integers, where they are exact.
    integers: bool = False
    # Replaces the working type in steps that the reference itself takes in a coarser one.
    coarser: Format | None = None

    @classmethod
    def of(cls, dtypes: Collection[DType]) -> "Precision":
        """That of a kernel which declares nothing, for tensors of these dtypes."""
        widths = {dtype.itemsize for dtype in dtypes if is_float(dtype)}
        return cls(double=widths == {8}, half=BY_NAME["f16"] in dtypes, integers=not widths)

    @property
    def format(self) -> Format:
        return self.coarser or (_F64 if self.double else _F32)

    @property
    def tiny(self) -> float:
        """What a result may lose by underflow."""
        return self.format.normal if self.flush_to_zero else self.format.subnormal

    def within(self, dtype: DType) -> "Precision":
        """The arithmetic of a step whose result the reference holds in the float type `dtype`."""
        if dtype.itemsize >= (8 if self.double else 4):
            return self
        return self._replace(double=False, coarser=format_of(dtype))

    def ulps(self, function: str) -> float:
        """Twice the function's allowance, which also pays for a float64 reference's own error."""
        return 2 * _ULPS.get(function, _OTHER)[self.double]
