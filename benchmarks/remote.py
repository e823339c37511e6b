"""How much longer a case takes in a runner than in the worker's own process.

Both sides run the same C function: one through ctypes, and one through valfw.h. The times are
those of whole cases in a worker, without pytest, whose share would be the same on both sides.
"""

import argparse
import ctypes
import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

import valfw
from valfw.model.case import Case
from valfw.settings import Settings
from valfw.worker.clock import Clock
from valfw.worker.worker import Worker

SOURCE = """
#include "valfw.h"

void add_f32(const float *a, const float *b, float *out, int64_t n) {
    for (int64_t i = 0; i < n; i++) out[i] = a[i] + b[i];
}

static void add(valfw_call *call) {
    const valfw_tensor *out = valfw_get(call, "out");
    add_f32(valfw_get(call, "a")->data, valfw_get(call, "b")->data, out->data, out->size);
}

int main(void) {
    valfw_kernel("add", add, "dtypes: [f32], memory: [contiguous]");
    return valfw_serve();
}
"""
# Each shape, and how many cases of it make a turn.
SHAPES = {(7,): 40, (3, 5, 67): 40, (256, 256): 3, (1024, 1024): 1}
# The first two shapes are small, and must stay within this ratio.
SMALL, LIMIT = 2, 2.0


def build(folder: Path, name: str, *flags: str) -> Path:
    include = f"-I{valfw.RemoteBackend.include_dir}"
    command = ["cc", "-O2", include, *flags, "-x", "c", "-", "-o", folder / name]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    return folder / name


def in_process(library: Path) -> valfw.Backend:
    add_f32 = ctypes.CDLL(library).add_f32
    add_f32.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_int64]
    backend = valfw.Backend("local")

    @backend.kernel("add", dtypes=["f32"], memory=["contiguous"])
    def add(a, b, out):
        add_f32(a.ctypes.data, b.ctypes.data, out.ctypes.data, out.size)

    return backend


def mean_seconds(
    worker: Worker, shape: tuple[int, ...], count: int, turns: int
) -> dict[str, float]:
    """The sides take turns, so that a busy machine slows both."""
    seconds, seeds = {"local": 0.0, "remote": 0.0}, itertools.count()

    def run(backend: str) -> None:
        # A seed of its own, or the second side would be spared the data and the reference.
        case = Case("", "add", backend, "run", {"shape": [*shape]}, seed=next(seeds))
        outcome = worker.execute(case)
        assert outcome.status == "passed", outcome

    for backend in seconds:
        run(backend)  # it starts the runner, and maps the memory
    for _ in range(turns):
        for backend in seconds:
            start = time.perf_counter()
            for _ in range(count):
                run(backend)
            seconds[backend] += (time.perf_counter() - start) / (turns * count)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=16, help="of each side, at each shape")
    turns = parser.parse_args().turns
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        local = in_process(build(folder, "add.so", "-shared", "-fPIC"))
        remote = valfw.RemoteBackend("remote", [build(folder, "runner")])
        worker = Worker(Settings(folder, folder), Clock())
        worker.backends.adopt([local, remote])
        rows = []
        for shape, count in SHAPES.items():
            times = mean_seconds(worker, shape, count, turns)
            ratio = times["remote"] / times["local"]
            rows.append(["x".join(map(str, shape)), *(1e3 * t for t in times.values()), ratio])
    print(tabulate(rows, ["shape", "in process, ms", "remote, ms", "ratio"], floatfmt=".2f"))
    return 1 if any(row[-1] > LIMIT for row in rows[:SMALL]) else 0


if __name__ == "__main__":
    sys.exit(main())
