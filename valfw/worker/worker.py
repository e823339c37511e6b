"""Describes the backends and executes cases. It normally lives in the runner's process."""

import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import metadata

import numpy as np

from valfw.backends.base import Backend
from valfw.errors import BadRow, Failed, Refused, Unavailable, Unsupported, UsageError
from valfw.fixtures.registry import FIXTURES
from valfw.fixtures.run import checked_outputs
from valfw.harness.context import CaseContext
from valfw.harness.description import Description
from valfw.model.case import Case, Outcome, Row
from valfw.model.catalog import BackendInfo, Catalog, Inferred
from valfw.operators.registry import all_operators
from valfw.settings import DEFAULT_BACKENDS, Settings
from valfw.tensors.dtypes import name_of
from valfw.worker.backend_registry import BackendRegistry
from valfw.worker.clock import Clock

# The limit on a call when none is set: enough for a loop in plain Python.
_SECONDS, _SECONDS_AN_ELEMENT = 15.0, 50e-6
# Drivers compile on a first launch, where the clock cannot see it.
_FIRST_CALL_GRACE = 2.0


class Worker:
    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        self._settings, self._clock = settings, clock
        self.backends = BackendRegistry((*settings.modules, *settings.backends))
        self._first_cases: dict[tuple[object, ...], Case] = {}
        # Set once a device can no longer be used, so that the process must be replaced.
        self.broken = False

    def catalog(self) -> Catalog:
        backends, unavailable = {}, {}
        for source in self._settings.backends or DEFAULT_BACKENDS:
            if source == "contract":
                backends[source] = BackendInfo(source, source, {})
                continue
            try:
                for backend in self.backends.load(source):
                    offers = {name: kernel.offer for name, kernel in backend._kernels.items()}
                    device, known = self.backends.start(backend), backend._known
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
            names=tuple(self.backends.named),
            definers=tuple(self.backends.definers),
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
        backend = None if case.backend == "contract" else self.backends.started(case.backend)
        kernel = backend._kernels[case.operator] if backend else None
        # Each set of dtypes may be compiled on its first call.
        dtypes = (value for column, value in case.row.items() if column.endswith("dtype"))
        first = self._first_cases.setdefault((backend, case.operator, *dtypes), case)
        watch = partial(self._watch, case, backend, _FIRST_CALL_GRACE * (first is case))
        trial = CaseContext(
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
        self, case: Case, backend: Backend | None, grace: float, elements: int, fence: str
    ) -> Iterator[None]:
        if self._clock:
            limit = case.timeout or _SECONDS + round(_SECONDS_AN_ELEMENT * elements)
            self._clock.start(limit, grace, fence)
        try:
            with self.backends.modes(backend):
                yield
        finally:
            if self._clock:
                self._clock.stop()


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
