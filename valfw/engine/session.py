"""One run: it gathers records, looks into the failures, and keeps the report on disk truthful."""

from datetime import UTC, datetime

from msgspec import structs

from valfw.engine.investigate import Finding, Fresh, Replay, investigate
from valfw.engine.repro import Repro
from valfw.engine.shrink import Need
from valfw.errors import raised
from valfw.model.binding import Binding
from valfw.model.case import Case, jsonable
from valfw.model.catalog import Catalog
from valfw.model.ids import row_id
from valfw.names import ERROR
from valfw.report.groups import Group, group_failures
from valfw.report.model import FORMAT, Record, Report, Scope, Shard
from valfw.report.store import is_stream, write_report
from valfw.settings import Settings

INVESTIGATING = "valfw: confirming and shrinking failures (Ctrl-C skips this)"
_MOST_IDS = 16


class Session:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._started = datetime.now(UTC).isoformat(timespec="seconds")
        self._records: dict[str, Record] = {}
        self._replays: dict[str, Replay] = {}
        self.report = self._report(Scope(), complete=False)
        self.groups: list[Group] = []
        # What went wrong in looking into the failures. It changes no verdict.
        self.notes: list[str] = []

    def __len__(self) -> int:
        return len(self._records)

    def save(self, final: bool = False) -> None:
        """Called first too, so that a run which is killed leaves no earlier report standing.

        Raises UsageError.
        """
        path = self._settings.report_json
        if path and (final or not is_stream(path)):
            write_report(self.report, path)

    def add(self, record: Record, replay: Replay | None = None) -> None:
        """A case that some plugin runs again keeps one record, and a failure is never undone."""
        earlier = self._records.get(record.id)
        if not earlier or earlier.status != "failed":
            self._records[record.id] = record
        if replay:
            self._replays[record.id] = replay

    def conclude(self, scope: Scope, complete: bool = True, by_id: bool = False) -> Report:
        """`by_id` orders the records so, for runs in which they come in no fixed order."""
        self.report = self._report(scope, complete)
        if by_id:
            self.report.cases.sort(key=lambda record: record.id)
        self.groups = group_failures(self.report.cases)
        return self.report

    def investigate(self, fresh: Fresh, catalog: Catalog, repro: Repro | None = None) -> None:
        """Confirm and shrink the first failure of each group."""
        for group in self.groups:
            first = next((r for r in group.records if r.id in self._replays), None)
            if first is None or first.backend == "contract" or first.check == ERROR:
                continue
            replay = self._replays[first.id]
            try:
                finding = investigate(fresh, catalog, replay)
            except Exception as error:  # the failure stands, whatever keeps it from being shrunk
                self.notes.append(f"{first.id} could not be confirmed and shrunk: {raised(error)}")
                continue
            first.reproduces = finding.reproduces
            first.needs = tuple(map(_need_text, finding.needs))
            first.shrunk = jsonable(finding.shrunk)
            if finding.shrunk:
                signature = catalog.operators[first.operator]
                first.shrunk_dimensions = Binding(signature, finding.shrunk).shown_dimensions
            if repro and finding.after:
                _name_earlier_calls(group, first, replay.case, finding, repro)

    def _report(self, scope: Scope, complete: bool) -> Report:
        settings = self._settings
        return Report(
            format=FORMAT,
            seed=settings.seed,
            started=self._started,
            mode=settings.mode,
            shard=Shard(*settings.shard) if settings.shard else None,
            complete=complete,
            cases=list(self._records.values()),
            **structs.asdict(scope),
        )


def _need_text(need: Need) -> str:
    value = row_id({need.column: need.value}).partition(":")[2]
    when = f"when {need.plain}" if need.plain else "without it"
    return f"{need.column}={value} (passes {when})"


def _name_earlier_calls(
    group: Group, first: Record, case: Case, finding: Finding, repro: Repro
) -> None:
    for record in group.records:
        record.repro = repro.whole_suite(record.id, record.backend)
    if len(finding.after) <= _MOST_IDS:
        first.repro = repro.command([*finding.after, case])
