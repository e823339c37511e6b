"""`python -m benchmarks.speed [compare|small|large|collect|growth|precommit|nightly ...]`."""

import json
import shutil
import subprocess
import sys
import tempfile
import timeit
import tracemalloc
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.speed.measure import Cost, Run, in_turns, pytest_cost
from valfw.compare.expected import Expected
from valfw.compare.judge import judge
from valfw.model.tolerance import Allowance

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
RELEASE = "cea76ae"


def project(operators: list[str], m: Iterable[int], n: Iterable[int], backends: list[str]) -> Path:
    """A folder with the same cases twice: as suites, and as the peer's test."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    cases = {"operators": operators, "m": [*m], "n": [*n], "backends": backends}
    (folder / "cases.json").write_text(json.dumps(cases))
    shutil.copy(HERE / "peer.py", folder / "test_peer.py")
    (folder / "suites").mkdir()
    dataset = {"m": cases["m"], "n": cases["n"], "let": {"shape": "[m, n]"}}
    for name in operators:
        suite = {"operator": name, "tests": {"Run": {"mode": "nightly", "dataset": dataset}}}
        (folder / "suites" / f"{name}.yaml").write_text(json.dumps(suite))
    settings = f"[pytest]\nvalfw_suites = suites\nvalfw_backends = {' '.join(backends)}\n"
    (folder / "pytest.ini").write_text(settings)
    return folder


def versus(title: str, ours: Cost, theirs: Cost, peer: str = "peer") -> None:
    time, memory, _ = (a / b for a, b in zip(ours, theirs, strict=True))
    print(f"{title}: {ours}; {peer} {theirs}; time x{time:.2f}, memory x{memory:.2f}", flush=True)


def race(title: str, folder: Path, *options: str) -> None:
    peer = pytest_cost(folder, "test_peer.py", "-p", "no:valfw", "-W", "ignore", *options)
    versus(title, pytest_cost(folder, "suites", *options), peer)


def compare() -> None:
    right = np.random.default_rng(0).uniform(-2, 2, 1 << 24)
    got = right.astype(np.float32)
    expected = Expected(right, got.dtype, allowance=Allowance(rel=1e-6))
    works = {
        "valfw": lambda: judge(got, expected),
        "assert_allclose": lambda: np.testing.assert_allclose(got, right, rtol=1e-6),
        "reading both": lambda: (got.max(), right.max()),
    }
    seconds = {name: min(timeit.repeat(work, number=1, repeat=7)) for name, work in works.items()}
    for name, work in works.items():
        tracemalloc.start()
        work()
        extra = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        ratio = seconds[name] / seconds["valfw"]
        print(
            f"2^24 elements, {name}: {seconds[name] * 1e3:.1f} ms (x{ratio:.2f}), {extra:.1f} MiB"
        )


def small() -> None:
    folder = project(["exp"], range(1, 51), range(1, 101), ["numpy"])
    race("5,000 small cases", folder)
    ways = ["--valfw-save=saved", "--valfw-report-json=r.json"], ["--valfw-no-shrink"]
    # In turns, since the difference is smaller than the machine's drift.
    turns = [[pytest_cost(folder, "suites", *way, repeats=1) for way in ways] for _ in range(5)]
    explaining, bare = map(min, zip(*turns, strict=True))
    versus("the same, ready to shrink, save and report", explaining, bare, "without")


def large() -> None:
    for operator in ("add", "softmax"):
        folder = project([operator], [2048, 4099], [2048, 4096], ["numpy", "numba", "opencl"])
        race(f"{operator}, 2^22 to 2^24 elements, three backends", folder)


def collect() -> None:
    folder = project(["exp"], range(1, 101), range(1, 1001), ["numpy"])
    options = "--collect-only", "-qq"
    race("collecting 100,000 cases", folder, *options)
    whole = pytest_cost(folder, "suites", *options)
    shard = pytest_cost(folder, "suites", "--valfw-shard=1/10", *options)
    versus("a tenth of them, by --shard", shard, whole, "all")


def growth() -> None:
    def cost(m: Iterable[int], n: Iterable[int]) -> Cost:
        return pytest_cost(project(["exp"], m, n, ["numpy"]), "suites", repeats=1)

    sizes = range(1, 101)
    versus("50,000 cases", cost(range(1, 501), sizes), cost(range(1, 51), sizes), "5,000")
    versus("40,000,000 elements", cost([10_000], [4000]), cost([1000], [4000]), "4,000,000")


def precommit() -> None:
    """Beside the release, which git gives. Each has compiler caches of its own, empty at first."""
    release = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], cwd=release, input=archive.stdout, check=True)
    caches = {folder: tempfile.mkdtemp(dir=SCRATCH.name) for folder in (release, ROOT)}

    def run(folder: Path, *arguments: str) -> Run:
        variables = dict.fromkeys(["XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], caches[folder])
        variables["PYTHONPATH"] = str(folder)
        return Run(folder, "-m", "precommit", *arguments, variables=variables)

    cold, release_cold = in_turns(run(ROOT), run(release))
    versus("precommit, cold", cold, release_cold, "the release")
    warm, release_warm, parallel = in_turns(run(ROOT), run(release), run(ROOT, "-n", "2"))
    versus("precommit, warm", warm, release_warm, "the release")
    versus("precommit, cold", cold, warm, "warm")
    versus("precommit, -n 2", parallel, warm, "one process")
    [one] = in_turns(run(ROOT, "suites/softmax.yaml", "--valfw-backend=numpy"))
    print(f"precommit, softmax on numpy: {one}")


def nightly() -> None:
    one, two = (pytest_cost(ROOT, "-m", "nightly", "-n", n, repeats=1) for n in "12")
    versus("nightly, -n 2", two, one, "-n 1")


SCRATCH = tempfile.TemporaryDirectory()
PARTS = {f.__name__: f for f in (compare, small, large, collect, growth, precommit, nightly)}

if __name__ == "__main__":
    with SCRATCH:
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
