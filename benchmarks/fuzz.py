"""What `valfw fuzz` gains by each signal: the cases and CPU seconds to the first find."""

import argparse
import time
from collections.abc import Callable, Hashable
from functools import partial
from statistics import geometric_mean
from typing import NamedTuple

from tabulate import tabulate

import valfw
from benchmarks.drive import ROOT
from benchmarks.kernels import narrow_faults
from benchmarks.kernels.faults import load
from valfw.engine.executor import InProcess
from valfw.engine.recorder import Recorder
from valfw.fuzzing.search import Search
from valfw.fuzzing.targets import FuzzPlan
from valfw.harness.data import forget_data
from valfw.model.case import Outcome
from valfw.settings import Settings

FAST_PATHS = [
    "softmax_online_starts_on_a_masked_block",
    "layer_norm_long_rows_keep_squares_in_output",
    "reduce_sum_byte_columns_flush_16_bit_lanes_late",
    "argmax_byte_lanes_count_vectors_in_a_byte",
    "transpose_16_bit_tiles_leave_the_corner",
    "matmul_skinny_split_k_loses_remainder",
    "matmul_tile_swizzle_assumes_whole_groups",
    "matmul_bf16_k_panels_accumulate_in_output",
]


class Blind(Search):
    guided = 0.0


class BranchesAlone(Search):
    def features(self, outcome: Outcome) -> list[Hashable]:
        return [*sorted(outcome.branches), outcome.branches]


SEARCHES = {"blind": Blind, "branches": BranchesAlone, "both": Search}


class Subject(NamedTuple):
    name: str
    operator: str
    backend: Callable[[], valfw.Backend]


class Trial(NamedTuple):
    found: bool
    cases: int
    seconds: float


def families() -> dict[str, list[Subject]]:
    gated, drifting = list(narrow_faults.GATED.items()), narrow_faults.DRIFTING.items()
    return {
        "python": [Subject(n, f.operator, partial(narrow_faults.gated, f)) for n, f in gated],
        "compiled": [
            Subject(n, f.operator, partial(narrow_faults.gated, f, compiled=True))
            for n, f in gated[::2]
        ],
        "drifting": [
            Subject(n, f.operator, partial(narrow_faults.drifting, f)) for n, f in drifting
        ],
        "fast_paths": [
            Subject(f.name, f.operator, partial(f.backend, True)) for f in load(FAST_PATHS)
        ],
    }


def trial(subject: Subject, kind: type[Search], seed: int, most: int) -> Trial:
    backend = subject.backend()
    settings = Settings(
        ROOT, ROOT, backends=(backend.name,), seed=seed, make_backend=lambda: backend
    )
    executor = InProcess(settings)
    catalog = executor.catalog()
    [target] = FuzzPlan(settings, catalog, executor).targets([subject.operator])
    forget_data()
    start, found = time.process_time(), False
    search = kind(target, executor, Recorder(executor, catalog), settings)
    while not found and search.cases < most and not search.exhausted:
        result = search.step()
        found = bool(result and result.record.status == "failed")
    return Trial(found, search.cases, time.process_time() - start)


def cell(trials: list[Trial]) -> str:
    """A trial that found nothing counts with all its cases, which flatters the weaker search."""
    found = sum(t.found for t in trials)
    cases, seconds = geometric_mean(t.cases for t in trials), sum(t.seconds for t in trials)
    return f"{found} of {len(trials)}, {cases:.0f} cases, {seconds:.0f} s"


def main() -> None:
    subjects = families()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="+", choices=subjects, default=[*subjects])
    parser.add_argument("--searches", nargs="+", choices=SEARCHES, default=[*SEARCHES])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--cases", type=int, default=800, help="after which a trial gives up")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take one fault in N")
    arguments = parser.parse_args()

    rows = []
    for family in arguments.families:
        trials: dict[str, list[Trial]] = {name: [] for name in arguments.searches}
        for subject in subjects[family][:: arguments.every]:
            for name, so_far in trials.items():
                new = [trial(subject, SEARCHES[name], s, arguments.cases) for s in arguments.seeds]
                so_far += new
                texts = (f"{'' if t.found else '>'}{t.cases} ({t.seconds:.1f} s)" for t in new)
                print(f"{family}, {name}, {subject.name}: {', '.join(texts)}", flush=True)
        rows.append([family, *map(cell, trials.values())])
    print("\nfound, geometric mean of the cases to the first find, CPU time in all")
    print(tabulate(rows, ["faults", *arguments.searches], "github"))


if __name__ == "__main__":
    main()
