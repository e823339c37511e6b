"""Describes the backends and executes cases. It normally lives in a process of its own."""

import math
import platform
import sys
import traceback
from collections import Counter
from contextlib import suppress
from importlib import metadata

import numpy as np
from msgspec.structs import replace

from valfw.backends.base import Backend
from valfw.errors import (
    BadRow,
    CannotStart,
    Failed,
    NoBackend,
    Refused,
    Unavailable,
    Unsupported,
    UsageError,
    ValfwError,
    text_of,
)
from valfw.fixtures.registry import FIXTURES
from valfw.fixtures.timed import TimedCase
from valfw.harness.context import CaseContext
from valfw.harness.data import data_for, describe, infer_outputs
from valfw.harness.description import Description
from valfw.model.binding import Binding
from valfw.model.case import Bound, Case, Outcome, Row
from valfw.model.catalog import BackendInfo, Capabilities, Catalog, Effort, Inferred
from valfw.model.failure import Failure, Raised, Remark
from valfw.names import BUILTIN_BACKENDS, ERROR, GRADIENT_SUFFIX
from valfw.operators.operator import Operator
from valfw.operators.registry import all_operators
from valfw.settings import DEFAULT_BACKENDS, Settings
from valfw.tensors.forms import FAR_ROOM
from valfw.worker import effort
from valfw.worker.backend_registry import BackendRegistry
from valfw.worker.clock import Clock
from valfw.worker.tracing import Tracer
from valfw.worker.watch import CaseWatch, patience

# After so many waits in vain, a backend's threads are taken to be meant to stay.
_WAITS_FOR_THREADS = 3


