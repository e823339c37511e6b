"""torch's fp8, int8 and int4 products must pass with no typed tolerance, and faults must fail."""

import argparse
import multiprocessing
import os
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import Any, NamedTuple

import valfw
from benchmarks.drive import ROOT
from benchmarks.kernels.gpu import low_precision as kernels
from valfw.engine.executor import InProcess
from valfw.model.case import Case, Outcome, Row
from valfw.model.ids import row_id
from valfw.report.messages import message
from valfw.settings import Settings

# M, K and N. The last has the long sums of a production size.
SMALL = (32, 128, 32), (48, 384, 80), (256, 1024, 128), (64, 4096, 64)
# For the second of those sizes.
FILLS = "normal", "positive", "magnitudes", "sparse", "limits", "special"


class Kernel(NamedTuple):
    operator: str
    code: Callable[..., Any]
    # Those of each of its rows.
    columns: Row
    declaration: dict[str, Any]
    # Further small rows.
    variants: tuple[Row, ...] = ()
    faulty: bool = False


def _scaled(dtype: str, a_block: list[int], b_block: list[int]) -> Row:
    blocks = {"a_block": a_block, "b_block": b_block}
    return {"dtype": dtype, **blocks, "to": "bf16", "bias.present": False}


def _kernels() -> dict[str, Kernel]:
    by_tensor, by_row = _scaled("f8e4m3", [0, 0], [0, 0]), _scaled("f8e4m3", [1, 0], [0, 1])
    groups = {"dtype": "bf16", "group_size": 128}
    symmetric = groups | {"zero_point.present": False, "bias.present": False}
    hopper, fast = {"accumulator": 13}, {"precision": "fast"}
    with_bias = {"bias.present": True}
    others = with_bias, {"to": "f32"}, {"to": "f32", "a.dtype": "f8e5m2"}

    right = {}
    for fast_accum in (False, True):
        code = partial(kernels.fp8_matmul, fast_accum=fast_accum)
        name = f"_scaled_mm, use_fast_accum={fast_accum}"
        right[f"{name}, by tensor"] = Kernel("scaled_matmul", code, by_tensor, hopper, others)
        right[f"{name}, by row"] = Kernel("scaled_matmul", code, by_row, hopper, (with_bias,))
    scaled_int8 = partial(Kernel, "scaled_matmul", kernels.scaled_int8_matmul, declaration={})
    right |= {
        "_int_mm": Kernel("matmul", kernels.int8_matmul, {"dtype": "i8"}, {}),
        "_int_mm, by tensor": scaled_int8(by_tensor | {"dtype": "i8", "to": "f32"}),
        "_int_mm, by row": scaled_int8(by_row | {"dtype": "i8"}, variants=(with_bias,)),
        "_weight_int4pack_mm": Kernel(
            "int4_matmul", kernels.int4_matmul, symmetric, fast, ({"group_size": 32},)
        ),
        "eager int4 with zero points": Kernel(
            "int4_matmul", kernels.eager_int4_matmul, groups, fast, ({"dtype": "f16"},)
        ),
    }
    faults = [
        ("a dropped scale", kernels.dropping_a_scale, "_scaled_mm, use_fast_accum=True, by tensor"),
        ("a dropped scale", kernels.dropping_a_scale, "_scaled_mm, use_fast_accum=True, by row"),
        ("a dropped scale", kernels.dropping_a_scale, "_int_mm, by row"),
        ("swapped nibbles", kernels.swapping_nibbles, "_weight_int4pack_mm"),
    ]
    return right | {
        f"{fault} in {name}": right[name]._replace(code=plant(right[name].code), faulty=True)
        for fault, plant, name in faults
    }


KERNELS = _kernels()
# A large product keeps two cores busy for a minute, and these would show nothing new there.
SMALL_ONLY = (
    "_int_mm, by tensor",
    "eager int4 with zero points",
    "a dropped scale in _scaled_mm, use_fast_accum=True, by tensor",
    "a dropped scale in _int_mm, by row",
)


class Job(NamedTuple):
    """Each has a process of its own, since a kernel may leave the device unusable."""

    name: str
    device: str
    # The side of one cubic product, or None for the small rows.
    side: int | None


class Verdict(NamedTuple):
    as_it_should_be: bool
    text: str


