"""Changes the sizes in a row while its tensors stay in step, for shrinking and generating."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from valfw.errors import NoValue
from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.patterns import Pattern, Shape, Term


class Axis(NamedTuple):
    """A named dimension; or an axis of a run such as `...`, counted from its end.

    A shape that has no pattern is one run, named for its column.
    """

    name: str
    place: int | None = None


def lengths(binding: Binding) -> dict[Axis, int]:
    """Every length that can be changed."""
    found = {Axis(name): size for name, size in binding.dimensions.items()}
    for run, shape in runs(binding).items():
        found |= {Axis(run, i - len(shape)): n for i, n in enumerate(shape)}
    return found


def runs(binding: Binding) -> dict[str, Shape]:
    found = {}
    for name, shape in binding.shapes.items():
        pattern = binding.signature.specs[name].shape
        if not pattern:
            found[binding.shape_columns[name]] = shape
        elif pattern.run:
            found[pattern.run.text] = binding.sizes.values.get(pattern.run.text, ())
    return found


def axes_of(binding: Binding, tensor: str) -> list[Axis]:
    """Those that an input's shape is made of, the innermost last."""
    found: list[Axis] = []
    for term, part in _parts(binding, tensor):
        if term.variadic or not binding.signature.specs[tensor].shape:
            found += [Axis(term.text, i - len(part)) for i in range(len(part))]
        else:
            found += [Axis(name) for name in sorted(term.names & binding.dimensions.keys())]
    return found


def resized(binding: Binding, changes: Mapping[Axis, int]) -> Row:
    """The row with other lengths. An axis that is broadcast stays so."""
    changed = {
        run: tuple(changes.get(Axis(run, i - len(shape)), n) for i, n in enumerate(shape))
        for run, shape in runs(binding).items()
    }
    named = {axis.name: n for axis, n in changes.items() if axis.place is None}
    return _rewritten(binding, changed | named)


def with_run(binding: Binding, run: str, shape: Shape) -> Row:
    """The row with another shape, of any rank, for a run of axes."""
    return _rewritten(binding, {run: shape})


def with_attribute(binding: Binding, name: str, value: Any) -> Row:
    """The row with another value of an attribute, which a shape may depend on."""
    return _rewritten(binding, {name: value}) | {name: value}


def _rewritten(binding: Binding, changes: Mapping[str, Any]) -> Row:
    before = binding.sizes.values | runs(binding)
    after = before | dict(changes)
    # What a row says of an output's shape would no longer hold.
    stale = [f"{name}.shape" for name in binding.signature.outputs]
    row = {column: value for column, value in binding.row.items() if column not in stale}
    written: set[str] = set()
    for tensor, column in reversed(binding.shape_columns.items()):  # the first has the last word
        row[column] = []
        for term, part in _parts(binding, tensor):
            written |= term.names
            row[column] += _term_resized(term, part, before, after)
    for name, size in changes.items():
        if isinstance(size, int) and (name in row or name not in written):
            row[name] = size
    return row


def _term_resized(term: Term, part: Shape, before: Row, after: Row) -> Shape:
    if not term.names <= after.keys():
        return part
    if term.expression:
        try:
            old, new = (term.expression(before),), (max(0, term.expression(after)),)
        except NoValue:  # such as C//groups with no groups, which a rule will refuse
            return part
    elif isinstance(after[term.text], tuple):
        old, new = before[term.text], after[term.text]
    else:
        old, new = (before[term.text],), (after[term.text],)
    if part == old:
        return new
    # Aligned at their ends, as broadcasting does.
    kept = zip(reversed(part), reversed(old), reversed(new), strict=False)
    return tuple(now if own == was else own for own, was, now in kept)[::-1]


def _parts(binding: Binding, tensor: str) -> list[tuple[Term, Shape]]:
    pattern: Pattern | None = binding.signature.specs[tensor].shape
    if not pattern:
        return [(Term(binding.shape_columns[tensor]), binding.shapes[tensor])]
    return pattern.split(binding.shapes[tensor]) or []
