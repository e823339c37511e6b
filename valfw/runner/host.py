"""Holds the loaded backends and executes cases. It normally lives in the runner's process."""

import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import metadata

import numpy as np

from valfw.backends.base import Backend
from valfw.case import Case, Outcome, Row
from valfw.catalog import BackendInfo, Catalog, Inferred
from valfw.errors import BadRow, Failed, Refused, Unavailable, Unsupported, UsageError
from valfw.fixtures.description import Description
from valfw.fixtures.registry import FIXTURES
from valfw.fixtures.run import checked_outputs
from valfw.fixtures.trial import Trial
from valfw.names import BUILTIN_BACKENDS
from valfw.operators.registry import all_operators
from valfw.runner import loading
from valfw.runner.clock import Clock
from valfw.runner.floating import Modes
from valfw.settings import DEFAULT_BACKENDS, Settings
from valfw.tensors.dtypes import name_of

# The limit on a call when none is set: enough for a loop in plain Python.
_SECONDS, _SECONDS_AN_ELEMENT = 15.0, 50e-6
# Drivers compile on a first launch, where the clock cannot see it.
_FIRST_CALL_GRACE = 2.0


class Host:
    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        self._settings, self._clock = settings, clock
        self._plain = Modes()
        self._sources: dict[str, list[Backend]] = {}
        self._modes: dict[Backend, Modes] = {}
        self._devices: dict[Backend, str] = {}
        self._first_cases: dict[tuple[Backend | None, str, object], Case] = {}
        # Set once a device can no longer be used, so that the process must be replaced.
        self.broken = False
        self._named: dict[str, Backend] = {}
        self._definers: list[str] = []
        self._adopt(loading.installed())
        # Built-in backends wait until a case needs them, which keeps restarts short.
        for source in (*settings.modules, *settings.backends):
            if source not in BUILTIN_BACKENDS:
                self._load(source)

    def catalog(self) -> Catalog:
        backends, unavailable = {}, {}
        for source in self._settings.backends or DEFAULT_BACKENDS:
            try:
                if source == "contract":
                    backends[source] = BackendInfo(source, source, {})
                for backend in [] if source == "contract" else self._load(source):
                    offers = {name: kernel.offer for name, kernel in backend._kernels.items()}
                    device, known = self._start(backend), backend._known
                    backends[backend.name] = BackendInfo(
                        backend.name, source, offers, device, known
                    )
            except Unavailable as error:
                if self._settings.backends:
                    raise UsageError(f"the backend {source} cannot start: {error}") from None
                unavailable[source] = str(error)
        if not backends:
            raise UsageError(f"no valfw.Backend is defined in {', '.join(self._settings.backends)}")
        return Catalog(
            operators={name: operator.signature for name, operator in all_operators().items()},
            fixtures={name: fixture.info for name, fixture in FIXTURES.items()},
            backends=backends,
            unavailable=unavailable,
            versions=_versions(),
            names=tuple(self._named),
            definers=tuple(self._definers),
        )

    def infer(self, operator: str, row: Row) -> Inferred:
        """Raises BadRow if the row breaks a rule."""
        description = Description(all_operators()[operator], row)
        try:
            infos = [*description.inputs, *checked_outputs(description, description.infer())]
        except Refused as error:
            raise _invalid(error) from None
        tensors = dict(zip(description.operator.signature.tensors, infos, strict=True))
        shapes = {name: info.shape for name, info in tensors.items()}
        return Inferred(shapes, {name: name_of(info.dtype) for name, info in tensors.items()})

    def execute(self, case: Case, reraise: bool = False) -> Outcome:
        """Raises BadRow. With `reraise`, a kernel's exception gets through, for the debugger."""
        backend = None if case.backend == "contract" else self._backend(case.backend)
        kernel = backend._kernels[case.operator] if backend else None
        watch = partial(self._watch, case, backend)
        trial = Trial(
            case, all_operators()[case.operator], backend, kernel, watch, self._settings.save
        )
        try:
            with np.errstate(all="ignore"):
                return FIXTURES[case.fixture].execute(trial)
        except Refused as error:
            raise _invalid(error) from None
        except Unsupported as why:
            return Outcome("skipped", message=str(why) or "unsupported")
        except Failed as failure:
            if reraise and failure.check == "exception" and failure.__cause__:
                raise failure.__cause__ from None
            if backend and failure.check == "exception":
                try:
                    trial.call(backend.synchronize)
                except (Failed, Unsupported):
                    self.broken = True
            return Outcome("failed", failure.check, str(failure), **failure.details)  # type: ignore[arg-type]

    @contextmanager
    def _watch(
        self, case: Case, backend: Backend | None, elements: int, fence: str
    ) -> Iterator[None]:
        modes = self._modes[backend] if backend else Modes()
        if self._clock:
            first = self._first_cases.setdefault(
                (backend, case.operator, case.row.get("dtype")), case
            )
            grace = _FIRST_CALL_GRACE if first is case else 0.0
            limit = case.timeout or _SECONDS + round(_SECONDS_AN_ELEMENT * elements)
            self._clock.start(limit, grace, fence)
        modes.restore()
        try:
            yield
        finally:
            modes.save()
            self._plain.restore()
            if self._clock:
                self._clock.stop()

    def _load(self, source: str) -> list[Backend]:
        if source not in self._sources:
            if source in self._named and source not in BUILTIN_BACKENDS:
                return [self._named[source]]
            defined = len(all_operators()), len(FIXTURES)
            self._sources[source] = self._adopt(loading.load(source, [*self._named]))
            if defined != (len(all_operators()), len(FIXTURES)):
                self._definers.append(source)
        return self._sources[source]

    def _adopt(self, backends: list[Backend]) -> list[Backend]:
        for backend in backends:
            if (
                self._named.setdefault(backend.name, backend) is not backend
                or backend.name == "contract"
            ):
                raise UsageError(f"two backends are named {backend.name!r}")
            self._modes.setdefault(backend, Modes())  # as its import left them
        self._plain.restore()
        return backends

    def _backend(self, name: str) -> Backend:
        if name not in self._named:
            self._load(name)
        self._start(self._named[name])
        return self._named[name]

    def _start(self, backend: Backend) -> str:
        if backend not in self._devices:
            self._modes[backend].restore()
            try:
                self._devices[backend] = str(backend.start())
            except Unavailable:
                raise
            except Exception as error:
                raise loading.explained(f"the backend {backend.name}", error) from None
            finally:
                self._modes[backend].save()
                self._plain.restore()
        return self._devices[backend]


def _invalid(error: Refused) -> BadRow:
    return BadRow(
        f"the operator requires that {error}; an invalid row belongs under fixture: validate"
    )


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "platform": platform.platform()}
    for package in ("valfw", "numpy", "numba", "pyopencl", "torch", "onnxruntime"):
        with suppress(metadata.PackageNotFoundError):
            if package == "valfw" or package in sys.modules:
                versions[package] = metadata.version(package)
    return versions
