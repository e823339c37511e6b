"""valfw and three peers on kernels that others wrote, and on faults that are planted in them."""

import argparse
import json
import multiprocessing
import os
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tabulate import tabulate

import valfw
from benchmarks.drive import share
from benchmarks.kernels.gpu import faults
from benchmarks.kernels.gpu.libraries import LIBRARIES
from benchmarks.kernels.gpu.workloads import WORKS, Work
from benchmarks.peers import torch_comparisons

Line = dict[str, Any]


class Job(NamedTuple):
    """Each has a process of its own, since a kernel may leave the device unusable."""

    # A library, or a set of faults.
    source: str
    name: str
    dtype: torch.dtype
    device: str
    # It leaves out the production size. Some faults show only there.
    small: bool


def by_valfw(code: Callable[..., Any], work: Work, inputs: Any, **options: Any) -> Line:
    start, said, message = time.perf_counter(), StringIO(), ""
    try:
        with redirect_stdout(said):
            print(valfw.check(code, work.reference, *inputs, **work.options, **options))
    except AssertionError as error:
        message = str(error)
    seconds = round(time.perf_counter() - start, 1)
    return {"valfw": bool(message), "message": message or said.getvalue(), "seconds": seconds}


def by_all(code: Callable[..., Any], work: Work, inputs: Any, grad: bool, options: Line) -> Line:
    ours = by_valfw(code, work, inputs, grad=grad, vary=[], shrink=False, **options)
    return ours | torch_comparisons.rejections(code, work, inputs, grad)


def lines_of(job: Job) -> Iterator[Line]:
    if job.source in faults.SETS:
        fault = next(fault for fault in faults.SETS[job.source] if fault.name == job.name)
        work = WORKS[fault.work]
        inputs = work.inputs(work.small if job.small else work.production, job.dtype, job.device)
        for kind, bug in (("fixed", False), ("fault", True)):
            yield {"kind": kind} | by_all(fault.make(bug), work, inputs, fault.grad, fault.options)
        return
    kernel = next(kernel for kernel in LIBRARIES[job.source]() if kernel.name == job.name)
    work = WORKS[kernel.work]
    sizes = {} if job.small else {"production": work.production}
    for kind, shapes in (sizes | {"small": work.small}).items():
        inputs = work.inputs(shapes, job.dtype, job.device)
        yield {"kind": kind} | by_all(kernel.code, work, inputs, kernel.grad, kernel.options)
    options = {"grad": kernel.grad, "vary": kernel.vary, "isolate": kernel.isolate}
    options |= kernel.options | {"shrink": not kernel.isolate}  # each crash costs a start of CUDA
    yield {"kind": "made up"} | by_valfw(kernel.code, work, inputs, **options)
    if kernel.avoiding:
        options |= kernel.avoiding | {"isolate": False}
        yield {"kind": "the rest"} | by_valfw(kernel.code, work, inputs, **options)


def run(job: Job) -> list[Line]:
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")  # torch warns of each case that it refuses
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FLAGGEMS_CACHE_DIR"] = folder  # its database takes one writer
        try:
            lines.extend(lines_of(job))
        except Exception:
            lines.append({"kind": "error", "message": traceback.format_exc()})
    return lines


def run_apart(job: Job) -> list[Line]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            lines = process.submit(run, job).result()
        except BrokenProcessPool:
            lines = [{"kind": "error", "message": "its process died"}]
    return [{"name": f"{job.name}, {job.dtype}".replace("torch.", "")} | line for line in lines]


def jobs(sources: list[str], device: str, small: bool) -> Iterator[Job]:
    for source in sources:
        if source in faults.SETS:
            yield from (Job(source, f.name, f.dtype, device, small) for f in faults.SETS[source])
        else:
            for kernel in LIBRARIES[source]():
                yield from (
                    Job(source, kernel.name, dtype, device, small) for dtype in kernel.dtypes
                )


def summary(lines: list[Line]) -> str:
    kinds = {
        "faults caught": ["fault"],
        "their fixed versions blamed": ["fixed"],
        "libraries' kernels blamed": ["small", "production"],
    }
    judges, rows = ["valfw", *torch_comparisons.PEERS], []
    for title, wanted in kinds.items():
        some = [line for line in lines if line["kind"] in wanted]
        rows.append([title, *(share(sum(x[judge] for x in some), len(some)) for judge in judges)])
    made_up = [line["valfw"] for line in lines if line["kind"] == "made up"]
    errors = sum(line["kind"] == "error" for line in lines)
    table = tabulate(rows, ["", *judges], "github")
    return f"{table}\nfail on made-up cases: {share(sum(made_up), len(made_up))}; errors: {errors}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=[*LIBRARIES, *faults.SETS])
    parser.add_argument("--only", nargs="+", default=[""], help="parts of names")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--small", action="store_true", help="in place of production sizes")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    parser.add_argument("--log", type=Path, default=os.devnull, help="for each verdict, as JSON")
    arguments = parser.parse_args()
    chosen = [
        job
        for job in jobs(arguments.sources, arguments.device, arguments.small)
        if any(part in f"{job.name}, {job.dtype}" for part in arguments.only)
    ]
    lines: list[Line] = []
    pool = ThreadPoolExecutor(arguments.processes)
    with pool, open(arguments.log, "w", buffering=1) as log:
        for future in as_completed([pool.submit(run_apart, job) for job in chosen]):
            done = future.result()
            for line in done:
                print(json.dumps(line), file=log)
                if line.get("valfw") != (line["kind"] == "fault"):
                    print(f"{line['name']}, {line['kind']}: {line['message']:.300}", flush=True)
            lines += done
    print(summary(lines))


if __name__ == "__main__":
    main()
