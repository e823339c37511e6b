"""Finds the ordinary row that all the others of a generated suite are made from."""

import random
from collections.abc import Iterator
from itertools import cycle, islice

from valfw.errors import BadRow
from valfw.generation.choices import choices
from valfw.generation.space import Space
from valfw.model.case import Row
from valfw.model.patterns import Pattern, Shape
from valfw.model.resizing import lengths, resized
from valfw.model.signature import Signature

# All unequal, and none a whole number of vectors, so that no mistake hides.
_INNER, _OUTER = (19, 13, 11, 17), (7, 5, 3, 2, 6, 4)
_RUN = (2, 4, 3, 5)
_DRAWS = 3000
_MOST_REFUSALS = 30


def start_rows(space: Space, columns: Row) -> list[Row]:
    """One for each rank that the operator takes, the most usual first. Raises BadRow."""
    drafts = [_draft(space.signature, rank) | columns for rank in _ranks(space.signature)]
    repaired = (space.repaired(draft, (), thorough=True) for draft in drafts)
    rows = [row for near in repaired if (row := _accepted(space, near))]
    if rows:
        return rows
    for draft in drafts:
        for drawn in islice(_drawn(space, draft), _MOST_REFUSALS):
            if _accepted(space, drawn):
                return [drawn]
    if space.refusal:
        hint = "say what its inputs are with shapes=, dtypes= and values=, or write a suite"
        raise BadRow(f"the reference takes none of the rows tried ({hint}): {space.refusal}")
    # A condition may be easy to meet alone, so those on the same names are given with it.
    broken = space.broken(drafts[0]) or space.conditions
    names = {name for condition in broken for name in condition.names}
    texts = [c.text for c in space.conditions if c in broken or c.names & names]
    hint = "if there are some, give them with sizes="
    raise BadRow(f"no sizes were found that meet {' and '.join(texts)}; {hint}")


def _accepted(space: Space, row: Row | None) -> Row | None:
    if row is None:
        return None
    space.allow_for(row)
    return row if space.affordable(row) else None


def _ranks(signature: Signature) -> list[int]:
    """How many axes a run such as `...` has."""
    patterns = [signature.specs[name].shape for name in signature.inputs]
    if all(pattern and not pattern.run for pattern in patterns):
        return [0]
    named = max(len(pattern.terms) - 1 if pattern and pattern.run else 0 for pattern in patterns)
    if named:
        return [1, 2, 0, 4] if named == 1 else [0, 1, 2]
    return [1, 3, 2, 0, 5] if signature.elementwise else [2, 3, 1, 4, 0, 5]


def _draft(signature: Signature, rank: int) -> Row:
    row: Row = {}
    for name, attribute in signature.attributes.items():
        if attribute.required:
            if not (values := choices(name, attribute)):
                raise BadRow(f'give some values for {name}, as in values={{"{name}": [...]}}')
            row[name] = values[0]
    patterns = {name: signature.specs[name].shape for name in signature.inputs}
    sizes = {name: a.default for name, a in signature.attributes.items()} | row
    sizes |= _sizes(signature, [pattern for pattern in patterns.values() if pattern])

    def shape(pattern: Pattern | None) -> list[int]:
        outer = _RUN[len(_RUN) - rank :] if rank <= len(_RUN) else (3, *_RUN)
        whole: Shape = (*outer[1:], _INNER[0]) if rank else ()
        if not pattern:
            return list(whole)
        if not pattern.run:
            return list(pattern.shape(sizes))
        run = outer if len(pattern.terms) > 1 else whole
        return list(pattern.shape(sizes | {pattern.run.text: run}))

    plain = [name for name, pattern in patterns.items() if not pattern]
    if not (plain or signature.builtin or any(p and p.run for p in patterns.values())):
        return {name: sizes[name] for name in signature.dimensions} | row
    # A run has no column of its own, so some tensors are written out, and the rest follow.
    written: dict[str, list[int]] = {}
    known = set(signature.attributes)
    for name in sorted(patterns, key=lambda n: (n != signature.lead, signature.specs[n].optional)):
        pattern = patterns[name]
        if pattern and not pattern.names <= known:
            written[f"{name}.shape"] = shape(pattern)
            known |= pattern.names
    if plain:
        return {"shape": shape(None)} | written | row
    if list(written) == [f"{signature.lead}.shape"]:
        return {"shape": written.popitem()[1]} | row
    return written | row


def _sizes(signature: Signature, patterns: list[Pattern]) -> dict[str, int]:
    innermost = {name for p in patterns if len(p.terms) > 1 for name in p.terms[-1].names}
    innermost = innermost or {name for p in patterns if p.terms for name in p.terms[-1].names}
    inner, outer, sizes = cycle(_INNER), cycle(_OUTER), {}
    # From the inside out, so that batches are the smallest.
    terms = [term for pattern in patterns for term in reversed(pattern.terms)]
    names = [name for term in terms for name in sorted(term.names) if name in signature.dimensions]
    for name in dict.fromkeys(names):
        if (default := signature.dimensions[name]) is not None:
            sizes[name] = default
        else:
            sizes[name] = next(inner if name in innermost else outer)
    return sizes


def _drawn(space: Space, draft: Row) -> Iterator[Row]:
    """For conditions that no single change helps to meet, and for a reference with its own."""
    rng, binding = random.Random(0), space.bind(draft)
    pool = [*range(1, 9), 12, 16, 32, 64, *space.landmarks]
    for _ in range(_DRAWS):
        changes = {axis: pool[int(rng.random() * len(pool))] for axis in lengths(binding)}
        if space.broken(row := resized(binding, changes)) == []:
            yield row
