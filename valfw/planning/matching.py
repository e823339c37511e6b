"""Matches a test's rows to the kernels that have declared that they take them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from valfw.errors import SpecError
from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.catalog import Capabilities, Catalog
from valfw.model.ids import row_id
from valfw.model.signature import Signature
from valfw.names import DTYPES, FLOATS, LAYOUTS, NUMBERS, QUANTISED
from valfw.planning.expand import Infer, Listed, overwritable
from valfw.suites.reader import Test
from valfw.syntax.values import kind_of

# By backend. None where its kernel is missing, or lacks the hook that the fixture tests.
Kernels = dict[str, Capabilities | None]

_DECIDING = ("dtype", "memory", "layout", "inplace", "present", "fill")
_FEW_DTYPES = 3


class Match(NamedTuple):
    id: str
    row: Row
    backend: str
    offered: bool


def kernels_for(test: Test, catalog: Catalog) -> Kernels:
    kernels: Kernels = {}
    for name, backend in catalog.backends.items():
        if test.keys.backends and name not in test.keys.backends:
            continue
        if name != "contract":
            kernel = backend.kernels.get(test.signature.name)
            if kernel and test.fixture.hook and test.fixture.hook not in kernel.hooks:
                kernel = None
            kernels[name] = kernel
        elif test.fixture.hook:
            everything = tuple(test.signature.optional_keywords)
            kernels[name] = Capabilities({}, {}, LAYOUTS, opted_in=everything)
    return kernels


class Matcher:
    def __init__(self, test: Test, kernels: Kernels, infer: Infer, builtin: bool = False) -> None:
        """The written rows of a `builtin` suite are meant for a kernel of any float dtype."""
        self._substitutes = builtin and not test.generated and test.keys.tolerance == "auto"
        self._test, self._signature = test, test.signature
        self._kernels, self._infer = kernels, infer
        present = [kernel for kernel in kernels.values() if kernel]
        # Rows that agree in these columns get the same verdicts.
        self._deciding = ["dtype", *(c for c in test.dataset.columns if kind_of(c) in _DECIDING)]
        by_output = any(kernel.dtypes.keys() & self._signature.outputs for kernel in present)
        if by_output or self._signature.opt_in:
            self._deciding += self._signature.attributes
        if any(kernel.where for kernel in present) or "valid" in test.dataset.columns:
            self._deciding += test.dataset.columns
        self._verdicts: dict[str, dict[str, bool]] = {}
        self._seen: dict[str, set[str]] = {}

    def matches(self, listed: Sequence[Listed]) -> Iterator[Match]:
        """Each row and then its variations, for one backend after the other. None comes twice."""
        rows = list(self._with_retyped(listed))
        if self._test.keys.vary:
            self._seen = {b: {row.id for row, takers in rows if b in takers} for b in self._kernels}
        for (name, row, extras), backends in rows:
            offered = self._offered(row)
            yield from (Match(name, row, backend, offered[backend]) for backend in backends)
            yield from self._varied(row, [e for e in extras if not _is_far(e)], backends)
        # These come last, so that the cases which suites had without them keep their order.
        for (_, row, extras), backends in rows:
            yield from self._varied(row, [e for e in extras if _is_far(e)], backends)

    def _varied(self, row: Row, extras: list[Row], backends: list[str]) -> Iterator[Match]:
        offered = self._offered(row) if extras else {}
        for extra in extras:
            varied = row | extra
            varied_id = row_id(varied)
            for backend in backends:
                if not self._is_new(backend, varied_id):
                    continue
                kernel = self._kernels[backend] if offered[backend] else None
                taken = taken_part(kernel, self._signature, row, extra) if kernel else None
                yield Match(varied_id, varied, backend, taken == extra)
                # A kernel that does not take all of a variation gets the rest of it.
                if taken and self._is_new(backend, rest := row_id(row | taken)):
                    yield Match(rest, row | taken, backend, True)

    def _is_new(self, backend: str, name: str) -> bool:
        new = name not in self._seen[backend]
        self._seen[backend].add(name)
        return new

    def _with_retyped(self, listed: Sequence[Listed]) -> Iterator[tuple[Listed, list[str]]]:
        """Each row and its copies under `retype`, with the backends that each is for."""
        everyone, takers = list(self._kernels), self._retyping()
        ids = {row.id for row in listed}
        for original in listed:
            yield original, everyone
            if any(kind_of(column) == "dtype" for column in original.row):
                continue
            for dtype, backends in takers.items():
                row = original.row | {"dtype": dtype}
                if row_id(row) not in ids and self._keeps_to_the_rules(row):
                    yield Listed(row_id(row), row, self._extras_for(row, original.extras)), backends
        if self._substitutes and self._test.keys.retype and not self._test.fixture.hook:
            yield from self._in_own_dtypes(listed)

    def _in_own_dtypes(self, listed: Sequence[Listed]) -> Iterator[tuple[Listed, list[str]]]:
        """For a kernel that has none of the floats which a test names, the rows of the first."""
        floats = [row.row["dtype"] for row in listed if row.row.get("dtype") in FLOATS]
        untyped = {row.id for row in listed if "dtype" not in row.row}
        for backend, kernel in self._kernels.items():
            offered = kernel.dtypes.get(self._signature.lead, FLOATS) if kernel else ()
            own = [dtype for dtype in FLOATS if dtype in offered]
            if not floats or not own or not set(own).isdisjoint(floats):
                continue
            for original in listed:
                row = original.row | {"dtype": own[0]}
                plain = {column: value for column, value in row.items() if column != "dtype"}
                is_new = original.row.get("dtype") == floats[0] and row_id(plain) not in untyped
                if is_new and self._suits_any_float(row):
                    yield (
                        Listed(row_id(row), row, self._extras_for(row, original.extras)),
                        [backend],
                    )

    def _suits_any_float(self, row: Row) -> bool:
        """Numbers in a fill, and the dtypes of other tensors, were chosen for the row's own."""
        binding = Binding(self._signature, row)
        data = [name for name in binding.inputs if self._signature.specs[name].varied]
        if any(isinstance(binding.fill(name), dict) for name in data):
            return False
        return not any(column.endswith(".dtype") for column in row) and not binding.refusal()

    def _keeps_to_the_rules(self, row: Row) -> bool:
        """A rule may tie sizes or attributes to the dtype."""
        return not Binding(self._signature, row).refusal()

    def _extras_for(self, row: Row, extras: list[Row]) -> list[Row]:
        if not any("inplace" in extra for extra in extras):
            return extras
        writable = [None, *overwritable(self._signature, row, self._infer)]
        return [extra for extra in extras if extra.get("inplace") in writable]

    def _retyping(self) -> dict[str, list[str]]:
        """For each further dtype, the backends that run the rows without a dtype in it too."""
        takers: dict[str, list[str]] = defaultdict(list)
        if not self._test.keys.retype or self._test.fixture.hook:
            return takers
        for backend, kernel in self._kernels.items():
            if kernel:
                for dtype in _further_dtypes(self._signature, kernel):
                    takers[dtype].append(backend)
        return takers

    def _offered(self, row: Row) -> dict[str, bool]:
        key = str([row.get(column) for column in self._deciding])
        if key not in self._verdicts:
            self._verdicts[key] = {b: self._takes(k, row) for b, k in self._kernels.items()}
        return self._verdicts[key]

    def _takes(self, kernel: Capabilities | None, row: Row) -> bool:
        if kernel is None:
            return False
        if row.get("valid") is False:  # a kernel must refuse it, whatever it declares
            return not (kernel.returns and self._only_output_is_wrong(row))
        describes = self._test.fixture.describes
        return not describes or takes(kernel, Binding(self._signature, row), self._infer)

    def _only_output_is_wrong(self, row: Row) -> bool:
        outputs = self._signature.outputs
        inputs = {c: value for c, value in row.items() if c.rpartition(".")[0] not in outputs}
        try:
            return inputs != row and bool(self._infer(inputs))
        except SpecError:
            return False


