import itertools
from contextlib import ExitStack
from textwrap import dedent, indent

import pytest

from valfw.problems.conditions import Conditions
from valfw.problems.forks import fork_server
from valfw.problems.judge import Judge

PROBLEM = """
import torch
from torch import nn
from torch.nn import functional as F

rows = 6
columns = 40
shape = (rows, columns)

class Model(nn.Module):
    def __init__(self, *arguments):
        super().__init__()
        {init}

    def forward(self, x, y=None):
        return {result}

def get_inputs():
    return [{inputs}]

def get_init_inputs():
    return [{arguments}]
"""


class Bench:
    """A problem, and the verdicts on its solutions."""

    def __init__(self, folder, forks, text, options):
        self.path, self._numbers = folder / "problem.py", itertools.count()
        self.path.write_text(text)
        flags = {name: options.pop(name) for name in ("vary_sizes", "evaluate") if name in options}
        self.judge = Judge(Conditions(self.path, **options), forks, **flags)

    def file(self, text):
        path = self.path.with_name(f"solution{next(self._numbers)}.py")
        path.write_text(dedent(text))
        return self.judge.verdict(path)

    def forward(self, body, init=None, before=""):
        """Without an `init`, it has the reference's parameters."""
        lines = [dedent(before), f"class ModelNew({'Model' if init is None else 'nn.Module'}):"]
        lines += ["    def __init__(self, *arguments):", "        super().__init__()"]
        lines += [indent(dedent(init or ""), " " * 8), "    def forward(self, x, y=None):"]
        return self.file("\n".join([*lines, indent(dedent(body), " " * 8)]))


@pytest.fixture(scope="session")
def forks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")  # on a busy machine, threads spin for each other
        server = fork_server()
    with server:
        yield server


@pytest.fixture(scope="module")
def problem(tmp_path_factory, forks):
    def make(result, inputs="torch.rand(shape)", init="", arguments="", server=forks, **options):
        text = PROBLEM.format(result=result, inputs=inputs, init=init, arguments=arguments)
        bench = Bench(tmp_path_factory.mktemp("problem"), server, text, options)
        stack.enter_context(bench.judge)
        return bench

    with ExitStack() as stack:
        yield make
