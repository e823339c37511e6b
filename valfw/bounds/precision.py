"""What a careful kernel may lose in each step."""

from collections.abc import Collection
from typing import NamedTuple

from valfw.model.declared import Declared
from valfw.tensors.dtypes import BY_NAME, DType, Format, format_of, is_float, width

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
# A fast kernel computes these as exp2(x * log2(e)), and so errs in proportion to x.
EXPONENTIALS = frozenset(["exp", "expm1", "sinh", "cosh", "power", "float_power"])
# And these by a formula that cancels, as in 1 - 2/(exp(2x) + 1), or by a unit that is specified so.
_CANCELLING = frozenset(["tanh", "erf", "expm1", "log", "log2", "log10", "log1p", "sin", "cos"])
_NEAR_ZERO_ULPS = 4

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
    # Functions are the quick approximations that GPUs have.
    fast: bool = False
    # A 16-bit dtype that any intermediate value may be rounded to.
    narrow: DType | None = None
    # The tensors' 16-bit dtype, for the steps that the reference marks with `maybe_rounded`.
    sixteen: DType | None = None
    # Sums are kept in this, in place of the working type: "f16", "bf16" or so many fraction bits.
    accumulator: str | int | None = None
    # Quantised results are rounded twice: by a fixed-point multiplier, and by a shift.
    fixed_point: bool = False
    # It runs on hardware whose adders round to nearest, though matrix units may truncate.
    nearest: bool = False
    # A sum that meets both infinities may give anything.
    opposed_infinities: bool = False
    # Replaces the working type in steps that the reference itself takes in a coarser one.
    coarser: Format | None = None

    @classmethod
    def of(cls, dtypes: Collection[DType], declared: Declared = Declared()) -> "Precision":  # noqa: B008
        """That of a kernel whose tensors have these dtypes."""
        widths = {width(dtype) for dtype in dtypes if is_float(dtype)}
        fast = declared.precision == "fast"
        sixteen = [BY_NAME[name] for name in ("bf16", "f16") if BY_NAME[name] in dtypes]
        return cls(
            double=widths == {64},
            flush_to_zero=declared.flush_to_zero or fast,
            matmul_inputs=declared.matmul_inputs,
            half=BY_NAME["f16"] in dtypes,
            integers=not widths,
            fast=fast,
            narrow=sixteen[0] if fast and sixteen else None,
            sixteen=sixteen[0] if sixteen else None,
            accumulator=declared.accumulator,
            fixed_point=declared.requantize == "fixed_point",
        )

    @property
    def dtype(self) -> DType:
        """The working type."""
        return BY_NAME["f64" if self.double else "f32"]

    @property
    def format(self) -> Format:
        return self.coarser or (_F64 if self.double else _F32)

    @property
    def sum_format(self) -> Format:
        if isinstance(self.accumulator, int):
            return self.format._replace(eps=max(self.format.eps, 2.0**-self.accumulator))
        return MATMUL_FORMATS[self.accumulator] if self.accumulator else self.format

    @property
    def tiny(self) -> float:
        """What a result may lose by underflow."""
        return self.format.normal if self.flush_to_zero else self.format.subnormal

    def within(self, dtype: DType) -> "Precision":
        """The arithmetic of a step whose result the reference holds in the float type `dtype`."""
        if not is_float(dtype) or width(dtype) >= width(self.dtype):
            return self
        return self._replace(double=False, coarser=format_of(dtype))

    def ulps(self, function: str) -> float:
        """Twice the function's allowance, which also pays for a float64 reference's own error."""
        return 2 * _ULPS.get(function, _OTHER)[self.double]

    def absolute_error(self, function: str) -> float:
        """What a fast function may be off by where its result is near zero."""
        return _NEAR_ZERO_ULPS * self.format.eps if self.fast and function in _CANCELLING else 0.0
