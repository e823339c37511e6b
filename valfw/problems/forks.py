"""The server that solutions' workers are forked from. Importing this does not import torch."""

from collections.abc import Sequence
from pathlib import Path

from valfw.engine.forks import ForkServer
from valfw.engine.process import environment_for
from valfw.settings import Settings

# torch imports its compiler's front end for the first call under a dispatch mode.
_MODULES = ("valfw.problems.runner", "valfw.backends.torch_allocations", "torch._dynamo")


def fork_server(further_modules: Sequence[str] = ()) -> ForkServer:
    environment = environment_for(Settings(Path.cwd(), Path.cwd()))
    return ForkServer([*_MODULES, *further_modules], environment)
