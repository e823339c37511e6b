"""How many of KernelBench's modules get a derived bound, and whether eager PyTorch then passes."""

import argparse
import ast
import contextlib
import copy
import io
import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import torch

import valfw
from benchmarks.drive import share
from valfw.problems.source import assigned_names, run_file

# Sizes are capped at the first of these with which the module still runs.
CAPS = (16, 32, 64, 128, 512, 4096)
SPATIAL = re.compile(r"\(?((depth|height|width|D|H|W)(, )?)+\)?")
MOST_ELEMENTS = 1 << 21


class Capped(ast.NodeTransformer):
    def __init__(self, cap: int, batch: int) -> None:
        self._cap, self._batch = cap, batch

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if "batch" in ast.unparse(node.targets[0]):
            node.value = ast.Constant(self._batch)
        if self._cap > CAPS[0] and SPATIAL.fullmatch(ast.unparse(node.targets[0])):
            return Capped(CAPS[0], self._batch).visit(node)
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if all(
            isinstance(leaf, ast.BinOp | ast.Constant | ast.operator) for leaf in ast.walk(node)
        ):
            return self.visit_Constant(ast.Constant(eval(ast.unparse(node))))  # as in 2048 * 2
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Constant(min(node.value, self._cap)) if type(node.value) is int else node


def small_sizes(path: Path) -> dict[str, Any] | None:
    """What `valfw check --set` would take to make the problem small."""
    written = vars(run_file(path, "problem"))
    for cap, batch in [*((cap, 4) for cap in CAPS), (8, 8)]:
        tree = ast.fix_missing_locations(Capped(cap, batch).visit(ast.parse(path.read_text())))
        capped: dict[str, Any] = {}
        exec(compile(tree, path, "exec"), capped)
        sizes = {
            name: capped[name] for name in assigned_names(path) if capped[name] != written[name]
        }
        problem = run_file(path, "problem", sizes)
        with contextlib.suppress(RuntimeError, ValueError, AssertionError):
            with torch.device("meta"):
                inputs = problem.get_inputs()
                problem.Model(*problem.get_init_inputs()).eval()(*inputs)
            if sum(x.numel() for x in inputs if torch.is_tensor(x)) <= MOST_ELEMENTS:
                # Without values, some releases of torch let a window pass that does not fit.
                problem.Model(*problem.get_init_inputs()).eval()(*problem.get_inputs())
                return sizes
    return None


def small_problem(path: Path) -> tuple[torch.nn.Module, list[Any]] | None:
    if (sizes := small_sizes(path)) is None:
        return None
    problem = run_file(path, "problem", sizes)
    torch.manual_seed(0)
    return problem.Model(*problem.get_init_inputs()).eval(), problem.get_inputs()


def verdict(path: Path, grad: bool) -> tuple[str, str]:
    if not (problem := small_problem(path)):
        return "not made small", ""
    module, inputs = problem
    said = io.StringIO()
    try:
        with contextlib.redirect_stdout(said):
            valfw.check(copy.deepcopy(module), module, *inputs, vary=[], grad=grad, shrink=False)
    except AssertionError as error:
        return "blamed", str(error)
    except valfw.ValfwError as error:
        return "refused", str(error)
    if "estimated" in said.getvalue():
        return "estimated", said.getvalue()
    return "derived, weak" if "proves little" in said.getvalue() else "derived", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="a clone of ScalingIntelligence/KernelBench")
    parser.add_argument("--grad", action="store_true", help="check the gradients too")
    parser.add_argument("--only", default="", help="a part of a problem's path")
    arguments = parser.parse_args()
    paths = sorted(arguments.clone.glob("KernelBench/level[12]/*.py"))
    warnings.simplefilter("ignore")  # the modules' own
    counts = Counter[str]()
    for path in (path for path in paths if arguments.only in str(path)):
        kind, detail = verdict(path, arguments.grad)
        counts[kind] += 1
        if kind != "derived":
            print(f"{kind}: {path.parent.name}/{path.name}\n{detail}".strip(), flush=True)
    for kind, count in counts.most_common():
        print(f"{kind}: {share(count, counts.total())}")


if __name__ == "__main__":
    main()
