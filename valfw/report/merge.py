"""One report from the shards of a run, or from runs of different cases."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from valfw.errors import SpecError
from valfw.report.formatting import count, some
from valfw.report.model import FORMAT, Known, Record, Report
from valfw.report.tally import FLAWS
from valfw.report.timings import device_of

# Each report with the name of its file.
Parts = Sequence[tuple[str, Report]]

_MOST_NAMED = 8


def merge(parts: Parts, *, partial: bool = False) -> Report:
    """Refuses parts that are not one whole run; with `partial`, lists their flaws in the result."""
    if len(parts) == 1 and parts[0][1].shard is None:
        return parts[0][1]
    flaws = [*_mismatches(parts), *_shard_flaws(parts), *_repeats(parts)]
    flaws += [f"{name} is incomplete" for name, report in parts if not report.complete]
    if flaws and not partial:
        lines = ["the reports are not one whole run (--partial merges them anyway):", *flaws]
        raise SpecError(None, "\n  ".join(lines))

    reports = sorted((report for _, report in parts), key=lambda r: r.shard.index if r.shard else 0)
    first = reports[0]
    return Report(
        format=FORMAT,
        seed=first.seed,
        started=min((report.started for report in reports if report.started), default=""),
        environment=_environment(reports, flaws),
        mode=first.mode if all(r.mode == first.mode for r in reports) else "all",
        selection=first.selection if all(r.selection == first.selection for r in reports) else "",
        complete=not flaws,
        not_offered=_not_offered(reports),
        unavailable={name: how for r in reports for name, how in r.unavailable.items()},
        known=_known(reports),
        unchecked=[*dict.fromkeys(text for r in reports for text in r.unchecked)],
        errors=[*dict.fromkeys(text for r in reports for text in r.errors)],
        cases=_cases(reports),
    )


def _mismatches(parts: Parts) -> Iterator[str]:
    facts: dict[str, Callable[[Report], object]] = {"seeds": lambda r: r.seed}
    if any(report.shard for _, report in parts):
        facts["shard counts"] = lambda r: r.shard.count if r.shard else "unsharded"
        facts["modes"] = lambda r: r.mode
        facts["selections (suites, backends, -k and -m)"] = lambda r: r.selection or "none"
        facts["unavailable backends"] = lambda r: " and ".join(sorted(r.unavailable)) or "none"
    for subject, read in facts.items():
        files = defaultdict(list)
        for name, report in parts:
            files[read(report)].append(name)
        if len(files) > 1:
            sides = (f"{value} in {some(names, 3)}" for value, names in files.items())
            yield f"the {subject} differ: {'; '.join(sides)}"


def _shard_flaws(parts: Parts) -> Iterator[str]:
    files: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, report in parts:
        if report.shard:
            files[report.shard.count][report.shard.index].append(name)
    for total, by_index in files.items():
        for index, names in by_index.items():
            if not 1 <= index <= total:
                yield f"{names[0]} claims to be shard {index}/{total}"
            if len(names) > 1:
                yield f"shard {index}/{total} is repeated: {some(names, _MOST_NAMED)}"
        absent = (f"{index}/{total}" for index in range(1, total + 1) if index not in by_index)
        if missing := list(islice(absent, _MOST_NAMED + 1)):
            if len(missing) > _MOST_NAMED:
                missing[-1] = "..."
            named = ", ".join(missing)
            yield f"shards {named} are missing" if len(missing) > 1 else f"shard {named} is missing"


def _repeats(parts: Parts) -> Iterator[str]:
    files = defaultdict(list)
    for name, report in parts:
        for record in report.cases:
            files[record.id].append(name)
    if repeated := [case for case, names in files.items() if len(names) > 1]:
        example = f"{repeated[0]} in {some(files[repeated[0]], 3)}"
        yield f"{count(len(repeated), 'case')} found more than once, such as {example}"


def _environment(reports: list[Report], flaws: list[str]) -> dict[str, Any]:
    """Each fact as the first report that has it gives it."""
    merged: dict[str, Any] = {}
    for report in reports:
        for key, value in report.environment.items():
            known = merged.setdefault(key, value)
            if isinstance(known, dict) and isinstance(value, dict):
                merged[key] = value | known
    if (timed := _timed_devices(reports)) and isinstance(merged.get("backends"), dict):
        merged["backends"] = merged["backends"] | timed
    return merged | {FLAWS: flaws} if flaws else merged


def _timed_devices(reports: list[Report]) -> dict[str, str]:
    """All those on which a backend was timed, or some times would pass for another device's."""
    devices = defaultdict(set)
    for report in reports:
        for backend in {record.backend for record in report.cases if record.time}:
            devices[backend].add(device_of(report, backend))
    return {backend: " and ".join(sorted(names)) for backend, names in devices.items()}


def _not_offered(reports: list[Report]) -> dict[str, dict[str, int]]:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    once = {report.shard or position: report for position, report in enumerate(reports)}
    for report in once.values():
        for operator, by_backend in report.not_offered.items():
            totals[operator].update(by_backend)
    return {operator: dict(by_backend) for operator, by_backend in totals.items()}


def _known(reports: list[Report]) -> list[Known]:
    entries: dict[str, Known] = {}
    for report in reports:
        for entry in report.known:
            before = entries[entry.location].cases if entry.location in entries else 0
            # Each shard counts the cases of the whole run; separate runs count their own.
            cases = max(before, entry.cases) if report.shard else before + entry.cases
            entries[entry.location] = Known(entry.location, entry.reason, cases)
    return list(entries.values())


def _cases(reports: list[Report]) -> list[Record]:
    by_id: dict[str, Record] = {}
    for report in reports:
        for record in report.cases:
            # A repeat that passed must not hide a failure.
            if record.id not in by_id or record.status == "failed":
                by_id[record.id] = record
    return list(by_id.values())
