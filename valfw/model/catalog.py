"""What collection must know of operators, backends and fixtures, as plain picklable data.

The code behind them is loaded in the worker alone, where it may crash.
"""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from valfw.model.patterns import Shape
from valfw.model.signature import Signature
from valfw.syntax.expressions import Condition


class Capabilities(Struct, frozen=True):
    """What a kernel declares. A tensor that `dtypes` does not name may have any dtype."""

    dtypes: dict[str, tuple[str, ...]]
    memory: dict[str, tuple[str, ...]]
    layouts: tuple[str, ...]
    where: tuple[Condition, ...] = ()
    inplace: bool = False
    # It returns its results, in place of writing them.
    returns: bool = False
    # Which of `validate`, `infer` and `builder` it brings.
    hooks: tuple[str, ...] = ()
    # The keywords that it gets only because it asks for them.
    opted_in: tuple[str, ...] = ()

    def without_form(self, form: str) -> "Capabilities":
        memory = {n: tuple(f for f in forms if f != form) for n, forms in self.memory.items()}
        return replace(self, memory=memory)


class BackendInfo(Struct, frozen=True):
    name: str
    # The `--backend` value that loads it.
    source: str
    # By operator.
    kernels: dict[str, Capabilities]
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

    shapes: dict[str, Shape]
    dtypes: dict[str, str]


class Effort(Struct, frozen=True):
    """What one run of a reference takes, in measures that are the same on every run."""

    # The most memory that it holds at once.
    bytes: int
    # The lines of its own code that it executes.
    lines: int
