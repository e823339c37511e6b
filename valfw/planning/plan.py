"""Decides which cases a run has."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from valfw.datasets.library import Library
from valfw.errors import BadRow, SpecError, UsageError, suggest
from valfw.limits import MAX_CASES
from valfw.model.case import Case, Row
from valfw.model.catalog import Catalog, Inferred
from valfw.model.ids import digest, row_id
from valfw.names import BUILTIN_BACKENDS
from valfw.planning.expand import checked, expand, require_rows
from valfw.planning.matching import assign, offers_for
from valfw.settings import Settings
from valfw.suites.known import Entry, read_known, unknown_name, with_defaults
from valfw.suites.locate import BUILTIN_SUITES, project_suites, suite_id
from valfw.suites.reader import SuiteReader, Test

# A case, and the known-failure entries that match it.
Planned = tuple[Case, tuple[Entry, ...]]
# Past this many rows of one test, an entry is given the benefit of the doubt.
_SEARCHED_ROWS = 100_000


class Plan:
    def __init__(
        self, settings: Settings, catalog: Catalog, infer: Callable[[str, Row], Inferred]
    ) -> None:
        self.settings, self.catalog, self._infer = settings, catalog, infer
        self.entries = [entry for path in settings.known for entry in read_known(path, catalog)]
        for backend in catalog.backends.values():
            if backend.known:
                self.entries += read_known(Path(backend.known), catalog, backend.name)
        # By operator and backend.
        self.not_offered: Counter[tuple[str, str]] = Counter()
        # The cases that each entry matches, before sharding and selection by id.
        self.matched: Counter[Entry] = Counter()
        self.selection = hashlib.blake2b(digest_size=8)
        self._libraries: dict[tuple[Path, ...], Library] = {}
        self._tests: list[Test] = []
        self._unread: list[str] = []
        self._count = 0

    def reader(self, path: Path) -> SuiteReader:
        # A suite that is run from elsewhere still finds the datasets/ beside its folder.
        beside = [] if path.parent == BUILTIN_SUITES else [path.parent.parent / "datasets"]
        folders = (*self.settings.datasets, *beside)
        if folders not in self._libraries:
            self._libraries[folders] = Library(folders)
        return SuiteReader(self.catalog, self._libraries[folders])

    def suite(self, path: Path, wanted: Sequence[str] = ()) -> Iterator[tuple[Test, list[Planned]]]:
        """The tests of a file that run, with their cases. See `Selection` for `wanted`."""
        if path.parent == BUILTIN_SUITES and not wanted and not self._offered(path.stem):
            self._unread.append(path.stem)
            return
        reader = self.reader(path)
        tests = reader.read(path)
        for error in reader.errors:
            raise error
        self._tests += tests
        file, missing = suite_id(path, self.settings), set(wanted)
        for test in tests:
            name = "::".join(test.names)
            groups = {w for w in wanted if f"{name}::".startswith(f"{w}::")}
            ids = {f"{file}::{w}" for w in wanted if w.startswith(f"{name}[")}
            in_mode = self.settings.mode in (*test.markers, "all")
            whole = (in_mode and not wanted) or name in groups or (in_mode and bool(groups))
            missing -= groups
            require_rows(test, self.settings.seed)
            if whole or ids:
                planned = [
                    p for p in self.cases(test, f"{file}::{name}") if whole or p[0].id in ids
                ]
                missing -= {case.id.removeprefix(f"{file}::") for case, _ in planned if ids}
                yield test, planned
        if missing and not self.settings.shard:
            raise UsageError(
                f"{file} has no test or case {min(missing)!r} with these backends and this seed"
            )

    def cases(self, test: Test, test_id: str) -> Iterator[Planned]:
        """The backends of a row follow each other, so that they share its data and reference."""
        seed, shard, operator = self.settings.seed, self.settings.shard, test.signature.name
        offers, infer = offers_for(test, self.catalog), partial(self.infer, test)
        entries = {b: [e for e in self.entries if e.covers(operator, b)] for b in offers}
        listed = expand(test, seed, infer)
        self.selection.update(ascii([test_id, *offers, *(row.id for row in listed)]).encode())
        timeout = test.keys.timeout or self.settings.timeout
        shared = test.keys.tolerance, seed, timeout, test.location
        for name, row, backend, offered in assign(test, listed, offers, infer):
            known: tuple[Entry, ...] = ()
            if offered and entries[backend]:
                names = with_defaults(row, test.signature)
                known = tuple(entry for entry in entries[backend] if entry.matches(names))
                self.matched.update(known)
            if shard and int(digest(name), 16) % shard[1] != shard[0] - 1:
                continue
            if not offered:
                self.not_offered[operator, backend] += 1
                continue
            self._count += 1
            if self._count > MAX_CASES:
                raise SpecError(test.location, f"past the limit of {MAX_CASES:,} cases a run")
            case_id = f"{test_id}[{backend}-{name}]" if name else f"{test_id}[{backend}]"
            yield Case(case_id, operator, backend, test.fixture.name, row, *shared), known

    def warnings(self) -> Iterator[str]:
        """Known failures that can match no case, in any mode or sample; and unknown backends."""
        doubtful = [entry for entry in self.entries if not (entry.shipped or self.matched[entry])]
        # The run may have named only some of the project's suites.
        paths = project_suites(self.settings) if doubtful else []
        tests = [*self._tests, *(test for path in paths for test in self.reader(path).read(path))]
        for entry in doubtful:
            if not self._may_match(entry, tests):
                why = unknown_name(entry, tests) or entry.reason
                yield f"{entry.location}: this known failure matches no case: {why}"
        yield from map(str, self.unknown_backends(self._tests))
        if self._unread and not self._count:
            yield f"no backend has a kernel for {', '.join(self._unread)}"

    def unknown_backends(self, tests: Sequence[Test]) -> Iterator[SpecError]:
        names = dict.fromkeys([*self.catalog.names, *BUILTIN_BACKENDS])
        for test in tests:
            for name in (name for name in test.keys.backends if name not in names):
                yield SpecError(
                    test.location, f"no backend {name!r} is loaded{suggest(name, names)}"
                )

    def infer(self, test: Test, row: Row) -> Inferred:
        try:
            return self._infer(test.signature.name, row)
        except BadRow as error:
            raise SpecError(test.location, f"the row {row_id(row)} cannot run: {error}") from None

    def _offered(self, operator: str) -> bool:
        """Built-in suites are named for their operators: the others' need not be read."""
        backends = self.catalog.backends.values()
        return any(backend.name == "contract" or operator in backend.offers for backend in backends)

    def _may_match(self, entry: Entry, tests: list[Test]) -> bool:
        if any(b in BUILTIN_BACKENDS and b not in self.catalog.backends for b in entry.backends):
            return True  # it is about a backend that this run does not have
        seed = self.settings.seed
        for test in tests:
            if not any(
                entry.covers(test.signature.name, b) for b in offers_for(test, self.catalog)
            ):
                continue
            listed = expand(test, seed, partial(self.infer, test)) if test.keys.vary else []
            varied = (row | extra for _, row, extras in listed for extra in extras)
            rows = chain(varied, checked(test, test.dataset.rows(seed, sampled=False)))
            for i, row in enumerate(rows):
                if i == _SEARCHED_ROWS or entry.matches(with_defaults(row, test.signature)):
                    return True
        return False
