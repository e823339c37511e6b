"""The backends of one process: each loaded once, started once, and with its own float modes."""

from collections.abc import Iterable

from valfw.backends.base import Backend
from valfw.errors import Unavailable, UsageError
from valfw.fixtures.registry import FIXTURES
from valfw.names import BUILTIN_BACKENDS
from valfw.operators.registry import all_operators
from valfw.worker import loading
from valfw.worker.floating import Modes


class BackendRegistry:
    def __init__(self, sources: Iterable[str]) -> None:
        self.named: dict[str, Backend] = {}
        # The sources that define operators or fixtures.
        self.definers: list[str] = []
        self._plain = Modes()
        self._sources: dict[str, list[Backend]] = {}
        self._modes: dict[Backend, Modes] = {}
        self._devices: dict[Backend, str] = {}
        self.adopt(loading.installed())
        # Built-in backends wait until a case needs them, which keeps restarts short.
        for source in sources:
            if source not in BUILTIN_BACKENDS:
                self.load(source)

    def load(self, source: str) -> list[Backend]:
        if source not in self._sources:
            if source in self.named and source not in BUILTIN_BACKENDS:
                return [self.named[source]]
            defined = len(all_operators()), len(FIXTURES)
            self._sources[source] = self.adopt(loading.load(source, [*self.named]))
            if defined != (len(all_operators()), len(FIXTURES)):
                self.definers.append(source)
        return self._sources[source]

    def start(self, backend: Backend) -> str:
        """The name of its device."""
        if backend not in self._devices:
            try:
                with self.modes(backend):
                    self._devices[backend] = str(backend.start())
            except Unavailable:
                raise
            except Exception as error:
                raise loading.explained(f"the backend {backend.name}", error) from None
        return self._devices[backend]

    def started(self, name: str) -> Backend:
        if name not in self.named:
            self.load(name)
        self.start(self.named[name])
        return self.named[name]

    def modes(self, backend: Backend | None) -> Modes:
        return self._modes[backend] if backend else Modes(self._plain)

    def adopt(self, backends: list[Backend]) -> list[Backend]:
        for backend in backends:
            taken = self.named.setdefault(backend.name, backend) is not backend
            if taken or backend.name == "contract":
                raise UsageError(f"two backends are named {backend.name!r}")
            self._modes.setdefault(backend, Modes(self._plain))  # as its import left them
        self._plain.restore()
        return backends
