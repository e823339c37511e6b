"""`valfw run`: pytest, with good defaults."""

from difflib import get_close_matches

import click
import pytest

from valfw.cli.project import options, pytest_arguments
from valfw.errors import UsageError
from valfw.plugin.options import LISTS, NO_SHRINK, OPTIONS

_FLAGS = [f"--{name.replace('_', '-')}" for name in (*LISTS, *OPTIONS, "no_shrink")]


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("rest", metavar="[SUITE]... [PYTEST OPTIONS]", nargs=-1, type=click.UNPROCESSED)
@options(*LISTS, *OPTIONS)
@click.option("--no-shrink", is_flag=True, help=NO_SHRINK)
def run(rest: tuple[str, ...], no_shrink: bool, **given: tuple[str, ...]) -> int:
    """Run suites: by default the project's, or else the built-in ones, in precommit mode.

    A SUITE is a file, a folder, a case id, or the name of an operator, such as softmax.
    """
    for word in rest:  # pytest would answer a slip in one of our options with its own usage
        near = get_close_matches(word.partition("=")[0], _FLAGS, n=1, cutoff=0.85)
        if word.startswith("--") and near:
            raise UsageError(f"unknown option {word}; did you mean {near[0]}?")
    flags = ["--valfw-no-shrink"] if no_shrink else []
    verbose = any(word.startswith(("-v", "--verbose", "-q", "--quiet")) for word in rest)
    quiet = [] if verbose else ["-q"]
    return pytest.main([*pytest_arguments({**given}), *flags, *quiet, *rest])