def _rows(kernel: Kernel, side: int | None) -> list[Row]:
    def sized(m: int, k: int, n: int) -> Row:
        if kernel.operator == "int4_matmul":
            return {"x.shape": [m, k], "weight.shape": [n, k], **kernel.columns}
        return {"a.shape": [m, k], "b.shape": [k, n], **kernel.columns}

    if side:
        return [sized(side, side, side)]
    rows = [sized(*sizes) for sizes in SMALL]
    if kernel.faulty:
        return rows
    changes = [*kernel.variants, *({"fill": fill} for fill in FILLS)]
    return rows + [rows[1] | change for change in changes]


def _outcomes(job: Job, rows: list[Row], declaration: dict[str, Any]) -> list[Outcome]:
    kernel, backend = KERNELS[job.name], valfw.TorchBackend("gpu", device=job.device)
    backend.function(kernel.operator, **declaration)(kernel.code)
    executor = InProcess(Settings(ROOT, ROOT, backends=("gpu",), make_backend=lambda: backend))
    return [executor.run(Case(row_id(row), kernel.operator, "gpu", "run", row)) for row in rows]


def _passes(outcomes: list[Outcome]) -> str:
    passed = sum(outcome.status == "passed" for outcome in outcomes)
    return f"passes {passed} of {len(outcomes)}"


def _spelt(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items()) or "no declaration"


def _without_declaration(job: Job, rows: list[Row]) -> str:
    outcomes = _outcomes(job, rows, {})
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    advice = {_spelt(f.declaration) if f.declaration else "nothing" for f in failures}
    advised = f" (valfw advises {' or '.join(sorted(advice))})" if advice else ""
    return f"with no declaration {_passes(outcomes)}{advised}"


def judge(job: Job) -> Verdict:
    kernel = KERNELS[job.name]
    rows = _rows(kernel, job.side)
    outcomes = _outcomes(job, rows, kernel.declaration)
    text = f"with {_spelt(kernel.declaration)} {_passes(outcomes)}"
    if ratios := [outcome.typical for outcome in outcomes if outcome.typical is not None]:
        text += f", at up to {max(ratios)} of the typical error"
    # The search for the least declaration would take minutes at a production size.
    if kernel.declaration and not kernel.faulty and not job.side:
        text += f"; {_without_declaration(job, rows)}"
    wanted = ("failed", "values") if kernel.faulty else ("passed", None)
    surprises = [
        (r, o) for r, o in zip(rows, outcomes, strict=True) if (o.status, o.check) != wanted
    ]
    for row, outcome in surprises:
        why = message(outcome.failure, outcome.bound) if outcome.failure else outcome.status
        text += f"\n    {row_id(row)}: {why:.400}"
    return Verdict(not surprises, text)


def _timed(job: Job) -> Verdict:
    start = time.perf_counter()
    try:
        verdict = judge(job)
    except Exception:
        verdict = Verdict(False, traceback.format_exc())
    return verdict._replace(text=f"[{time.perf_counter() - start:.0f} s] {verdict.text}")


def _apart(job: Job) -> Verdict:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(_timed, job).result()
        except BrokenProcessPool:
            return Verdict(False, "its process died")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of names")
    parser.add_argument("--side", type=int, help="of the large products: 4096, or 256 on a CPU")
    parser.add_argument("--processes", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    large = arguments.side or (256 if arguments.device == "cpu" else 4096)
    names = [name for name in KERNELS if any(part in name for part in arguments.only)]
    jobs = [Job(name, arguments.device, large) for name in names if name not in SMALL_ONLY]
    jobs += [Job(name, arguments.device, None) for name in names]
    os.environ.setdefault("OMP_NUM_THREADS", "2")
    good = 0
    with ThreadPoolExecutor(arguments.processes) as pool:
        running = {pool.submit(_apart, job): job for job in jobs}
        for future in as_completed(running):
            job, verdict = running[future], future.result()
            size = f"{job.side:,} cubed" if job.side else "small"
            mark = "ok " if verdict.as_it_should_be else "BAD"
            print(f"{mark} {job.name}, {size}: {verdict.text}", flush=True)
            good += verdict.as_it_should_be
    print(f"{good} of {len(jobs)} are as they should be")
    return int(good < len(jobs))


if __name__ == "__main__":
    sys.exit(main())
