"""Faulty kernels, each with a fixed twin. One function gives both, by its `bug` switch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from inspect import isclass
from typing import Any

import numpy as np

import valfw

KINDS = (
    "strides",
    "offset",
    "tail",
    "degenerate",
    "layout",
    "launch limit",
    "overflow",
    "narrow",
    "special",
    "rounding",
    "saturation",
    "attributes",
    "stray write",
    "stray read",
    "unwritten",
    "input changed",
    "in place",
    "stale",
    "race",
    "crash",
    "description",
    "32-bit offset",
    "size band",
    "counter",
    "range",
    "configuration",
    "stream",
)
FAMILIES = (
    "addressing",
    "shapes",
    "arithmetic",
    "edge_values",
    "attributes",
    "effects",
    "subtle",
    "fast_paths",
    "reported",
    "own",
    "catalogue",
    "catalogue_held_out",
    "catalogue_third",
    "catalogue_fourth",
)
# Precommit is not meant to catch these. The second needs Triton.
HIDDEN = ("benchmarks.kernels.faults.hidden", "benchmarks.kernels.gpu.faults.hidden")
# Slow to import. The names of their faults start with these words.
COMPILED = ("numba", "opencl")
# The options of a kernel that takes nothing but dense tensors.
DENSE = {"memory": ["contiguous"]}
DENSE_F32 = {**DENSE, "dtypes": ["f32"]}


@dataclass(frozen=True)
class Fault:
    name: str
    operator: str
    kind: str
    code: Callable[..., Any]
    options: dict[str, Any]
    # It cannot show in a tensor of 64 elements or fewer.
    sized: bool = False
    # The same case always fails, whatever ran before it.
    steady: bool = True
    # The result is only a little wrong.
    subtle: bool = False
    # It returns its result.
    function: bool = False
    opencl: bool = False
    # It takes torch tensors on a GPU.
    cuda: bool = False

    @property
    def family(self) -> str:
        return self.code.__module__.partition("faults.")[2].partition(".")[0]

    @property
    def selectors(self) -> set[str]:
        return {self.name, self.operator, self.family}

    @property
    def dangerous(self) -> bool:
        """It may corrupt or stall its process, so it must not share one."""
        strays = self.kind in ("stray write", "stray read", "crash", "32-bit offset")
        return self.opencl or self.cuda or strays

    def twin(self, bug: bool) -> Callable[..., Any]:
        if isclass(self.code):
            return type(self.name, (self.code,), {"bug": bug})
        return partial(np.errstate(all="ignore")(self.code), bug=bug)

    def backend(self, bug: bool) -> valfw.Backend:
        name = self.name if bug else f"{self.name}_fixed"
        if self.cuda:
            backend = valfw.TorchBackend(name)
        elif self.opencl:
            backend = valfw.OpenCLBackend(name)
        else:
            backend = valfw.Backend(name)
        code = partial(self.twin(bug), backend) if self.opencl else self.twin(bug)
        register = backend.function if self.function else backend.kernel
        register(self.operator, **self.options)(code)
        return backend


_FAULTS: dict[str, Fault] = {}


def fault(operator: str, kind: str, **options: Any) -> Callable[[Any], Any]:
    """Register a pair of twins. `options` are the flags of `Fault` and the kernel's own."""
    flags = {key: options.pop(key) for key in [*options] if key in Fault.__annotations__}

    def register(code: Any) -> Any:
        assert kind in KINDS
        assert code.__name__ not in _FAULTS
        _FAULTS[code.__name__] = Fault(code.__name__, operator, kind, code, options, **flags)
        return code

    return register


def load(names: list[str] | None = None) -> list[Fault]:
    """The faults with these names, or all."""
    compiled = [c for c in COMPILED if not names or any(name.startswith(c) for name in names)]
    for family in (*FAMILIES, *(f"in_{c}" for c in compiled)):
        import_module(f"{__name__}.{family}")
    for package in HIDDEN:
        if names and not _FAULTS.keys() >= set(names):
            import_module(package)
    return [_FAULTS[name] for name in names or _FAULTS]


def select(faults: list[Fault], words: Sequence[str] | None) -> list[Fault]:
    """Those that a driver's `--only` gives, by their name, their operator or their family."""
    if not words:
        return faults
    known = {word for fault in faults for word in fault.selectors}
    if unknown := [word for word in words if word not in known]:
        raise SystemExit(f"--only: no fault, operator or family is called {unknown[0]!r}")
    return [fault for fault in faults if fault.selectors.intersection(words)]
