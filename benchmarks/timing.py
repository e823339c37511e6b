"""Is `valfw bench` right about a time, and `valfw report --baseline` about a change?

python -m benchmarks.timing                  both parts below, in under five minutes
python -m benchmarks.timing --only timeit    its times over those of timeit
python -m benchmarks.timing --only changes   false alarms, and the slowdowns that are found
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections import Counter, defaultdict
from functools import partial
from itertools import permutations, product
from pathlib import Path
from statistics import median

import numpy as np
from msgspec.structs import replace
from tabulate import tabulate

import valfw
from valfw.engine.executor import InProcess
from valfw.model.case import Case
from valfw.report.formatting import row_text
from valfw.report.regressions import compare_times
from valfw.report.store import read_report
from valfw.report.timings import seconds_text
from valfw.settings import Settings
from valfw.timing.host import evict_caches, processor
from valfw.timing.series import estimate

ROUNDS = 25
SLOWDOWNS = (0.12, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75, 1.0, 2.0)
RELIABLY = 0.9
# The tensors of the latest call.
LATEST = []
SUITE = """
tests:
  Exp: {operator: exp, dataset: {shape: [[4, 1024], [256, 1024]]}}
  Softmax: {operator: softmax, dataset: {shape: [[64, 256], [512, 1024]]}}
  Neg: {operator: neg, dataset: {shape: [[1024, 1024]]}}