def _is_far(extra: Row) -> bool:
    return "far" in extra.values()


def taken_part(kernel: Capabilities, signature: Signature, row: Row, extra: Row) -> Row | None:
    """Of the columns that are laid over a row, those that the kernel takes."""
    outputs = signature.outputs

    def taken(column: str, value: str) -> bool:
        if column == "inplace":
            return kernel.inplace
        if kind_of(column) != "memory":
            return True
        name = column.removesuffix(".memory")
        if kernel.returns and name in outputs:
            return False
        if name == extra.get("inplace") and value not in kernel.memory[outputs[0]]:
            return False
        return value in kernel.memory[name]

    part = {column: value for column, value in extra.items() if taken(column, value)}
    if kernel.where and not Binding(signature, row | part).meets(kernel.where):
        return None
    return part


def _further_dtypes(signature: Signature, kernel: Capabilities) -> list[str]:
    """Each kernel gets about the same time: one with few dtypes can afford every row in each."""
    lead = signature.specs[signature.lead]
    declared = kernel.dtypes.get(signature.lead, lead.dtypes or NUMBERS)
    allowed = (*lead.dtypes, *lead.further_dtypes) or DTYPES
    offered = [dtype for dtype in allowed if dtype in declared]
    default = Binding(signature, {}).dtype(signature.lead)
    if len(offered) <= _FEW_DTYPES:
        return [dtype for dtype in offered if dtype != default]
    return [] if default in offered else offered[:1]


def _is_ready_for(kernel: Capabilities, signature: Signature, dtype: str) -> bool:
    """A kernel that lists no dtypes takes any, but for those that it would have to know about."""
    if dtype in QUANTISED:
        return "quant" in kernel.opted_in
    if dtype in NUMBERS or not signature.builtin:
        return True
    if any(dtype in listed for listed in kernel.dtypes.values()):
        return True
    listed = any(dtype in spec.dtypes for spec in signature.specs.values())
    listed |= any(dtype in attribute.choices for attribute in signature.attributes.values())
    # Where these dtypes came with an attribute, as with cast's `saturate`, it has to name that.
    return listed and set(signature.opt_in) <= set(kernel.opted_in)


def takes(kernel: Capabilities, binding: Binding, infer: Infer) -> bool:
    signature, row = binding.signature, binding.row
    if (binding.inplace and not kernel.inplace) or not binding.meets(kernel.where):
        return False
    if signature.has_layouts and binding.layout not in kernel.layouts:
        return False
    unknown = (name for name in signature.opt_in if name not in kernel.opted_in)
    if any(binding.attributes[name] != signature.attributes[name].default for name in unknown):
        return False
    if not all(_is_ready_for(kernel, signature, dtype) for dtype in binding.known_dtypes.values()):
        return False
    present = [*binding.inputs, *binding.outputs]
    if any(binding.memory(n) not in forms for n, forms in kernel.memory.items() if n in present):
        return False

    def dtype(name: str) -> str:
        if name in signature.inputs:
            return binding.dtype(name)
        return row.get(f"{name}.dtype") or infer(row).dtypes[name]

    return all(dtype(name) in dtypes for name, dtypes in kernel.dtypes.items() if name in present)