class Worker:
    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        """Without a `clock` it runs in the caller's process, which a stray read must not end."""
        self._settings, self._clock, self._isolated = settings, clock or Clock(), bool(clock)
        self.backends = BackendRegistry(settings, self._clock)
        self.operators = all_operators()
        if settings.make_backend:
            [backend] = self.backends.named.values()
            self.operators = {name: kernel.operator for name, kernel in backend._kernels.items()}
        self._first_cases: dict[tuple[object, ...], Case] = {}
        self._waits: Counter[str] = Counter()
        self._timed: dict[str, TimedCase] = {}
        # Set once a device can no longer be used, so that the process must be replaced.
        self.broken = False
        # Whether the latest case left a thread running.
        self.left_thread = False

    def catalog(self) -> Catalog:
        backends: dict[str, BackendInfo] = {}
        unavailable = {}
        for source in self._settings.backends or DEFAULT_BACKENDS:
            try:
                backends |= self._backends_of(source)
            except Unavailable as error:
                if self._settings.backends:
                    raise CannotStart(source, str(error)) from None
                unavailable[source] = str(error)
        if not backends:
            raise NoBackend(f"no valfw.Backend is defined in {', '.join(self._settings.backends)}")
        return Catalog(
            operators={name: operator.signature for name, operator in self.operators.items()},
            fixtures={name: fixture.info for name, fixture in FIXTURES.items()},
            backends=backends,
            unavailable=unavailable,
            versions=_versions(),
            names=tuple(self.backends.named),
            definers=tuple(self.backends.definers),
        )

    def _backends_of(self, source: str) -> dict[str, BackendInfo]:
        if source == "contract":
            return {source: BackendInfo(source, source, {})}
        loaded = self.backends.load(source)
        if not loaded and source not in self.backends.definers:
            raise NoBackend(f"no valfw.Backend is defined in {source}, nor an operator or fixture")
        infos = {}
        for backend in loaded:
            device = self.backends.start(backend)
            kernels = self._kernels(backend, source)
            if backend._room() < FAR_ROOM:
                kernels = {name: kernel.without_form("far") for name, kernel in kernels.items()}
            infos[backend.name] = BackendInfo(backend.name, source, kernels, device, backend._known)
        return infos

    def _kernels(self, backend: Backend, source: str) -> dict[str, Capabilities]:
        """Those of a built-in operator that the project hides are left out."""
        kernels = {}
        for name, kernel in backend._kernels.items():
            # A project's operator that hides a built-in one may have no gradients.
            operator = (
                self.operators.get(name) or self.operators[name.removesuffix(GRADIENT_SUFFIX)]
            )
            current = operator.signature.source
            if kernel.operator.signature.source == current:
                kernels[name] = kernel.capabilities
            elif source not in BUILTIN_BACKENDS:
                raise UsageError(
                    f"the backend {backend.name} has a kernel for the built-in {name}, which "
                    f"{current} then hides; define an operator before its kernels"
                )
        return kernels

    def infer(self, operator: str, row: Row) -> Inferred:
        """Raises BadRow if the row breaks a rule."""
        description = self._describe(self.operators[operator], row)
        try:
            with np.errstate(all="ignore"):
                outputs = description.runnable_outputs(infer_outputs(description))
                tensors = description.inputs | outputs
        except Refused as error:
            raise _invalid(error) from None
        shapes = {name: info.shape for name, info in tensors.items()}
        return Inferred(shapes, {name: info.dtype_name for name, info in tensors.items()})

    def effort(self, operator: str, row: Row) -> Effort:
        """Raises BadRow if the row breaks a rule, or the reference does not take it."""
        # The gradients take a like effort, and their description would take running the reference.
        forward = self.operators[operator].forward
        return effort.of(self._describe(forward or self.operators[operator], row))

    def rehearse(self, case: Case) -> None:
        """Run the reference as the case would, without the kernel: does the process survive?"""
        kernel = self.backends.started(case.backend)._kernels[case.operator]
        with suppress(ValfwError), np.errstate(all="ignore"):
            description = self._describe(self.operators[case.operator], case.row)
            data = data_for(description, case.seed, kernel.limits)
            data.second  # noqa: B018  (evaluated on first use)

    def _describe(self, operator: Operator, row: Row) -> Description:
        shapes = Binding(operator.signature, row).shapes
        elements = sum(map(math.prod, shapes.values()))
        self._clock.start("reference", patience(self._settings.timeout, elements))
        return describe(operator, row)

    def execute(self, case: Case, reraise: bool = False) -> Outcome:
        """Raises BadRow. With `reraise`, a kernel's exception gets through, for the debugger."""
        try:
            backend = None if case.backend == "contract" else self.backends.started(case.backend)
        except Unavailable as error:  # it did start in an earlier worker, and may again
            text = f"the kernel was not judged, because its backend no longer starts: {error}"
            return Outcome("failed", Failure(ERROR, Remark(text)))
        # Each set of dtypes may be compiled on its first call.
        dtypes = (value for column, value in case.row.items() if column.endswith("dtype"))
        first = self._first_cases.setdefault((backend, case.operator, *dtypes), case) is case
        tracer = Tracer(backend._kernels[case.operator].code) if backend and case.traced else None
        state = self.backends.state(backend)
        watch = CaseWatch(self._clock, case.timeout, state, first, backend, tracer)
        context = CaseContext(
            case,
            self.operators[case.operator],
            backend,
            backend._kernels[case.operator] if backend else None,
            watch,
            fences=self._isolated,
            save=self._settings.save,
        )
        outcome = self._outcome(context, reraise)
        if self._isolated and self._waits[case.backend] < _WAITS_FOR_THREADS:
            watch.join_threads()
        self.left_thread = bool(watch.new_threads())
        if self.left_thread:
            self._waits[case.backend] += 1
        return replace(outcome, branches=tracer.branches()) if tracer else outcome

    def _outcome(self, context: CaseContext, reraise: bool) -> Outcome:
        try:
            with np.errstate(all="ignore"):
                if context.case.timed:
                    return self._timed_case(context).turn(context)
                return FIXTURES[context.case.fixture].execute(context)
        except Refused as error:
            raise _invalid(error) from None
        except Unsupported as why:
            return Outcome("skipped", reason=text_of(why) or "unsupported")
        except Failed as error:
            if error.failure.check == "exception":
                if reraise and error.__cause__:
                    raise error.__cause__ from None
                self._check_device(context)
                if self.broken and isinstance(detail := error.failure.detail, Raised):
                    detail = replace(detail, broke_device=True)
                    error.failure = replace(error.failure, detail=detail)
            return Outcome("failed", error.failure, bound=error.bound or Bound())
        except ValfwError:
            raise
        except Exception:
            text = f"valfw itself failed, so the kernel was not judged:\n{traceback.format_exc()}"
            return Outcome("failed", Failure(ERROR, Remark(text)))

    def _timed_case(self, context: CaseContext) -> TimedCase:
        assert context.backend
        key = f"{context.case.id} {context.case.row}"
        if key not in self._timed:
            device = context.backend._hardware(self.backends.start(context.backend))
            self._timed[key] = TimedCase(context, device)
        return self._timed[key]

    def _check_device(self, context: CaseContext) -> None:
        try:
            if context.backend:
                context.call(context.backend.synchronize)
        except (Failed, Unsupported):
            self.broken = True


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