"""


def exp(x, out):
    LATEST[:] = x, out
    np.exp(x, out=out)


def neg(x, out):
    LATEST[:] = x, out
    np.negative(x, out=out)


def softmax(x, out, *, axis=-1):
    LATEST[:] = x, out
    np.exp(x - x.max(axis, keepdims=True), out=out)
    out /= out.sum(axis, keepdims=True)


def a_quarter_more(kernel):
    def slower(x, out, **attributes):
        kernel(x[: len(x) // 4], out[: len(x) // 4], **attributes)
        kernel(x, out, **attributes)

    return slower


KERNELS = {"exp": exp, "neg": neg, "softmax": softmax}
backend = valfw.Backend("mine")
for _name, _kernel in KERNELS.items():
    _slowed = a_quarter_more(_kernel) if os.environ.get("A_QUARTER_MORE") else _kernel
    backend.kernel(_name, dtypes=["f32"], inplace=True)(_slowed)


def in_turn(own, operator, row, cache, peer):
    """A line of a table. valfw times its case as `valfw bench` does, and the peer by itself."""
    here = Path.cwd()
    executor = InProcess(Settings(here, here, backends=(own.name,), make_backend=lambda: own))
    case = Case("id", operator, own.name, "run", row, timed=cache)
    pairs = []
    for _ in range(1 + ROUNDS):
        outcome = executor.run(case)
        assert outcome.turn, outcome
        pairs.append((outcome.turn.seconds, peer()))
    mine, theirs = zip(*pairs[1:], strict=True)
    middle, low, high = estimate([a / b for a, b in pairs[1:]])
    times = seconds_text(median(mine)), seconds_text(median(theirs))
    return [f"{operator} {row_text(row)}", cache, *times, f"{middle:.3f} ({low:.3f}-{high:.3f})"]


def by_timeit(operator, row, cache):
    """On valfw's own buffers, since their addresses alone can change a time by a fifth.

    It is the median of short repeats: a long one would be interrupted on a busy machine.
    """
    x, out = LATEST
    setup = evict_caches if cache == "cold" else "pass"
    if "inplace" in row:
        setup = partial(
            np.copyto, x, np.random.default_rng(0).uniform(-10, 10, x.shape).astype("f")
        )
    names = {"kernel": KERNELS[operator], "x": x, "out": out}
    timer = timeit.Timer("kernel(x, out)", setup, globals=names)
    once = min(timer.repeat(3, 1))
    number = math.ceil(3e-4 / once) if setup == "pass" else 1
    repeat = 3 if cache == "cold" else max(5, int(0.01 / once / number))
    return median(timer.repeat(repeat, number)) / number


def against_timeit():
    cases = [
        ("neg", {"shape": [256]}, "warm"),
        ("exp", {"shape": [4, 1024]}, "warm"),
        ("exp", {"shape": [4, 1024], "inplace": "x"}, "warm"),
        ("softmax", {"shape": [64, 256]}, "warm"),
        ("exp", {"shape": [256, 1024]}, "warm"),
        ("neg", {"shape": [1024, 1024]}, "warm"),
        ("softmax", {"shape": [512, 1024]}, "warm"),
        ("exp", {"shape": [256, 1024]}, "cold"),
        ("neg", {"shape": [1024, 1024]}, "cold"),
    ]
    lines = [in_turn(backend, *case, partial(by_timeit, *case)) for case in cases]
    print(tabulate(lines, ["case", "caches", "valfw", "timeit", "ratio"], "github"), "\n")


def bench(folder, slowed=False):
    """The report of one run of the command, with its usual settings."""
    command = [sys.executable, "-m", "valfw", "bench", "suite.yaml", "--report-json", "report.json"]
    environment = os.environ | {"A_QUARTER_MORE": "1" if slowed else ""}
    environment["PYTHONPATH"] = str(Path(__file__).parents[1])
    command += ["--backend", "benchmarks.timing"]
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    return read_report(folder / "report.json")


def stretched(report, factor):
    """The same noise, around a kernel that is slower by exactly so much."""

    def times(t):
        return replace(t, median=t.median * factor, low=t.low * factor, high=t.high * factor)

    return replace(report, cases=[replace(r, time=times(r.time)) for r in report.cases])


def verdicts(pairs):
    """For each case, how often each verdict was given."""
    counts = defaultdict(Counter)
    for earlier, later in pairs:
        for change in compare_times(earlier, later).changes:
            record = change.record
            counts[f"{record.operator} {row_text(record.params)}"][change.verdict] += 1
    return counts


def changes(seconds):
    runs, slowed, deadline = [], [], time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as name:
        Path(name, "suite.yaml").write_text(SUITE)
        while time.monotonic() < deadline or not slowed:
            turn_of_slowed = (len(runs) + len(slowed)) % 5 == 2
            (slowed if turn_of_slowed else runs).append(bench(Path(name), turn_of_slowed))
    show_changes(runs, slowed)


def show_changes(runs, slowed):
    pairs = list(permutations(runs, 2))
    unchanged, real = verdicts(pairs), verdicts(product(runs, slowed))
    found = {s: verdicts((a, stretched(b, 1 + s)) for a, b in pairs) for s in SLOWDOWNS}
    lines = []
    for case, counts in unchanged.items():
        reliable = [s for s in SLOWDOWNS if found[s][case]["slower"] >= RELIABLY * len(pairs)]
        shares = [f"{counts[v] / len(pairs):.1%}" for v in ("slower", "undecided", "same")]
        caught = real[case]["slower"] / real[case].total()
        lines.append([case, *shares, f"{min(reliable):.0%}" if reliable else "-", f"{caught:.0%}"])
    header = ["case", "slower", "undecided", "same", "found 9 times in 10", "a quarter more work"]
    print(tabulate(lines, header, "github", disable_numparse=True))
    alarms = sum(any(c["slower"] for c in verdicts([pair]).values()) for pair in pairs)
    print(f"\n{len(runs)} runs of unchanged kernels, and {len(slowed)} with a quarter more work")
    print(f"--fail-slower 10% fails {alarms} of the {len(pairs)} ordered pairs of unchanged runs")
    plain_alarms = sum(any(over_plain_limit(*pair)) for pair in pairs)
    plain_finds = [over for pair in product(runs, slowed) for over in over_plain_limit(*pair)]
    finds = sum(counts["slower"] for counts in real.values())
    print(f"and finds the extra work in {finds / len(plain_finds):.0%} of cases")
    print(f"a plain limit of 10% on the same medians fails {plain_alarms}")
    print(f"and finds the extra work in {sum(plain_finds) / len(plain_finds):.0%} of cases")


def over_plain_limit(earlier, later):
    cases = zip(earlier.cases, later.cases, strict=True)
    return [now.time.median > 1.1 * then.time.median for then, now in cases]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", choices=["timeit", "changes"])
    parser.add_argument("--seconds", type=float, default=210, help="for the runs of `changes`")
    options = parser.parse_args()
    if options.only != "changes":
        against_timeit()
    if options.only != "timeit":
        changes(options.seconds)
    print(f"{processor()}; load average {os.getloadavg()[1]:.1f} over five minutes")


if __name__ == "__main__":
    main()
