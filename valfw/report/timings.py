"""The times of a report, as tables for a terminal or for Markdown."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from valfw.model.case import Timing
from valfw.report.formatting import count, row_text, some
from valfw.report.model import Record, Report
from valfw.timing.series import ratio

# For the message of a failure.
HEADER = ["backend", "median", "95% interval", "bytes/s", "time ratio"]
_WIDTH = 80


def seconds_text(*times: float) -> str:
    """`5.02 us`, or for two `4.98-5.10 us`, in the unit that suits the last."""
    units = (("s", 1), ("ms", 1e-3), ("us", 1e-6))
    unit, scale = next((pair for pair in units if times[-1] >= 0.9995 * pair[1]), ("ns", 1e-9))
    return f"{'-'.join(_digits(time / scale) for time in times)} {unit}"


def _digits(number: float) -> str:
    """Three that are significant, and no exponent."""
    return f"{number:,.0f}" if number >= 99.95 else f"{number:#.3g}"


def _rate_text(timing: Timing) -> str:
    if not timing.bytes or not timing.median:
        return "-"
    rate = timing.bytes / timing.median
    units = (("TB", 1e12), ("GB", 1e9), ("MB", 1e6))
    unit, scale = next((pair for pair in units if rate >= pair[1]), ("kB", 1e3))
    return f"{_digits(rate / scale)} {unit}/s"


def timed_rows(report: Report) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """Each row's title and, by id, the cells of its cases. Ratios are to the first backend."""
    timed = ((record, record.time) for record in report.cases if record.time)
    for (_, operator, row), group in groupby(timed, key=lambda pair: _row_of(pair[0])):
        cases, cells = list(group), {}
        first = cases[0][1]
        for record, time in cases:
            figures = seconds_text(time.median), seconds_text(time.low, time.high), _rate_text(time)
            share = "1" if time is first else _ratio_text(time, first)
            cells[record.id] = [record.backend, *figures, share if len(cases) > 1 else ""]
        yield f"{operator} {row}", cells


def _row_of(record: Record) -> tuple[str, str, str]:
    return record.id.partition("[")[0], record.operator, row_text(record.params)


def _ratio_text(timing: Timing, first: Timing) -> str:
    if not timing.rounds or len(timing.rounds) != len(first.rounds):  # not measured in turn
        return _digits(timing.median / first.median) if first.median else "-"
    middle, low, high = map(_digits, ratio(timing, first))
    return f"{middle} ({low}-{high})"


def timing_notes(report: Report) -> list[str]:
    """How each backend was timed, and which times need care."""
    ways: dict[str, dict[str, None]] = defaultdict(dict)
    crowded, memoizing = [], []
    for record in report.cases:
        if timing := record.time:
            ways[record.backend][f"{timing.cache} caches, by {timing.clock or 'a clock'}"] = None
            kernel = f"{record.operator} on {record.backend}"
            if timing.crowded:
                crowded.append(kernel)
            if timing.memoizes:
                memoizing.append(kernel)
    notes = [
        f"{name}: {' or '.join(way)}, on {device_of(report, name) or 'an unknown device'}"
        for name, way in ways.items()
    ]
    if crowded:
        notes.append(f"other processes took cores from the threads of {_cases_of(crowded)}")
    if memoizing:
        cases = _cases_of(memoizing)
        notes.append(f"timed on new values alone, since repeated ones are far quicker: {cases}")
    return notes


def _cases_of(kernels: list[str]) -> str:
    return f"{some([*dict.fromkeys(kernels)], 4)} ({count(len(kernels), 'case')})"


def device_of(report: Report, backend: str) -> str:
    devices = report.environment.get("backends")
    return str(devices.get(backend, "")) if isinstance(devices, dict) else ""


def timing_lines(report: Report) -> list[str]:
    """None for a report without times."""
    rows = list(timed_rows(report))
    if not rows:
        return []
    table = [cells for _, backends in rows for cells in backends.values()]
    header = HEADER if any(cells[-1] for cells in table) else [*HEADER[:-1], ""]
    widths = [max(map(len, column)) for column in zip(header, *table, strict=True)]
    lines = [_aligned(header, widths)]
    for title, backends in rows:
        lines += [*_wrapped(title), *(_aligned(cells, widths) for cells in backends.values())]
    return [*lines, "", *(line for note in timing_notes(report) for line in _wrapped(note))]


def _aligned(cells: Sequence[str], widths: Sequence[int]) -> str:
    name, *figures, last = cells
    padded = (figure.rjust(width) for figure, width in zip(figures, widths[1:], strict=False))
    return "  ".join(["", name.ljust(widths[0]), *padded, last]).rstrip()


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(
        text,
        _WIDTH,
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
