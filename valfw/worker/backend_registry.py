"""The backends of one process: each loaded once, started once, and with a state of its own."""

from valfw.backends.base import Backend
from valfw.errors import Unavailable, UsageError
from valfw.fixtures.registry import FIXTURES
from valfw.names import BUILTIN_BACKENDS
from valfw.operators.registry import all_operators
from valfw.settings import Settings
from valfw.worker import loading
from valfw.worker.clock import Clock
from valfw.worker.process_state import ProcessState
from valfw.worker.watch import LOAD_SECONDS, patience


class BackendRegistry:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self.named: dict[str, Backend] = {}
        # The sources that define operators or fixtures.
        self.definers: list[str] = []
        self._clock, self._settings = clock, settings
        self._plain = ProcessState()
        self._sources: dict[str, list[Backend]] = {}
        self._states: dict[Backend, ProcessState] = {}
        self._devices: dict[Backend, str] = {}
        clock.start("load", LOAD_SECONDS)
        self.adopt([settings.make_backend()] if settings.make_backend else loading.installed())
        # Built-in backends wait until a case needs them, which keeps restarts short.
        for source in (*settings.modules, *settings.backends):
            if source not in BUILTIN_BACKENDS:
                self.load(source)

    def load(self, source: str) -> list[Backend]:
        if source not in self._sources:
            if source in self.named and source not in BUILTIN_BACKENDS:
                return [self.named[source]]
            self._clock.set_subject(self._settings.shown(source))
            self._clock.start("load", LOAD_SECONDS)
            before = _definitions()
            module = loading.load(source, [*self.named])
            self._sources[source] = self.adopt(loading.backends_in(module))
            # Another source may have imported this one already.
            after = _definitions()
            if after != before or any(f.__module__ == module.__name__ for f in after):
                self.definers.append(source)
        return self._sources[source]

    def start(self, backend: Backend) -> str:
        """The name of its device."""
        if backend not in self._devices:
            subject = f"the backend {backend.name}"
            self._clock.set_subject(subject)
            self._clock.start("start", patience(self._settings.timeout))
            try:
                with self.state(backend):
                    self._devices[backend] = str(backend.start())
            except (Unavailable, KeyboardInterrupt):
                raise
            except BaseException as error:
                raise loading.explained(subject, error) from None
        return self._devices[backend]

    def started(self, name: str) -> Backend:
        if name not in self.named:
            self.load(name)
        self.start(self.named[name])
        return self.named[name]

    def state(self, backend: Backend | None) -> ProcessState:
        return self._states[backend] if backend else ProcessState(self._plain)

    def adopt(self, backends: list[Backend]) -> list[Backend]:
        for backend in backends:
            taken = self.named.setdefault(backend.name, backend) is not backend
            if taken or backend.name == "contract":
                raise UsageError(f"two backends are named {backend.name!r}")
            self._states.setdefault(backend, ProcessState(self._plain))  # as its import left it
        self._plain.restore()
        return backends


def _definitions() -> list[object]:
    references = [operator.reference.function for operator in all_operators().values()]
    return [*references, *(fixture.function for fixture in FIXTURES.values() if fixture.function)]
