"""The rows that `vary` adds. They are the same for every seed, and on every machine."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.signature import Signature
from valfw.names import CROSSED_FORMS, VARIED_FILLS
from valfw.syntax.values import kind_of

# A column and its values, the plain one first.
Factors = dict[str, tuple[str, ...]]

_FAR_ROWS = 2


def variations(
    rows: Sequence[Row],
    signature: Signature,
    kinds: Collection[str],
    overwritable: Callable[[Row], list[str]],
) -> list[list[Row]]:
    """For each row, sets of columns to lay over it.

    Each row meets every value of every factor, and each two values meet in some row. Each fill
    and each form also appears with all else plain, which is where kernels take their fast paths.
    """
    added: list[list[Row]] = [[] for _ in rows]
    alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for i, row in enumerate(rows):
        alike[tuple(_factors(row, signature, kinds))].append(i)
    for members in alike.values():
        factors = _factors(rows[members[0]], signature, kinds)
        targets = [added[i] for i in members]
        for target, extra in zip(itertools.cycle(targets), _crossed(factors), strict=False):
            target.append(extra)
        # Kernels are written, and offered, by dtype and layout.
        classes: dict[str, list[list[Row]]] = defaultdict(list)
        for i in members:
            key = [v for c, v in rows[i].items() if kind_of(c) in ("dtype", "layout")]
            classes[str(key)].append(added[i])
        for same in classes.values():
            for target, extra in zip(itertools.cycle(same), _alone(factors), strict=False):
                target.append(extra)
        for turn, i in enumerate(members):
            added[i] = _fills(factors) + added[i]
            added[i] += _still_missing(factors, added[i], turn)
            if "inplace" in kinds and "inplace" not in rows[i]:
                for name in overwritable(rows[i]):
                    added[i] += _in_place(name, signature, factors, turn, len(members))
        for i, extra in _far({i: rows[i] for i in members}, signature, factors):
            added[i].append(extra)
    return [[_tidied(e, row) for e in extras] for row, extras in zip(rows, added, strict=True)]


def single_variations(row: Row, signature: Signature, kinds: Collection[str]) -> list[Row]:
    """For one row in little time: each value of each factor, and only a few together."""
    factors = _factors(row, signature, kinds)
    count = len(VARIED_FILLS)
    crossed = itertools.islice(_crossed(factors), count, 2 * count) if factors else ()
    far = [extra for _, extra in _far({0: row}, signature, factors)]
    return [_tidied(extra, row) for extra in (*_alone(factors), *_fills(factors), *crossed, *far)]


def _factors(row: Row, signature: Signature, kinds: Collection[str]) -> Factors:
    """A column that names its tensor is the author's choice, and is not varied."""
    factors: Factors = {}
    binding, specs = Binding(signature, row), signature.specs
    if "fill" in kinds:
        factors |= {f"{name}.fill": VARIED_FILLS for name in binding.inputs if specs[name].varied}
    if "memory" in kinds:
        unrepeated = tuple(form for form in CROSSED_FORMS if form != "broadcast")
        for name in [*binding.inputs, *binding.outputs]:
            if name != binding.overwriting:
                written = name in signature.results or name == binding.inplace
                repeats = specs[name].repeatable and not written
                factors[f"{name}.memory"] = CROSSED_FORMS if repeats else unrepeated
    return {column: values for column, values in factors.items() if column not in row}


def _of_kind(factors: Factors, kind: str) -> Factors:
    return {column: values for column, values in factors.items() if kind_of(column) == kind}


def _crossed(factors: Factors) -> Iterator[Row]:
    """An orthogonal array over a prime, less the rows that add no pair."""
    least = max(len(factors), 2, *map(len, factors.values()))
    prime = next(n for n in itertools.count(least) if all(n % d for d in range(2, n)))
    met: set[tuple[tuple[str, str], ...]] = set()
    for slope, start in itertools.product(range(prime), repeat=2):
        extra = {
            column: values[(start + j * slope) % prime % len(values)]
            for j, (column, values) in enumerate(factors.items())
        }
        if pairs := set(itertools.combinations(extra.items(), 2)) - met:
            met |= pairs
            yield extra


def _alone(factors: Factors) -> Iterator[Row]:
    """Each form on one tensor, and then on all of them."""
    memory = _of_kind(factors, "memory")
    for column, forms in memory.items():
        yield from ({column: form} for form in forms[1:])
    for form in CROSSED_FORMS[1:]:
        yield {column: form for column, forms in memory.items() if form in forms}


def _far(rows: dict[int, Row], signature: Signature, factors: Factors) -> Iterator[tuple[int, Row]]:
    """One tensor at a time, which a device can hold, in the rows with the most outer axes."""
    bindings = {i: Binding(signature, row) for i, row in rows.items()}
    for column in _of_kind(factors, "memory"):
        name = column.removesuffix(".memory")
        counts = {i: _long_outer_axes(binding, name) for i, binding in bindings.items()}
        fitting = sorted((i for i in rows if counts[i]), key=lambda i: -counts[i])
        yield from ((i, {column: "far"}) for i in fitting[:_FAR_ROWS])


def _long_outer_axes(binding: Binding, name: str) -> int:
    """An output whose shape only the worker can tell is taken to be like the lead."""
    is_input = name in binding.shapes and not binding.signature.specs[name].gradient_of
    shape = binding.shapes[name] if is_input else binding.shapes.get(binding.signature.lead, ())
    return 0 if 0 in shape else sum(n > 1 for n in shape[:-1])


def _fills(factors: Factors) -> list[Row]:
    """Each fill in every input at once: exact sums and pairs of specials need that."""
    return [{"fill": fill} for fill in VARIED_FILLS] if _of_kind(factors, "fill") else []


def _still_missing(factors: Factors, extras: list[Row], turn: int) -> list[Row]:
    """The forms that a row has not met yet, several tensors at a time."""
    missing = {
        column: [form for form in forms[1:] if not any(e.get(column) == form for e in extras)]
        for column, forms in _of_kind(factors, "memory").items()
    }
    count = max(map(len, missing.values()), default=0)
    added: list[Row] = [{} for _ in range(count)]
    for j, (column, forms) in enumerate(missing.items()):
        if forms:
            for k, extra in enumerate(added):
                extra[column] = forms[(k + j * (turn + 1)) % len(forms)]
    return added


def _in_place(
    name: str, signature: Signature, factors: Factors, turn: int, turns: int
) -> list[Row]:
    """A plain call in place, and this row's share of such calls under the other factors."""
    others = {c: values for c, values in factors.items() if c != f"{signature.outputs[0]}.memory"}
    if f"{name}.memory" in others:
        others[f"{name}.memory"] = tuple(f for f in CROSSED_FORMS if f != "broadcast")
    count = max(map(len, others.values()), default=0)
    crossed = [
        {column: values[(k + j) % len(values)] for j, (column, values) in enumerate(others.items())}
        for k in range(turn, count, turns)
    ]
    return [{"inplace": name, **extra} for extra in [{}, *crossed]]


def _tidied(extra: Row, row: Row) -> Row:
    """Without the columns that say what the row already does."""
    plain = {"fill": row.get("fill", "uniform"), "memory": row.get("memory", "contiguous")}
    return {c: value for c, value in extra.items() if value != plain.get(kind_of(c))}
