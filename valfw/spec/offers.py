"""Which rows a kernel has declared that it takes."""

from collections.abc import Callable

from valfw.case import Row
from valfw.catalog import Inferred, Offer, Signature
from valfw.spec.values import kind_of


def takes(offer: Offer, signature: Signature, row: Row, infer: Callable[[Row], Inferred]) -> bool:
    if row.get("valid") is False:
        return True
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


def trimmed(offer: Offer, signature: Signature, extra: Row) -> Row:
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
