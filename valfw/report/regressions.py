"""Whether a case is slower than in an earlier report. docs/timing.md has the method."""

import math
from collections import Counter
from statistics import NormalDist
from typing import Literal, NamedTuple

from valfw.model.case import Timing
from valfw.report.formatting import count, row_text
from valfw.report.model import Record, Report
from valfw.report.timings import device_of, seconds_text

Verdict = Literal["slower", "faster", "same", "undecided"]
VERDICTS: tuple[Verdict, ...] = ("slower", "faster", "undecided", "same")
# A smaller change counts as none, unless the user says otherwise.
USUAL_SIZE = 0.10
# The chance that noise alone makes any case of a comparison significant in one direction.
_DOUBT = 0.025
# Standard errors from the middle of a 95% interval to its end.
_ERRORS_IN_INTERVAL = NormalDist().inv_cdf(0.975)
# A standard error for what differs between processes and shows in no round, such as addresses.
_BETWEEN_RUNS = 0.02
# On the host it can be this much, so an alarm there needs more.
_BETWEEN_RUNS_ON_HOST = 0.04
# A kernel may feel a change of load more than a yardstick does, as when another virtual machine
# starts on the same core. This share of the drift is a standard error for that.
_OF_DRIFT = 1 / 3


class TimeChange(NamedTuple):
    record: Record
    earlier: Timing
    # Of the medians: now over then.
    ratio: float
    verdict: Verdict


class Comparison(NamedTuple):
    changes: list[TimeChange]
    # A sentence for each backend whose times were not compared.
    refusals: list[str]


def compare_times(earlier: Report, report: Report, size: float = USUAL_SIZE) -> Comparison:
    before = {record.id: record.time for record in earlier.cases if record.time}
    pairs, refused = [], Counter[str]()
    for record in report.cases:
        if record.time and (then := before.get(record.id)):
            devices = device_of(earlier, record.backend), device_of(report, record.backend)
            if why := _refusal(devices, then, record.time):
                refused[f"the times of {record.backend} are not compared: {why}"] += 1
            else:
                pairs.append((record, then, record.time))
    changes = [
        TimeChange(
            record, then, _ratio(now.median, then.median), judge(then, now, size, len(pairs))
        )
        for record, then, now in pairs
    ]
    return Comparison(changes, [f"{why} ({count(n, 'case')})" for why, n in refused.items()])


def _refusal(devices: tuple[str, str], then: Timing, now: Timing) -> str:
    if not all(devices):
        return "a report does not name the device"
    if devices[0] != devices[1]:
        return f"the device was {devices[0]}, and is now {devices[1]}"
    if then.cache != now.cache:
        return f"the caches were {then.cache}, and are now {now.cache}"
    if then.clock != now.clock:
        return f"they were taken by {then.clock}, and now by {now.clock}"
    return ""


def judge(then: Timing, now: Timing, size: float = USUAL_SIZE, cases: int = 1) -> Verdict:
    """The more `cases` are compared, the more evidence each needs (Bonferroni's correction)."""
    if min(then.low, then.median, now.low, now.median) <= 0:  # below what the clock resolves
        return "undecided"
    errors, limit = NormalDist().inv_cdf(1 - _DOUBT / cases), math.log1p(size)
    rise, fall = _Rise.of(then, now), _Rise.of(now, then)
    unseen = _BETWEEN_RUNS_ON_HOST if now.yardsticks else _BETWEEN_RUNS
    if rise.amount > limit and rise.least(errors, unseen) > 0 and not now.crowded:
        return "slower"
    if fall.amount > limit and fall.least(errors, unseen) > 0 and not then.crowded:
        return "faster"
    # Each bounds the change from below, so together they bound it on both sides.
    within = all(each.least(_ERRORS_IN_INTERVAL, _BETWEEN_RUNS) > -limit for each in (rise, fall))
    return "same" if within and not (then.crowded or now.crowded) else "undecided"


class _Rise(NamedTuple):
    """By how much a time has risen, beyond all that the machine may account for. In logarithms."""

    amount: float
    error: float

    @classmethod
    def of(cls, then: Timing, now: Timing) -> "_Rise":
        # A kernel may follow any of the yardsticks, or none.
        drift = math.log(max([1, *map(_ratio, now.yardsticks, then.yardsticks)]))
        amount = math.log(now.median / then.median) - drift
        # Noise is lopsided, so only the ends of the intervals that face each other count.
        reaches = math.log(now.median / now.low), math.log(max(then.high / then.median, 1))
        of_rounds = math.hypot(*reaches) / _ERRORS_IN_INTERVAL
        return cls(amount, math.hypot(of_rounds, _OF_DRIFT * drift))

    def least(self, errors: float, unseen: float) -> float:
        """So many standard errors lower. `unseen` is one for noise that the intervals lack."""
        return self.amount - errors * math.hypot(self.error, unseen)


def _ratio(now: float, then: float) -> float:
    return now / then if then > 0 else 1.0


def verdict_counts(changes: list[TimeChange]) -> str:
    counts = Counter(change.verdict for change in changes)
    return ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if counts[verdict])


def notable(changes: list[TimeChange], verdict: Verdict) -> list[TimeChange]:
    """Those with this verdict, the largest change first."""
    chosen = [change for change in changes if change.verdict == verdict]
    return sorted(chosen, key=lambda change: -abs(math.log(max(change.ratio, 1e-9))))


def change_text(change: TimeChange) -> str:
    record = change.record
    assert record.time
    times = f"{seconds_text(change.earlier.median)} to {seconds_text(record.time.median)}"
    case = f"{record.operator} on {record.backend}, {row_text(record.params)}"
    return f"{change.verdict}: {change.ratio - 1:+.0%}, {times}: {case}"
