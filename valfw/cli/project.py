"""The project's settings, read by pytest itself so that every command sees the same ones."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click
import pytest

from valfw.caches import private_folder
from valfw.engine.supervisor import Supervisor
from valfw.errors import UsageError
from valfw.model.case import Case
from valfw.names import BUILTIN_BACKENDS
from valfw.planning.plan import Plan
from valfw.plugin.messages import COLLECTED, Collected
from valfw.plugin.nodes import CaseItem
from valfw.plugin.options import LISTS, OPTIONS
from valfw.plugin.read_settings import read_settings
from valfw.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])


def options(*names: str) -> Callable[[F], F]:
    """Give a command these options of the plugin, without their prefix."""

    def add(command: F) -> F:
        for name in reversed(names):
            metavar, *_, text = LISTS[name] if name in LISTS else OPTIONS[name]
            flag = f"--{name.replace('_', '-')}"
            command = click.option(flag, metavar=metavar, multiple=True, help=text)(command)
        return command

    return add


def pytest_arguments(given: dict[str, Sequence[str]]) -> list[str]:
    # By its module's name, so that it loads whether or not its entry point does.
    plugin = ["-p", "no:valfw", "-p", "valfw.plugin", "--valfw-run"]
    flags = [f"--valfw-{n.replace('_', '-')}={v}" for n, values in given.items() for v in values]
    return plugin + _pytest_cache() + flags


def _pytest_cache() -> list[str]:
    """In a read-only folder pytest would warn on every run, and `--lf` would forget."""
    if os.access(".", os.W_OK):
        return []
    folder = private_folder() / "pytest" / os.getcwd().lstrip("/")
    return ["-o", f"cache_dir={folder}"]


def project_settings(paths: Sequence[str] = (), **given: Sequence[str]) -> Settings:
    """`paths` help to find the project, as they would for pytest."""
    found: list[Settings] = []

    class Reader:
        @pytest.hookimpl(tryfirst=True)
        def pytest_cmdline_main(self, config: pytest.Config) -> int:
            found.append(read_settings(config))
            return 0

    pytest.main([*pytest_arguments(given), "--noconftest", "-s", "--", *paths], plugins=[Reader()])
    if not found:
        raise UsageError("pytest could not read the project's settings")
    return found[0]


def collect(
    suites: Sequence[str], keyword: str = "", **given: Sequence[str]
) -> tuple[list[Case], Collected]:
    """The cases that `valfw run` would run, with what it would find wrong before running any."""
    cases: list[Case] = []
    found: list[Collected] = []

    class Collector:
        @pytest.hookimpl(tryfirst=True)
        def pytest_runtestloop(self, session: pytest.Session) -> bool:
            cases.extend(item.case for item in session.items if isinstance(item, CaseItem))
            found.append(session.config.stash[COLLECTED])
            return True

    # With -qq, pytest makes no line for each case.
    flags = ["--collect-only", "-qq", *(["-k", keyword] if keyword else [])]
    with redirect_stdout(io.StringIO()):
        pytest.main([*pytest_arguments(given), *flags, "--", *suites], plugins=[Collector()])
    if not found:  # pytest has said why
        raise click.exceptions.Exit(UsageError.exit_code)
    return cases, found[0]


def dataset_folders() -> list[Path]:
    return list(project_settings().datasets)


@contextmanager
def planning(settings: Settings) -> Iterator[Plan]:
    with Supervisor(settings) as supervisor:
        yield Plan(settings, supervisor.catalog(), supervisor)


def without_kernels(settings: Settings) -> Settings:
    """Load the project's operators and fixtures, and start no backend."""
    own = [source for source in settings.backends if source not in BUILTIN_BACKENDS]
    return replace(settings, modules=(*settings.modules, *own), backends=("contract",))
