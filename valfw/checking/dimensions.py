"""What may be assumed of sizes, when all that is known is one example."""

from collections.abc import Collection, Iterator, Mapping

from valfw.model.patterns import Shape
from valfw.tensors.dtypes import Tensors


def guessed_patterns(shapes: Mapping[str, Shape], fixed: Collection[str]) -> dict[str, str]:
    """Equal sizes are one dimension. Those of the `fixed` tensors stay, and so does 1."""
    constants = {0, 1, *(n for name in fixed for n in shapes[name])}
    return {
        name: " ".join(str(n) if n in constants else f"_{n}" for n in shape)
        for name, shape in shapes.items()
    }


def keeping_valid(examples: Tensors, kept: Collection[str]) -> Iterator[str]:
    """Conditions under which the `kept` examples still mean what they did.

    An integer may be an index or a length along any axis, so no axis may shrink. One that ends a
    list of offsets must stay as it is.
    """
    yield from (f"{name}.shape == {list(examples[name].shape)}" for name in kept)
    integers = [examples[name] for name in kept if examples[name].dtype.kind in "iu"]
    totals = {int(n) for a in integers if a.size for n in (a.max(), a.sum(dtype=float))}
    for name, array in examples.items():
        if integers and name not in kept:
            yield f"{name}.ndim == {array.ndim}"
            for axis, n in enumerate(array.shape):
                yield f"{name}.shape[{axis}] {'==' if n in totals else '>='} {n}"
