"""The scales and zero points that a generated suite tries, beside those that are made to fit."""

from collections.abc import Iterator

from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.names import QUANTISED

# The least and the greatest zero point. Wider dtypes are symmetric.
_ZERO_POINTS = {"qu8": (0, 255), "qi8": (-128, 127)}


def quant_columns(binding: Binding) -> Iterator[Row]:
    """For a row whose lead is quantised."""
    signature = binding.signature
    dtype = binding.dtype(signature.lead)
    low, high = _ZERO_POINTS.get(dtype, (0, 0))
    middle, unit = (low + high + 1) // 2, 1 if dtype in _ZERO_POINTS else 1 / 256
    # One for all is where kernels skip requantising, and a power of two gives exact ties.
    for scale, zero_point in ((1 / 32, middle), (0.0173, low), (0.043, high)):
        yield {"quant": {"scale": scale * unit, "zero_point": zero_point}}
    dtypes = binding.known_dtypes
    alike = [name for name in dtypes if dtypes[name] == dtype and name not in signature.weights]
    # A shortcut for equal parameters may compare only one of the two, or only some tensors.
    for name in alike if len(alike) > 1 else []:
        shared = {"scale": unit / 32, "zero_point": middle}
        yield {"quant": shared, f"{name}.quant": shared | {"scale": 0.0173 * unit}}
        if low < high:
            yield {"quant": shared, f"{name}.quant": shared | {"zero_point": middle - 21}}
    for name in signature.outputs[:1]:
        if dtypes.get(name) in QUANTISED:
            # Multipliers far above 1 and far below it.
            for scale in (0.0011, 1 / 16, 0.37):
                yield {f"{name}.quant": {"scale": scale * unit, "zero_point": middle}}
    for name in sorted(signature.weights & set(binding.inputs)):
        yield {f"{name}.dtype": "qi8", f"{name}.quant": {"axis": _output_channels(binding, name)}}


def _output_channels(binding: Binding, weight: str) -> int:
    """The axis of a weight that its bias runs along."""
    specs = binding.signature.specs
    bias = next(spec.shape for spec in specs.values() if spec.factors[1:] == (weight,))
    pattern = specs[weight].shape
    if not bias or not pattern:
        return 0
    return next((i for i, term in enumerate(pattern.terms) if term.names & bias.names), 0)
