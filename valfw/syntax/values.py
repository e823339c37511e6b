"""One spelling for the values of columns whose meaning needs no operator."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from valfw import names
from valfw.syntax.scalars import integer, number, show


class Layout(str):
    """NCHW or NHWC in any letter case. An attribute named `layout` gets it as `written`."""

    written: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and self.upper() == other.upper()

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def canonical(column: str, value: Any) -> Any:
    """`value` as valfw spells it. Other columns' values pass through. Raises ValueError."""
    read = _READERS.get(kind_of(column))
    if read is None:
        return value
    if value is None and read not in (_axes, _note, _layout):
        raise ValueError(f"{column} has no value")
    return read(value)


def kind_of(column: str) -> str:
    """What a column holds: "shape" for both `shape` and `a.shape`."""
    suffix = column.rpartition(".")[2]
    return suffix if suffix in names.TENSOR_COLUMNS else column


def holds_lists(column: str) -> bool:
    return kind_of(column) in ("shape", "axes")


def _list(kind: str, value: Any) -> list[int]:
    if not isinstance(value, list):
        hint = f"; write [{value}]" if type(value) is int else ", such as [2, 3]"
        raise ValueError(f"{kind} takes a list of integers, got {show(value)}{hint}")
    try:
        return [item if type(item) is int else integer(item) for item in value]
    except ValueError as error:
        raise ValueError(f"{kind} {show(value)}: {error}") from None


def _shape(value: Any) -> list[int]:
    shape = _list("shape", value)
    if shape and min(shape) < 0:
        raise ValueError(f"shape {show(value)} has a negative size")
    return shape


def _axes(value: Any) -> list[int] | None:
    # Null is how an operator with optional axes is told "all of them".
    return None if value is None else _list("axes", value)


def _fill(value: Any) -> str | dict[str, list[int | float]]:
    if isinstance(value, str):
        text = value.strip().lower()
        if text in names.FILL_ARGUMENTS and text not in names.FILLS:
            raise ValueError(f"fill {text!r} needs numbers, as in {{{text}: [1, 2]}}")
        return names.choose("fill", value, names.FILLS)
    if not isinstance(value, dict) or len(value) != 1:
        raise ValueError(
            f"a fill is a name or one mapping such as {{uniform: [-2, 3]}}, got {show(value)}"
        )
    ((key, given),) = value.items()
    if key in names.FILLS and key not in names.FILL_ARGUMENTS:
        raise ValueError(f"fill {key!r} takes no numbers; write its name alone")
    name = names.choose("fill", key, names.FILL_ARGUMENTS)
    try:
        return {name: _fill_numbers(name, given)}
    except ValueError as error:
        raise ValueError(f"fill {name!r}: {error}") from None


def _fill_numbers(name: str, given: Any) -> list[int | float]:
    if not isinstance(given, list):
        raise ValueError(f"expected a list of numbers, got {show(given)}")
    numbers = [number(item) for item in (_flatten(given) if name == "values" else given)]
    count = names.FILL_ARGUMENTS[name]
    if not numbers or count not in (None, len(numbers)):
        raise ValueError(f"expected {count or 'one or more'} numbers, got {len(numbers)}")
    if count is None:
        return numbers
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"expected finite numbers, got {numbers}")
    if name == "bits":
        if not 0 <= integer(numbers[0]) < 2**64:
            raise ValueError(f"expected the first bit pattern, as an unsigned integer, got {given}")
        return [integer(numbers[0])]
    first, second = numbers
    if name == "uniform" and first >= second:
        raise ValueError(f"expected [low, high] with low < high, got {numbers}")
    if name == "normal" and second < 0:
        raise ValueError(f"expected [mean, deviation] with deviation >= 0, got {numbers}")
    if name == "integers":
        if first > second:
            raise ValueError(f"expected [low, high] with low <= high, got {numbers}")
        return [integer(first), integer(second)]
    return numbers


def _flatten(items: list[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, list):
            yield from _flatten(item)
        else:
            yield item


def _layout(value: Any) -> Any:
    """Other values are checked once the operator is known, since they may be an attribute's."""
    if not isinstance(value, str) or value.strip().upper() not in names.LAYOUTS:
        return value
    layout = Layout(value.strip().upper())
    layout.written = getattr(value, "written", value)
    return layout


def _valid(value: Any) -> bool:
    text = str(value).strip().lower()
    if text not in ("true", "false"):
        raise ValueError(f"valid is true or false, got {show(value)}")
    return text == "true"


def _note(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError(f"a note is text, got {show(value)}; put it in quotes")
    return "" if value is None else str(value)


_READERS: dict[str, Callable[[Any], Any]] = {
    "shape": _shape,
    "axes": _axes,
    "dtype": names.dtype_name,
    "layout": _layout,
    "memory": lambda value: names.choose("memory form", value, names.MEMORY_FORMS),
    "fill": _fill,
    "valid": _valid,
    "note": _note,
}
