"""Decides which cases a run has."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from valfw.case import Case, Row
from valfw.catalog import Catalog, Inferred, Offer
from valfw.errors import BadRow, SpecError, UsageError, suggest
from valfw.limits import MAX_CASES
from valfw.names import BUILTIN_BACKENDS
from valfw.settings import Settings
from valfw.spec.expand import checked, expand, require_rows
from valfw.spec.ids import digest, row_id
from valfw.spec.known import Entry, read_known, with_defaults
from valfw.spec.library import Library
from valfw.spec.locate import BUILTIN_SUITES, suite_id
from valfw.spec.offers import takes, trimmed
from valfw.spec.suites import SuiteReader, Test
from valfw.spec.values import kind_of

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
        settings, signature, keys = self.settings, test.signature, test.keys
        offers = self._offers(test)
        entries = {b: [e for e in self.entries if e.covers(signature.name, b)] for b in offers}
        timeout = keys.timeout or settings.timeout
        self.selection.update(f"{test_id} {[*offers]}".encode(errors="replace"))
        for name, row, backend, offered in self._rows(test, offers):
            known: tuple[Entry, ...] = ()
            if offered and entries[backend]:
                names = with_defaults(row, signature)
                known = tuple(entry for entry in entries[backend] if entry.matches(names))
                self.matched.update(known)
            if (
                settings.shard
                and int(digest(name), 16) % settings.shard[1] != settings.shard[0] - 1
            ):
                continue
            if not offered:
                self.not_offered[signature.name, backend] += 1
                continue
            self._count += 1
            if self._count > MAX_CASES:
                raise SpecError(test.location, f"past the limit of {MAX_CASES:,} cases a run")
            case_id = f"{test_id}[{backend}-{name}]" if name else f"{test_id}[{backend}]"
            fixture = test.fixture.name
            yield (
                Case(
                    case_id,
                    signature.name,
                    backend,
                    fixture,
                    row,
                    keys.tolerance,
                    settings.seed,
                    timeout,
                    test.location,
                ),
                known,
            )

    def warnings(self) -> Iterator[str]:
        """Known failures that can match no case, in any mode or sample; and unknown backends."""
        for entry in self.entries:
            if not (entry.shipped or self.matched[entry] or self._may_match(entry)):
                yield f"{entry.location}: this known failure matches no case: {entry.reason}"
        names = dict.fromkeys([*self.catalog.backends, *BUILTIN_BACKENDS])
        for test in self._tests:
            for name in (name for name in test.keys.backends if name not in names):
                yield f"{test.location}: this run has no backend {name!r}{suggest(name, names)}"

    def infer(self, test: Test, row: Row) -> Inferred:
        try:
            return self._infer(test.signature.name, row)
        except BadRow as error:
            raise SpecError(test.location, f"the row {row_id(row)} cannot run: {error}") from None

    def _offered(self, operator: str) -> bool:
        """Built-in suites are named for their operators: the others' need not be read."""
        backends = self.catalog.backends.values()
        return any(backend.name == "contract" or operator in backend.offers for backend in backends)

    def _offers(self, test: Test) -> dict[str, Offer | None]:
        """For each backend that the test is for, its kernel's offer, if that covers the fixture."""
        offers: dict[str, Offer | None] = {}
        for name, backend in self.catalog.backends.items():
            if name not in (test.keys.backends or [name]):
                continue
            if name != "contract":
                offer = backend.offers.get(test.signature.name)
                offers[name] = (
                    offer if offer and test.fixture.hook in (None, *offer.hooks) else None
                )
            elif test.fixture.hook:
                offers[name] = Offer({}, {}, ("NCHW", "NHWC"))
        return offers

    def _rows(
        self, test: Test, offers: dict[str, Offer | None]
    ) -> Iterator[tuple[str, Row, str, bool]]:
        """Each row's id, the row, a backend, and whether the backend offers it."""
        signature, infer = test.signature, partial(self.infer, test)
        deciding = [
            c
            for c in test.dataset.columns
            if kind_of(c) in ("dtype", "memory", "layout", "inplace", "valid")
        ]
        if any(o and o.dtypes.keys() & signature.outputs for o in offers.values()):
            deciding += signature.attributes
        verdicts: dict[str, list[tuple[str, bool]]] = {}
        listed = expand(test, self.settings.seed, infer)
        self.selection.update(" ".join(row.id for row in listed).encode())
        seen = {backend: {row.id for row in listed} for backend in offers} if test.keys.vary else {}

        def offered(offer: Offer | None, row: Row) -> bool:
            if offer and offer.returns and row.get("valid") is False:
                return not self._flaw_is_output(test, row)
            return offer is not None and (
                not test.fixture.describes or takes(offer, signature, row, infer)
            )

        for name, row, extras in listed:
            key = name if "valid" in row else str([row.get(column) for column in deciding])
            if key not in verdicts:
                verdicts[key] = [(backend, offered(o, row)) for backend, o in offers.items()]
            for backend, verdict in verdicts[key]:
                yield name, row, backend, verdict
            for extra in extras:
                varied = row | extra
                varied_id = row_id(varied)
                for backend, verdict in verdicts[key]:
                    if varied_id in seen[backend]:
                        continue
                    seen[backend].add(varied_id)
                    offer = offers[backend]
                    taken = trimmed(offer, signature, extra) if offer and verdict else None
                    yield varied_id, varied, backend, taken == extra
                    if taken and (rest := row_id(row | taken)) not in seen[backend]:
                        seen[backend].add(rest)
                        yield rest, row | taken, backend, True

    def _flaw_is_output(self, test: Test, row: Row) -> bool:
        outputs = tuple(f"{name}." for name in test.signature.outputs)
        inputs = {column: value for column, value in row.items() if not column.startswith(outputs)}
        try:
            self._infer(test.signature.name, inputs)
        except BadRow:
            return False
        return inputs != row

    def _may_match(self, entry: Entry) -> bool:
        if any(b in BUILTIN_BACKENDS and b not in self.catalog.backends for b in entry.backends):
            return True  # it is about a backend that this run does not have
        for test in self._tests:
            if not any(
                entry.covers(test.signature.name, backend) for backend in self._offers(test)
            ):
                continue
            rows = test.dataset.rows(self.settings.seed, sampled=False)
            if test.keys.vary:
                offers = self._offers(test)
                candidates = [row for _, row, _, _ in self._rows(test, offers)]
                if any(entry.matches(with_defaults(r, test.signature)) for r in candidates):
                    return True
            for i, row in enumerate(checked(test, islice(rows, _SEARCHED_ROWS))):
                if i == _SEARCHED_ROWS - 1 or entry.matches(with_defaults(row, test.signature)):
                    return True
        return False
