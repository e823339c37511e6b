"""KernelBench's own verdict, as `eval_kernel_against_ref` reaches it, but on any device.

It differs in one thing: KernelBench casts integer and bool inputs to float32 too.
"""

import runpy
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import torch

from valfw.problems.source import run_file

SEED, TRIALS, TOLERANCE = 42, 5, 1e-4


def objection(problem: Path, sizes: Mapping[str, Any], solution: Path, device: str) -> str:
    """Empty if the solution passes."""
    names = vars(run_file(problem, "kernelbench_problem", sizes))
    try:
        model = run_file(solution, "kernelbench_solution", given=names).ModelNew
        with torch.no_grad():
            return _trials(names, model, device)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    finally:
        torch.compiler.reset()


def _trials(problem: dict[str, Any], model: Any, device: str) -> str:
    torch.manual_seed(SEED)
    arguments, models = problem["get_init_inputs"](), []
    for kind in (problem["Model"], model):
        torch.manual_seed(SEED)
        models.append(kind(*arguments).to(device, torch.float32))
    torch.manual_seed(SEED)
    for seed in [int(torch.randint(0, 2**32 - 1, (1,))) for _ in range(TRIALS)]:
        torch.manual_seed(seed)
        inputs = [x.to(device) if torch.is_tensor(x) else x for x in problem["get_inputs"]()]
        torch.manual_seed(seed)
        expected, got = (_finished(model(*inputs), device) for model in models)
        if expected.shape != got.shape:
            return "shape mismatch"
        if not torch.allclose(expected, got, atol=TOLERANCE, rtol=TOLERANCE):
            return "output mismatch"
    return ""


def _finished(result: Any, device: str) -> Any:
    if device != "cpu":
        torch.cuda.synchronize()
    return result


def static_objection(clone: Path, source: str) -> str:
    """By the strict patterns of its optional static checker, but for those that ask for CUDA."""
    _, errors, _ = _static_checker(clone)(source, backend="none", precision="fp32")
    return "; ".join(sorted(errors))


@cache
def _static_checker(clone: Path) -> Any:
    path = clone / "src/kernelbench/kernel_static_checker.py"
    return runpy.run_path(str(path))["validate_kernel_static"]


if __name__ == "__main__":
    _problem, _solution, _device = sys.argv[1:]
    print(objection(Path(_problem), {}, Path(_solution), _device) or "passed")
