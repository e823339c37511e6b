"""Decides which cases a run has."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from valfw.datasets.library import Library
from valfw.errors import BadRow, SpecError, UsageError
from valfw.generation.suite import Tests, generate
from valfw.limits import MAX_CASES
from valfw.model.case import Case, Row
from valfw.model.catalog import Capabilities, Catalog, Effort, Inferred
from valfw.model.ids import digest, row_id
from valfw.model.signature import Signature
from valfw.names import BUILTIN_BACKENDS
from valfw.planning import self_test
from valfw.planning.coverage import Coverage
from valfw.planning.expand import checked, expand, require_rows
from valfw.planning.matching import Matcher, kernels_for
from valfw.planning.selection import WHOLE, Selection, default_suites, select
from valfw.settings import SPECIAL_MODES, Settings
from valfw.suites.known import Entry, names_of, read_known, unknown_name
from valfw.suites.locate import BUILTIN_SUITES, GENERATED, generated_suite, project_suites, suite_id
from valfw.suites.reader import SuiteReader, Test

# Past this many rows of one test, an entry is given the benefit of the doubt.
_SEARCHED_ROWS = 100_000


class Planned(NamedTuple):
    case: Case
    # The known-failure entries that match it.
    known: tuple[Entry, ...]


class Oracle(Protocol):
    """What planning asks of the worker. Both raise BadRow."""

    def infer(self, operator: str, row: Row) -> Inferred: ...

    def effort(self, operator: str, row: Row) -> Effort: ...


class Plan:
    def __init__(self, settings: Settings, catalog: Catalog, oracle: Oracle) -> None:
        self.settings, self.catalog, self._oracle = settings, catalog, oracle
        self.entries = [entry for path in settings.known for entry in read_known(path, catalog)]
        for backend in catalog.backends.values():
            if backend.known:
                self.entries += read_known(Path(backend.known), catalog, backend.name)
        # By operator and backend.
        self.not_offered: Counter[tuple[str, str]] = Counter()
        # The cases that each entry matches, before sharding and selection by id.
        self.matched: Counter[Entry] = Counter()
        self.digest = hashlib.blake2b(digest_size=8)
        self.coverage = Coverage(settings, catalog)
        self._libraries: dict[tuple[Path, ...], Library] = {}
        self._read: dict[tuple[Path, bool], list[Test]] = {}
        self._count = 0
        self._is_self_test = self.thinned = False

    def select(self, arguments: Sequence[str]) -> Selection:
        """With no arguments, an operator of the project's that no suite is for gets one."""
        selection = select(arguments, self.settings, self.catalog)
        self.coverage.named |= selection.named
        if not arguments:
            self.coverage.whole_project = True
            self._is_self_test = self_test.is_self_test(self.settings, self.catalog)
            selection.wanted |= {generated_suite(n): [] for n in self._without_suite(selection)}
        return selection

    def _without_suite(self, selection: Selection) -> list[str]:
        offered = {name for backend in self.catalog.backends.values() for name in backend.kernels}
        candidates = [
            signature.name
            for signature in self.catalog.operators.values()
            if signature.name in offered and not signature.builtin and self._can_generate(signature)
        ]
        if not candidates:
            return []
        paths = [path for path in selection.wanted if path.parent != BUILTIN_SUITES]
        tests = [test for path in paths for test in self.tests(path)]
        if self.settings.mode in SPECIAL_MODES:
            tests = [test for test in tests if test.runs_in(self.settings.mode)]
        covered = {test.signature.name for test in tests}
        return [name for name in candidates if name not in covered]

    def _can_generate(self, signature: Signature) -> bool:
        """Without `shapes`, only a guess could say how the shapes of several inputs go together."""
        specs = [signature.specs[name] for name in signature.inputs]
        if all(spec.shape for spec in specs):
            return True
        forward_inputs = [spec for spec in specs if not spec.gradient_of]
        return len(forward_inputs) == 1 and not project_suites(self.settings)

    def generated(self, operator: str, nightly: bool = True) -> Tests:
        """Raises BadRow."""
        measure = partial(self._oracle.effort, operator)
        seed = self.settings.seed if nightly else None
        signature = self.catalog.operators[operator]
        return generate(signature, self.kernels_to_suit(operator), measure, seed)

    def kernels_to_suit(self, operator: str) -> dict[str, Capabilities]:
        """By backend, those whose dtypes and conditions a generated suite is made for."""
        backends = self.catalog.backends.items()
        return {name: b.kernels[operator] for name, b in backends if operator in b.kernels}

    def reader(self, path: Path, nightly: bool = True) -> SuiteReader:
        # A suite that is run from elsewhere still finds the datasets/ beside its folder.
        beside = [] if path.parent == BUILTIN_SUITES else [path.parent.parent / "datasets"]
        folders = (*self.settings.datasets, *beside)
        if folders not in self._libraries:
            self._libraries[folders] = Library(folders)
        generated = partial(self.generated, nightly=nightly)
        return SuiteReader(self.catalog, self._libraries[folders], generated)

    def tests(self, path: Path, wanted: Sequence[str] = ()) -> list[Test]:
        """Raises the first mistake in the file."""
        nightly = self.settings.mode != "precommit" or bool(wanted)
        if (path, nightly) not in self._read:
            reader = self.reader(path, nightly)
            tests = reader.read(path)
            if reader.errors:
                raise reader.errors[0]
            self._read[path, nightly] = tests
        return self._read[path, nightly]

    def suite(self, path: Path, wanted: Sequence[str] = ()) -> Iterator[tuple[Test, list[Planned]]]:
        """The tests of a file that run, with their cases. See `Selection` for `wanted`."""
        if path.parent == BUILTIN_SUITES and not wanted and not self._offered(path.stem):
            return
        file, missing = suite_id(path, self.settings), set(wanted) - {WHOLE}
        everything = not wanted or WHOLE in wanted
        self.digest.update(ascii(sorted(wanted)).encode())
        for test in self.tests(path, wanted):
            self.coverage.note_test(path, test)
            require_rows(test, self.settings.seed)
            name = "::".join(test.names)
            groups = {w for w in wanted if f"{name}::".startswith(f"{w}::")}
            ids = {f"{file}::{w}": w for w in wanted if w.startswith(f"{name}[")}
            in_mode = test.runs_in(self.settings.mode)
            whole = name in groups or (in_mode and (bool(groups) or everything))
            missing -= groups
            if not (whole or ids):
                continue
            planned = []
            # A case that is named may be the rerun of one that failed in nightly.
            every_config = self.settings.mode != "precommit" or bool(ids)
            for case, known, in_shard in self.cases(path, test, every_config):
                missing.discard(ids.get(case.id, ""))
                if in_shard and (whole or case.id in ids):
                    planned.append(Planned(case, known))
            yield test, planned
        if missing:
            raise UsageError(
                f"{file} has no test or case {min(missing)!r} with these backends and this seed"
            )

    def cases(
        self, path: Path, test: Test, every_config: bool = False
    ) -> Iterator[tuple[Case, tuple[Entry, ...], bool]]:
        """Each with its known failures, and whether it is in this shard.

        The backends of a row follow each other, so that they share its data and reference.
        """
        test_id = "::".join([suite_id(path, self.settings), *test.names])
        seed, operator = self.settings.seed, test.signature.name
        kernels, infer = kernels_for(test, self.catalog), partial(self.infer, test)
        entries = {b: [e for e in self.entries if e.covers(operator, b)] for b in kernels}
        listed = expand(test, seed, infer)
        if self._is_self_test and test.generated and path.parent in (BUILTIN_SUITES, GENERATED):
            listed = self_test.thinned(listed, test.signature, f"{seed} {test_id}")
            self.thinned = True
        self.digest.update(ascii([test_id, *kernels, *(row.id for row in listed)]).encode())
        timeout = test.keys.timeout or self.settings.timeout
        mode: Any = test.keys.mode if test.keys.mode in SPECIAL_MODES else ""
        shared = test.keys.tolerance, seed, timeout, test.location
        further = mode, test.keys.repeat_for, every_config
        tally = self.coverage.tally(path, test)
        for match in Matcher(test, kernels, infer, path.parent == BUILTIN_SUITES).matches(listed):
            name, row, backend, offered = match
            if kernels[backend]:
                tally(match)
            in_shard = self._in_shard(name)
            if not offered:
                if in_shard:
                    self.not_offered[operator, backend] += 1
                continue
            known: tuple[Entry, ...] = ()
            if entries[backend]:
                names = names_of(row, test)
                known = tuple(entry for entry in entries[backend] if entry.matches(names))
                self.matched.update(known)
            if in_shard:
                self._count += 1
            if self._count > MAX_CASES:
                raise SpecError(test.location, f"past the limit of {MAX_CASES:,} cases a run")
            case_id = f"{test_id}[{backend}-{name}]" if name else f"{test_id}[{backend}]"
            case = Case(case_id, operator, backend, test.fixture.name, row, *shared, *further)
            yield case, known, in_shard

    def _in_shard(self, name: str) -> bool:
        if not self.settings.shard:
            return True
        index, count = self.settings.shard
        return int(digest(name), 16) % count == index - 1

    def warnings(self) -> Iterator[str]:
        """Known failures that can match no case, in any mode or sample."""
        doubtful = [entry for entry in self.entries if not (entry.shipped or self.matched[entry])]
        if not doubtful:
            return
        # The run may have named only some of the project's suites.
        paths = default_suites(self.settings, self.catalog) if project_suites(self.settings) else []
        tests = [*self.coverage.tests, *(t for path in paths for t in self.reader(path).read(path))]
        for entry in doubtful:
            if not self._may_match(entry, tests):
                why = unknown_name(entry, tests) or entry.reason
                yield f"{entry.location}: this known failure matches no case: {why}"

    def infer(self, test: Test, row: Row) -> Inferred:
        try:
            return self._oracle.infer(test.signature.name, row)
        except BadRow as error:
            raise SpecError(test.location, f"the row {row_id(row)} cannot run: {error}") from None

    def _offered(self, operator: str) -> bool:
        """Built-in suites are named for their operators: the others' need not be read."""
        backends = self.catalog.backends.values()
        return any(b.name == "contract" or operator in b.kernels for b in backends)

    def _may_match(self, entry: Entry, tests: list[Test]) -> bool:
        if any(b in BUILTIN_BACKENDS and b not in self.catalog.backends for b in entry.backends):
            return True  # it is about a backend that this run does not have
        seed = self.settings.seed
        for test in tests:
            backends = kernels_for(test, self.catalog)
            if not any(entry.covers(test.signature.name, backend) for backend in backends):
                continue
            listed = expand(test, seed, partial(self.infer, test)) if test.keys.vary else []
            varied = (row | extra for _, row, extras in listed for extra in extras)
            rows = chain(varied, checked(test, test.dataset.rows(seed, sampled=False)))
            for i, row in enumerate(rows):
                if i == _SEARCHED_ROWS or entry.matches(names_of(row, test)):
                    return True
        return False
