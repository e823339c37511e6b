"""`valfw check`: judge solutions to a problem in KernelBench's format."""

import math
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from valfw.engine.interrupts import stopping_as_on_ctrl_c
from valfw.errors import UsageError
from valfw.problems.forks import fork_server
from valfw.problems.source import read_sizes
from valfw.problems.verdict import exit_code

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FILE_OR_DASH = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)


@click.command()
@click.argument("problem", metavar="PROBLEM.py", type=_FILE)
@click.argument("solutions", metavar="SOLUTION.py...", type=_FILE_OR_DASH, nargs=-1, required=True)
@click.option("--set", "sizes", metavar="NAME=VALUE", multiple=True, help="Override a size.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each solution.")
@click.option("--vary-sizes", is_flag=True, help="Also try larger and smaller inputs.")
@click.option("--eval", "evaluate", is_flag=True, help="Put both models in eval mode.")
@click.option("--tf32", is_flag=True, help="Allow TF32 in products of f32 tensors.")
@click.option("--device", metavar="D", help="A device of torch's (default: a GPU, if any).")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, metavar="N", help="Of the data.")
@click.option("--timeout", type=float, metavar="S", help="Seconds for each call of a solution.")
def check(
    problem: Path,
    solutions: tuple[Path, ...],
    sizes: tuple[str, ...],
    as_json: bool,
    vary_sizes: bool,
    evaluate: bool,
    tf32: bool,
    device: str | None,
    seed: int,
    timeout: float | None,
) -> int:
    """Check and time each solution's ModelNew against the problem's Model.

    For a SOLUTION of -, paths are read from standard input, and each is answered as it comes.
    This is no sandbox: every file runs with your rights.
    """
    overrides = read_sizes(sizes)
    if timeout is not None and not 0 < timeout < math.inf:
        raise UsageError(f"the timeout is a number of seconds above 0, not {timeout:g}")
    statuses = set()
    with stopping_as_on_ctrl_c(), fork_server() as forks:
        # Imported late, so that the server imports torch meanwhile.
        from valfw.backends.torch_backend import choose_device

        chosen = str(choose_device(device))
        from valfw.problems.conditions import Conditions
        from valfw.problems.judge import Judge

        conditions = Conditions(problem, overrides, seed, chosen, tf32, timeout)
        with Judge(conditions, forks, vary_sizes, evaluate) as judge:
            for path in _paths(solutions):
                verdict = judge.verdict(path)
                statuses.add(verdict.status)
                click.echo(verdict.as_json() if as_json else verdict.as_text())
    return exit_code(statuses)


def _paths(solutions: tuple[Path, ...]) -> Iterator[Path]:
    for solution in solutions:
        if str(solution) == "-":
            yield from (Path(line.strip()) for line in sys.stdin if line.strip())
        else:
            yield solution
