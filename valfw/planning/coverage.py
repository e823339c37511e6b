"""Was all that the user named checked? It is told of cases before sharding, so shards agree."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from valfw.errors import SpecError, suggest
from valfw.model.binding import Binding
from valfw.model.catalog import Catalog
from valfw.names import BUILTIN_BACKENDS
from valfw.planning.matching import Match, kernels_for
from valfw.settings import Settings
from valfw.suites.locate import suite_files
from valfw.suites.reader import Test


class Coverage:
    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._settings, self._catalog = settings, catalog
        # The arguments, each with its files; or else all of the project's suites were asked for.
        self.named: dict[str, list[Path]] = {}
        self.whole_project = False
        # All tests of the files that were read, in any mode.
        self._tests: dict[Path, list[Test]] = defaultdict(list)
        # The names of the tests that have cases, and the backends that have any.
        self._with_cases: dict[Path, set[tuple[str, ...]]] = defaultdict(set)
        self._backends: set[str] = set()
        # By operator and backend: whether the kernel takes any `run` row that has elements.
        self._takes_any: dict[tuple[str, str], bool] = {}

    @property
    def tests(self) -> list[Test]:
        return [test for tests in self._tests.values() for test in tests]

    def note_test(self, path: Path, test: Test) -> None:
        self._tests[path].append(test)

    def tally(self, path: Path, test: Test) -> Callable[[Match], None]:
        """What is to be called with each match of a test's rows to a kernel."""
        runs = test.fixture.name == "run" and test.keys.mode != "disabled"

        def note(match: Match) -> None:
            if match.offered:
                self._with_cases[path].add(test.names)
                self._backends.add(match.backend)
            kernel = test.signature.name, match.backend
            undecided = runs and not self._takes_any.get(kernel)
            if undecided and not Binding(test.signature, match.row).empty:
                self._takes_any[kernel] = match.offered

        return note

    def unchecked(self, narrowed: bool = False) -> list[str]:
        """`narrowed` is whether the user chose some cases, and may not have meant the others."""
        narrowed = narrowed or any("::" in argument for argument in self.named)
        found = [*self._arguments(), *self._settings_suites(), *self._unknown_backends()]
        found += self._sources(narrowed)
        if not narrowed:
            found += self._kernels()
        return found

    def without_suite(self) -> list[str]:
        """The project's kernels that no test is about. That may be meant, so it fails nothing."""
        tested = {test.signature.name for test in self.tests}
        own = (b for b in self._catalog.backends.values() if b.source not in BUILTIN_BACKENDS)
        kernels = [f"{name} on {b.name}" for b in own for name in b.kernels if name not in tested]
        return kernels if self.whole_project else []

    def _arguments(self) -> Iterator[str]:
        for argument, paths in self.named.items():
            inside = tuple(filter(None, argument.partition("[")[0].split("::")[1:]))
            names = (names for path in paths for names in self._with_cases[path])
            if not any(test[: len(inside)] == inside for test in names):
                yield f"{argument} has no case: {self._why_none(paths)}"

    def _why_none(self, paths: Sequence[Path]) -> str:
        tests = [test for path in paths for test in self._tests[path]]
        if self._has_kernel(tests):
            return f"no backend takes a row of its tests in mode {self._settings.mode}"
        operators = {test.signature.name for test in tests} or {path.stem for path in paths}
        return f"no backend has a kernel for {', '.join(sorted(operators))}"

    def _has_kernel(self, tests: Iterable[Test]) -> bool:
        return any(any(kernels_for(test, self._catalog).values()) for test in tests)

    def _settings_suites(self) -> Iterator[str]:
        """With other backends than the project's, some of its suites may well have no kernel."""
        settings = self._settings
        if self.whole_project and not settings.backends_chosen and not self._catalog.unavailable:
            for name in settings.suites:
                paths = suite_files(name, [settings.root])
                tests = [test for path in paths for test in self._tests[path]]
                if not self._has_kernel(tests) and (tests or not self._tests_of(paths)):
                    yield f"{name}, of valfw_suites, has no case: {self._why_none(paths)}"

    def _tests_of(self, paths: Sequence[Path]) -> list[Test]:
        """Those that stand in for built-in suites, whose operators the project has hidden."""
        stems = {path.stem for path in paths}
        return [test for test in self.tests if test.signature.name in stems]

    def _sources(self, narrowed: bool) -> Iterator[str]:
        settings, by_source = self._settings, defaultdict(list)
        for backend in self._catalog.backends.values():
            by_source[backend.source].append(backend.name)
        if settings.backends_chosen:
            used = self._backends
        elif self.whole_project and settings.backends:  # in whichever mode
            used = set()
            for test in self.tests:
                kernels = kernels_for(test, self._catalog)
                used |= {name for name, kernel in kernels.items() if kernel}
        else:
            return
        for source, names in by_source.items():
            # The command that reruns a case also names the files that define operators.
            if used.isdisjoint(names) and not (narrowed and source in self._catalog.definers):
                yield f"the backend {settings.shown(source)} has no case in these suites"

    def _kernels(self) -> Iterator[str]:
        for (operator, backend), takes_any in self._takes_any.items():
            if not takes_any and backend not in BUILTIN_BACKENDS:
                yield f"{operator} on {backend} takes none of the rows that have elements"

    def _unknown_backends(self) -> Iterator[str]:
        if not self._settings.backends_left_out:
            yield from dict.fromkeys(map(str, unknown_backends(self.tests, self._catalog)))


def unknown_backends(tests: Iterable[Test], catalog: Catalog) -> Iterator[SpecError]:
    names = dict.fromkeys([*catalog.names, *BUILTIN_BACKENDS])
    for test in tests:
        for name in test.keys.backends:
            if name not in names:
                cause = f"no backend {name!r} is loaded{suggest(name, names)}"
                yield SpecError(test.location, cause)
