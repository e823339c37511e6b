"""A test's rows, checked and with their ids, and the variations of each."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from valfw.errors import SpecError
from valfw.limits import MAX_CASES
from valfw.model.case import Row
from valfw.model.catalog import Inferred, Signature
from valfw.model.ids import row_id
from valfw.planning.vary import variations
from valfw.suites.reader import Test

Infer = Callable[[Row], Inferred]


class Listed(NamedTuple):
    """A row as the suite lists it, and the sets of columns that `vary` lays over it."""

    id: str
    row: Row
    extras: list[Row]


def require_rows(test: Test, seed: int) -> None:
    if next(iter(test.dataset.rows(seed)), None) is None:
        raise SpecError(test.location, f"the test {test.names[-1]} has no rows")


def expand(test: Test, seed: int, infer: Infer) -> list[Listed]:
    rows = test.dataset.rows(seed)
    varied = test.keys.vary if test.fixture.hook is None else []
    if rows.count * (10 if varied else 1) > MAX_CASES:
        cause = f"{rows.count:,} rows are past the limit of {MAX_CASES:,} cases a run; add sample"
        raise SpecError(test.location, cause)
    by_id: dict[str, Row] = {}
    for row in checked(test, rows):
        if by_id.setdefault(name := row_id(row), row) is not row:
            raise SpecError(test.location, f"two rows of {test.names[-1]} have one id: {name}")
    extras: list[list[Row]] = [[]] * len(by_id)
    if varied:
        extras = variations(
            [*by_id.values()],
            test.signature,
            varied,
            lambda r: overwritable(test.signature, r, infer),
        )
    return [
        Listed(name, row, more) for (name, row), more in zip(by_id.items(), extras, strict=True)
    ]


def checked(test: Test, rows: Iterable[Row]) -> Iterator[Row]:
    signature, first = test.signature, test.signature.inputs[0]
    # Elsewhere such a row would be left out in silence, as one that no kernel offers.
    needs_dtype = test.fixture.describes and test.fixture.hook != "validate"
    for row in map(test.columns.clean, rows):
        if needs_dtype and (dtype := signature.dtype(row, first)) not in signature.dtypes:
            cells = test.dataset.literals()
            place = next((c.location for c in cells if c.value == dtype), test.location)
            cause = f"{signature.name} takes {', '.join(signature.dtypes)}, not {dtype}"
            raise SpecError(place, cause)
        if "inplace" in row and signature.memory(row, row["inplace"]) == "broadcast":
            raise SpecError(
                test.location, f"{row['inplace']} is broadcast, so it cannot be inplace"
            )
        yield row


def overwritable(signature: Signature, row: Row, infer: Infer) -> list[str]:
    out = signature.outputs[0]
    if f"{out}.memory" in row:
        return []
    shapes, dtypes = (inferred := infer(row)).shapes, inferred.dtypes
    return [
        name
        for name in signature.inputs
        if (shapes[name], dtypes[name]) == (shapes[out], dtypes[out])
        and signature.memory(row, name) != "broadcast"
        # A weight that happens to have the output's shape is still read after it is written.
        and name not in signature.derived_shapes
    ]
