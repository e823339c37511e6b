"""Statements about rows, such as "f16" or "when the last dimension is not a multiple of 8".

A trait reads one thing from a row, and proposes the tightest conditions on it that a set of
failures all meet. `contrast` chooses among them.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import lt
from typing import Any, NamedTuple

from valfw.model.case import Row
from valfw.report.formatting import either, flow

Shape = Sequence[int]

_DEFAULTS = {"dtype": "f32", "memory": "contiguous", "fill": "default", "layout": "NCHW"}
_WIDTHS = [2**power for power in range(1, 13)]
_MOST_NAMED = 4
# What a trait reads where no condition on it holds, such as the last dimension of a scalar.
LACKING = object()


class Condition(NamedTuple):
    text: str
    holds: Callable[[Any], bool]
    # The log of how many conditions of its kind there were to pick from.
    cost: float
    # Where the text is "when SUBJECT is CLAIM" of one length: claims on a subject are joined.
    subject: str = ""
    claim: str = ""


def _claim(subject: str, claim: str, holds: Callable[[Any], bool], cost: float) -> Condition:
    return Condition(f"when {subject} is {claim}", holds, cost, subject, claim)


def dimension_columns(dimensions: dict[str, int]) -> Row:
    """Named dimensions, as columns that no attribute can be mistaken for."""
    return {f"{name}.dimension": size for name, size in dimensions.items()}


class Trait(NamedTuple):
    # Gives a hashable value, or None where the row does not tell.
    read: Callable[[Row], Any]
    # From the distinct values of the failures, and those of all cases.
    propose: Callable[[set[Any], set[Any]], Iterator[Condition]]
    of_fills: bool = False


def traits(rows: Sequence[Row]) -> Iterator[Trait]:
    """What can be said of these rows, the plainest first."""
    names = sorted({name for row in rows for name in row} - {"note"})
    kinds = {name: name.rpartition(".")[2] for name in names}
    yield Trait(_dtype, partial(_one_of, "{}", None))
    yield Trait(partial(_setting, "layout"), partial(_one_of, "{}", None))
    yield Trait(lambda row: bool(row.get("inplace")), _in_place)
    for name in names:
        if kinds[name] == "memory" and name != "memory":
            yield Trait(partial(_setting, name), partial(_memory, name))
        elif kinds[name] == "fill" and name != "fill":
            yield Trait(partial(_setting, name), partial(_one_of, f"with {name} {{}}", None), True)
    for kind, propose in (("memory", _any_memory), ("fill", _any_fill)):
        own = [name for name in names if kinds[name] == kind]
        yield Trait(partial(_settings, kind, own), propose, of_fills=kind == "fill")
    for name in names:
        if kinds[name] == "dimension":
            subject = name.rpartition(".")[0]
            yield Trait(partial(_dimension, name), partial(_length, subject))
        elif kinds[name] == "present":
            yield Trait(partial(_presence, name), partial(_present, name.rpartition(".")[0]))
        elif kinds[name] not in ("shape", "memory", "fill") and name not in ("dtype", "layout"):
            yield Trait(partial(_attribute, name), partial(_attribute_is, name))
    for name in sorted((name for name in names if kinds[name] == "shape"), key=len):
        yield from _shape_traits(name, rows)


def is_empty(row: Row) -> bool:
    shapes = (value for name, value in row.items() if name.endswith("shape"))
    sizes = (value for name, value in row.items() if name.endswith(".dimension"))
    return 0 in sizes or any(isinstance(shape, list | tuple) and 0 in shape for shape in shapes)


def has_fill(row: Row) -> bool:
    return any(name.rpartition(".")[2] == "fill" for name in row)


def _dtype(row: Row) -> str | None:
    if "dtype" not in row and any(name.endswith(".dtype") for name in row):
        return None  # Perhaps no tensor is left to take the default.
    return _setting("dtype", row)


def _setting(name: str, row: Row) -> str:
    kind = name.rpartition(".")[2]
    value = row.get(name) or row.get(kind) or _DEFAULTS[kind]
    if isinstance(value, dict):
        text = flow(value)
        return text if len(text) <= 32 else " ".join(value)
    return str(value) if kind == "layout" else str(value).lower()


def _settings(kind: str, columns: list[str], row: Row) -> frozenset[str]:
    """The memory forms or fills that any tensor of the row has, but for the default."""
    return frozenset(_setting(name, row) for name in columns if name in row) - {_DEFAULTS[kind]}


def _attribute(name: str, row: Row) -> str:
    return flow(row[name]) if name in row else ""


def _dimension(name: str, row: Row) -> object:
    return row.get(name, LACKING)


def _presence(name: str, row: Row) -> bool:
    return bool(row.get(name, True))


def _present(tensor: str, failing: set[bool], seen: set[bool]) -> Iterator[Condition]:
    if len(failing) == 1:
        text = f"{'with' if True in failing else 'without'} {tensor}"
        yield Condition(text, failing.__contains__, 0)


def _picks(chosen: int, among: int) -> float:
    return math.log(math.comb(among, chosen)) if chosen <= among else 0.0


def _one_of(
    phrase: str, negated: str | None, failing: set[str], seen: set[str]
) -> Iterator[Condition]:
    others = seen - failing - {None}
    cost = _picks(len(failing), len(seen))
    if negated and 0 < len(others) < min(len(failing), 3):
        yield Condition(negated.format(either(sorted(others))), failing.__contains__, cost)
    elif len(failing) <= _MOST_NAMED:
        yield Condition(phrase.format(either(sorted(failing))), failing.__contains__, cost)


def _in_place(failing: set[bool], seen: set[bool]) -> Iterator[Condition]:
    if len(failing) == 1:
        yield Condition("in place" if True in failing else "out of place", failing.__contains__, 0)


def _memory(name: str, failing: set[str], seen: set[str]) -> Iterator[Condition]:
    tensor = name.rpartition(".")[0]
    if failing.isdisjoint({"contiguous", "offset"}) and len(failing) > 1:
        dense = ("contiguous", "offset")
        yield Condition(f"when {tensor} is not contiguous", lambda form: form not in dense, 0)
    yield from _one_of(f"when {name} is {{}}", f"when {name} is not {{}}", failing, seen)


def _any_memory(failing: set[frozenset[str]], seen: set[frozenset[str]]) -> Iterator[Condition]:
    if failing == {frozenset()}:
        yield Condition("when every tensor is contiguous", lambda forms: not forms, 1)
    if all(forms - {"offset"} for forms in failing) and len(failing) > 1:
        yield Condition("when a tensor is not contiguous", lambda f: bool(f - {"offset"}), 1)
    yield from _any_of("when a tensor's memory is {}", failing, seen)


def _any_fill(failing: set[frozenset[str]], seen: set[frozenset[str]]) -> Iterator[Condition]:
    if failing == {frozenset()}:
        yield Condition("with the default fill", lambda fills: not fills, 1)
    yield from _any_of("with fill {}", failing, seen)


def _any_of(
    phrase: str, failing: set[frozenset[str]], seen: set[frozenset[str]]
) -> Iterator[Condition]:
    """Name few values such that every failure has one of them."""
    if not all(failing):
        return
    named = {value for values in failing if len(values) == 1 for value in values}
    while left := [values for values in failing if named.isdisjoint(values)]:
        tally = Counter(value for values in left for value in values)
        named.add(max(sorted(tally), key=tally.__getitem__))
    if len(named) <= _MOST_NAMED + 1:
        cost = _picks(len(named), len(frozenset().union(*seen))) + 0.5
        text = phrase.format(either(sorted(named)))
        yield Condition(text, lambda values: not named.isdisjoint(values), cost)


def _attribute_is(name: str, failing: set[str], seen: set[str]) -> Iterator[Condition]:
    # An absent attribute has a default that reports do not know: it may equal any value.
    if failing == {""}:
        yield Condition(f"when {name} is left out", lambda value: not value, 2)
    if "" in failing:
        return
    if name != "inplace":
        yield Condition(f"when {name} is given", bool, 2)
    if len(failing) < _MOST_NAMED and all(len(value) <= 32 for value in failing):
        text = f"when {name} is {either(sorted(failing))}"
        yield Condition(text, failing.__contains__, 1 + _picks(len(failing), len(seen)))


def _shape_traits(name: str, rows: Sequence[Row]) -> Iterator[Trait]:
    # A tensor that is ever given a shape beside `shape` may be one whose shape is derived.
    inherits = not any(name in row and "shape" in row for row in rows)

    def measured(measure: Callable[[Shape, Row], Any]) -> Callable[[Row], Any]:
        def read(row: Row) -> Any:
            try:
                value = measure(row["shape" if inherits and name not in row else name], row)
            except IndexError:
                return LACKING
            except (KeyError, TypeError, ValueError):
                return None  # Rows for `validate` are wrong on purpose.
            return value if isinstance(value, int) else None

        return read

    tensor = name.rpartition(".")[0]
    of = f" of {tensor}" if tensor else ""
    lengths: dict[str, Callable[[Shape, Row], int]] = {
        f"the last dimension{of}": lambda shape, row: shape[-1],
        f"the innermost dimension{of}": _innermost,
        f"the length{of} along axis": lambda shape, row: shape[row["axis"]],
        f"the element count{of}": lambda shape, row: math.prod(shape),
        f"the first dimension{of}": lambda shape, row: shape[0],
        f"the second dimension{of}": lambda shape, row: shape[1],
        f"the last dimension but one{of}": lambda shape, row: shape[-2],
    }
    yield Trait(measured(lambda shape, row: 0 in shape), partial(_has, f"a dimension{of} is 0"))
    yield Trait(measured(lambda shape, row: 1 in shape), partial(_has, f"a dimension{of} is 1"))
    yield Trait(measured(lambda shape, row: len(shape)), partial(_rank, f"the rank{of}"))
    yield Trait(
        measured(lambda shape, row: max(shape, default=1)),
        partial(_any_above, f"when a dimension{of} is "),
    )
    yield Trait(measured(lambda shape, row: math.prod(shape)), partial(_size, tensor))
    for subject, length in lengths.items():
        yield Trait(measured(length), partial(_length, subject))


def _innermost(shape: Shape, row: Row) -> int:
    return shape[1] if _setting("layout", row) == "NHWC" else shape[-1]


def _has(statement: str, failing: set[bool], seen: set[bool]) -> Iterator[Condition]:
    if failing == {True}:
        yield Condition(f"when {statement}", bool, 1)


def _rank(subject: str, failing: set[int], seen: set[int]) -> Iterator[Condition]:
    least, most = min(failing), max(failing)
    if least == most:
        yield _claim(subject, f"{least}", lambda rank: rank == least, 3)
    yield _claim(subject, f"{least} or more", lambda rank: rank >= least, 3)


def _thresholds(failing: set[int], seen: set[int]) -> Iterator[tuple[int, float]]:
    """Numbers that all failures lie above, each with its cost."""
    least = min(failing)
    if least > 1:
        # Limits in kernels are mostly powers of two.
        power = 2 ** ((least - 1).bit_length() - 1)
        yield power, 3
        below = max((n for n in seen if isinstance(n, int) and n < least), default=0)
        if below > power:
            yield below, 7


def _any_above(
    phrase: str, failing: set[int], seen: set[int], unit: str = ""
) -> Iterator[Condition]:
    for limit, cost in _thresholds(failing, seen):
        yield Condition(f"{phrase}above {limit:,}{unit}", partial(lt, limit), cost)


def _size(tensor: str, failing: set[int], seen: set[int]) -> Iterator[Condition]:
    yield from _any_above(f"when {tensor} has " if tensor else "", failing, seen, " elements")


def _length(subject: str, failing: set[int], seen: set[int]) -> Iterator[Condition]:
    least, most = min(failing), max(failing)
    if least == most:
        yield _claim(subject, f"{least:,}", lambda n: n == least, 3 if most < 2 else 7)
        return
    for threshold, cost in _thresholds(failing, seen):
        yield _claim(subject, f"above {threshold:,}", partial(lt, threshold), cost)
    # Of the widths that fit, the narrowest says the most.
    width = next((w for w in _WIDTHS if all(n % w for n in failing)), 0)
    if width and most > width:
        claim = "odd" if width == 2 else f"not a multiple of {width:,}"
        yield _claim(subject, claim, lambda n: n % width != 0, 3)
    whole = math.gcd(_WIDTHS[-1], *failing)
    if whole > 1:
        yield _claim(subject, f"a multiple of {whole:,}", lambda n: n % whole == 0, 5)
    limit = 1 << most.bit_length()
    yield _claim(subject, f"below {limit:,}", lambda n: n < limit, 6)
