"""A test's rows, checked and with their ids, and the variations of each."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from valfw.errors import SpecError
from valfw.limits import MAX_CASES
from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.catalog import Inferred
from valfw.model.ids import row_id
from valfw.model.patterns import Pattern
from valfw.model.signature import Signature, TensorSpec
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
        name = row_id(row)
        if name in by_id:
            raise SpecError(test.location, f"two rows of {test.names[-1]} have one id: {name}")
        by_id[name] = row
    if not varied:
        return [Listed(name, row, []) for name, row in by_id.items()]
    writable = partial(overwritable, test.signature, infer=infer)
    extras = variations(list(by_id.values()), test.signature, varied, writable)
    return [Listed(name, by_id[name], more) for name, more in zip(by_id, extras, strict=True)]


def checked(test: Test, rows: Iterable[Row]) -> Iterator[Row]:
    signature, lead = test.signature, test.signature.lead
    # Elsewhere such a row would be left out in silence, as one that no kernel offers.
    needs_dtype = test.fixture.describes and test.fixture.hook != "validate"
    allowed = signature.specs[lead].dtypes if needs_dtype else ()
    for row in map(test.columns.clean, rows):
        binding = Binding(signature, row)
        if allowed and not signature.specs[lead].admits(dtype := binding.dtype(lead)):
            cells = test.dataset.literals()
            place = next((c.location for c in cells if c.value == dtype), test.location)
            raise SpecError(place, f"{signature.name} takes {', '.join(allowed)}, not {dtype}")
        if binding.inplace and binding.memory(binding.inplace) == "broadcast":
            cause = f"{binding.inplace} is broadcast, so it cannot be inplace"
            raise SpecError(test.location, cause)
        yield row


def overwritable(signature: Signature, row: Row, infer: Infer) -> list[str]:
    """The inputs that the first output could lie on."""
    if not signature.outputs or f"{signature.outputs[0]}.memory" in row:
        return []
    binding, out = Binding(signature, row), signature.outputs[0]
    if signature.specs[out].gradient_of:
        return []
    shape, dtype = binding.output_shape(out), binding.output_dtype(out)
    if shape is None or dtype is None:
        inferred = infer(row)
        shape, dtype = inferred.shapes[out], inferred.dtypes[out]
    lead = signature.specs[signature.lead].shape
    return [
        name
        for name in binding.inputs
        if (binding.shapes[name], binding.dtype(name)) == (shape, dtype)
        and binding.memory(name) != "broadcast"
        and name not in signature.mutates
        and not _is_parameter(signature.specs[name], lead)
    ]


def _is_parameter(spec: TensorSpec, lead: Pattern | None) -> bool:
    """A weight that happens to have the output's shape is still read after that is written."""
    if not spec.varied:
        return True
    return spec.shape is not None and lead is not None and len(spec.shape.terms) < len(lead.terms)
