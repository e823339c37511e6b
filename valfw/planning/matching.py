"""Which rows a kernel has declared that it takes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from valfw.errors import SpecError
from valfw.model.case import Row
from valfw.model.catalog import Capabilities, Catalog, Signature
from valfw.model.ids import row_id
from valfw.names import LAYOUTS
from valfw.planning.expand import Infer, Listed, overwritable
from valfw.suites.reader import Test
from valfw.syntax.values import kind_of

# By backend. None where its kernel is missing, or lacks the hook that the fixture tests.
Offers = dict[str, Capabilities | None]

_DECIDING = ("dtype", "memory", "layout", "inplace")
_FEW_DTYPES = 3


def offers_for(test: Test, catalog: Catalog) -> Offers:
    offers: Offers = {}
    for name, backend in catalog.backends.items():
        if name not in (test.keys.backends or [name]):
            continue
        if name != "contract":
            offer = backend.offers.get(test.signature.name)
            offers[name] = offer if offer and test.fixture.hook in (None, *offer.hooks) else None
        elif test.fixture.hook:
            offers[name] = Capabilities({}, {}, LAYOUTS)
    return offers


def assign(
    test: Test, listed: Sequence[Listed], offers: Offers, infer: Infer
) -> Iterator[tuple[str, Row, str, bool]]:
    """For each row and variation: its id, the row, a backend, and whether that offers it."""
    signature = test.signature
    # Rows that agree in these columns get the same verdicts.
    deciding = [column for column in test.dataset.columns if kind_of(column) in _DECIDING]
    if any(offer and offer.dtypes.keys() & signature.outputs for offer in offers.values()):
        deciding += signature.attributes
    verdicts: dict[str, list[tuple[str, bool]]] = {}
    seen = {backend: {row.id for row in listed} for backend in offers if test.keys.vary}
    for (name, row, extras), only in _with_retyped(test, listed, offers, infer):
        key = name if "valid" in row else str([only, *(row.get(column) for column in deciding)])
        if key not in verdicts:
            backends = only[1:] if only else offers
            verdicts[key] = [(b, _offered(offers[b], test, row, infer)) for b in backends]
        for backend, verdict in verdicts[key]:
            yield name, row, backend, verdict
        for extra in extras:
            varied_id = row_id(varied := row | extra)
            for backend, verdict in verdicts[key]:
                if varied_id in seen[backend]:
                    continue
                seen[backend].add(varied_id)
                offer = offers[backend]
                taken = _trimmed(offer, signature, extra) if offer and verdict else None
                yield varied_id, varied, backend, taken == extra
                if taken and taken != extra and (rest := row_id(row | taken)) not in seen[backend]:
                    seen[backend].add(rest)
                    yield rest, row | taken, backend, True


def _with_retyped(
    test: Test, listed: Sequence[Listed], offers: Offers, infer: Infer
) -> Iterator[tuple[Listed, tuple[str, ...]]]:
    """Each row, and its copies under `retype`, each with its dtype and the backends it is for."""
    takers: dict[str, list[str]] = defaultdict(list)
    for backend, offer in offers.items() if test.keys.retype and not test.fixture.hook else ():
        for dtype in _further_dtypes(offer.dtypes[test.signature.inputs[0]]) if offer else ():
            takers[dtype].append(backend)
    ids = {row.id for row in listed} if takers else set()
    for original in listed:
        yield original, ()
        if not takers or any(kind_of(column) == "dtype" for column in original.row):
            continue
        for dtype, backends in takers.items():
            if (name := row_id(row := original.row | {"dtype": dtype})) not in ids:
                writable = (
                    [None, *overwritable(test.signature, row, infer)] if original.extras else []
                )
                extras = [extra for extra in original.extras if extra.get("inplace") in writable]
                yield Listed(name, row, extras), (dtype, *backends)


def _further_dtypes(offered: Sequence[str]) -> list[str]:
    """Each kernel gets about the same time: one with few dtypes can afford every row in each."""
    if len(offered) <= _FEW_DTYPES:
        return [dtype for dtype in offered if dtype != "f32"]
    return [] if "f32" in offered else [offered[0]]


def _offered(offer: Capabilities | None, test: Test, row: Row, infer: Infer) -> bool:
    if offer is None:
        return False
    if row.get("valid") is False:  # a kernel must refuse it, whatever it declares
        return not (offer.returns and _only_output_is_wrong(test.signature, row, infer))
    return not test.fixture.describes or takes(offer, test.signature, row, infer)


def _only_output_is_wrong(signature: Signature, row: Row, infer: Infer) -> bool:
    inputs = {c: value for c, value in row.items() if c.rpartition(".")[0] not in signature.outputs}
    try:
        return inputs != row and bool(infer(inputs))
    except SpecError:
        return False


def takes(offer: Capabilities, signature: Signature, row: Row, infer: Infer) -> bool:
    if "inplace" in row and not offer.inplace:
        return False
    if signature.has_layouts and row.get("layout", "NCHW") not in offer.layouts:
        return False
    if any(signature.memory(row, name) not in forms for name, forms in offer.memory.items()):
        return False
    for name, dtypes in offer.dtypes.items():
        if name in signature.inputs:
            dtype = signature.dtype(row, name)
        else:
            dtype = row.get(f"{name}.dtype") or infer(row).dtypes[name]
        if dtype not in dtypes:
            return False
    return True


def _trimmed(offer: Capabilities, signature: Signature, extra: Row) -> Row:
    """A variation without the parts that the kernel does not take, so that it gets the rest."""

    def taken(column: str, value: str) -> bool:
        if column == "inplace":
            return offer.inplace
        if kind_of(column) != "memory":
            return True
        name = column.removesuffix(".memory")
        if offer.returns and name in signature.outputs:
            return False
        if name == extra.get("inplace") and value not in offer.memory[signature.outputs[0]]:
            return False
        return value in offer.memory[name]

    return {column: value for column, value in extra.items() if taken(column, value)}
