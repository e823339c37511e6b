"""What collection must know of operators, backends and fixtures, as plain picklable data.

The code behind them is loaded in the runner's process alone, where it may crash.
"""

from typing import Any

from msgspec import Struct

from valfw.model.case import Allowance, Row


class Attribute(Struct, frozen=True):
    """`type` is built from builtins alone, or is the text "dtype"."""

    type: Any
    default: Any = None
    required: bool = False


class Signature(Struct, frozen=True):
    """An operator as suites and kernels see it."""

    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, Attribute]
    dtypes: tuple[str, ...]
    has_layouts: bool = False
    # Inputs whose dtype, shape or fill is the operator's choice unless a row names the tensor.
    fixed_dtypes: dict[str, str] = {}
    derived_shapes: tuple[str, ...] = ()
    own_fills: tuple[str, ...] = ()
    rules: dict[str, str] = {}
    doc: str = ""

    @property
    def tensors(self) -> tuple[str, ...]:
        return self.inputs + self.outputs

    def dtype(self, row: Row, name: str) -> str:
        """An input's dtype in a row."""
        own = row.get(f"{name}.dtype") or self.fixed_dtypes.get(name)
        return str(own or row.get("dtype", "f32"))

    def fill(self, row: Row, name: str) -> Any:
        shared = None if name in self.own_fills else row.get("fill")
        return row.get(f"{name}.fill") or shared or "uniform"

    def memory(self, row: Row, name: str) -> str:
        if name == self.outputs[0] and row.get("inplace"):
            name = row["inplace"]
        shared = row.get("memory", "contiguous")
        if shared == "broadcast" and name in self.outputs:
            shared = "contiguous"
        return str(row.get(f"{name}.memory", shared))


class Capabilities(Struct, frozen=True):
    """What a kernel declares. A tensor that `dtypes` does not name may have any dtype."""

    dtypes: dict[str, tuple[str, ...]]
    memory: dict[str, tuple[str, ...]]
    layouts: tuple[str, ...]
    inplace: bool = False
    # It returns its results, in place of writing them.
    returns: bool = False
    # Which of `validate`, `infer` and `builder` it brings.
    hooks: tuple[str, ...] = ()
    tolerance: dict[str, Allowance] = {}


class BackendInfo(Struct, frozen=True):
    name: str
    # The `--backend` value that loads it.
    source: str
    offers: dict[str, Capabilities]
    device: str = ""
    # The known-failures file that ships with it.
    known: str | None = None


class FixtureInfo(Struct, frozen=True):
    name: str
    # Its own columns with their types, and those of them that every row must have.
    columns: dict[str, Any] = {}
    required: tuple[str, ...] = ()
    # The kernel option that it tests. Such a fixture also runs on the backend `contract`.
    hook: str | None = None
    # Its rows describe the operator's tensors and attributes.
    describes: bool = True


class Catalog(Struct, frozen=True):
    operators: dict[str, Signature]
    fixtures: dict[str, FixtureInfo]
    backends: dict[str, BackendInfo]
    # Backends that cannot start here, and how to get each.
    unavailable: dict[str, str] = {}
    versions: dict[str, str] = {}
    # Every backend that has been loaded, in the run or not.
    names: tuple[str, ...] = ()
    # The files and modules that define an operator or a fixture.
    definers: tuple[str, ...] = ()


class Inferred(Struct, frozen=True):
    """The shapes and dtypes of a row's tensors, outputs included, in NCHW order."""

    shapes: dict[str, tuple[int, ...]]
    dtypes: dict[str, str]
