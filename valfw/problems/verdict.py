"""What is said of one solution, as a line of JSON or as text. docs/generated.md has the fields."""

from collections.abc import Collection
from textwrap import indent
from typing import Literal

import msgspec
from msgspec import Struct

from valfw.model.failure import Severity
from valfw.report.timings import seconds_text
from valfw.report.verdict import FAILED, NOT_CHECKED, PASSED, UNJUDGED

TORCH_ALONE = "it only calls torch's own operators"
_SHOWN_LINES = 10


class Time(Struct):
    """Seconds for one call: the median, and its 95% interval."""

    median: float
    low: float
    high: float


class Verdict(Struct):
    solution: str
    # An error is not the solution's fault: it could not be judged.
    status: Literal["passed", "failed", "error"]
    check: str | None = None
    severity: Severity | None = None
    case: str | None = None
    message: str | None = None
    speedup: float | None = None
    time: Time | None = None
    reference_time: Time | None = None
    torch_only: bool | None = None
    notes: list[str] = []
    output: str = ""
    seconds: float = 0.0

    def as_json(self) -> str:
        return msgspec.json.encode(self).decode()

    def as_text(self) -> str:
        head, lines = f"{self.solution}: {self.status}", []
        if self.case:
            head += f" on {self.case}"
        if self.time and self.reference_time:
            own, other = seconds_text(self.time.median), seconds_text(self.reference_time.median)
            head += f", speed-up {self.speedup:.3g} ({own} against {other})"
        if self.message:
            lines.append(f"{self.check}: {self.message}")
        lines += [f"note   {note}" for note in self.notes]
        if self.status != "passed" and (printed := self.output.strip().splitlines()):
            lines.append("it printed last:" if printed[_SHOWN_LINES:] else "it printed:")
            lines += [f"  {_harmless(line[:200])}" for line in printed[-_SHOWN_LINES:]]
        return "\n".join([head, *(indent(line, "  ") for line in lines)])


def exit_code(statuses: Collection[str]) -> int:
    if "error" in statuses:
        return UNJUDGED
    if "failed" in statuses:
        return FAILED
    return PASSED if statuses else NOT_CHECKED


def _harmless(line: str) -> str:
    """Without the characters that steer a terminal."""
    return "".join(c if c.isprintable() else "?" for c in line.expandtabs())
