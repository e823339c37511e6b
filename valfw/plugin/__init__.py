"""The pytest plugin. In a project that has not set `valfw_suites` it only adds its options.

PYTEST_DONT_REWRITE: `valfw run` imports this module before it starts pytest.
"""

import pytest

from valfw.errors import UsageError, refuse_windows
from valfw.plugin.options import LISTS, NO_SHRINK, OPTIONS, PATHS


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("valfw", "tensor kernel validation")
    for name, (metavar, text) in OPTIONS.items():
        group.addoption(f"--valfw-{name.replace('_', '-')}", metavar=metavar, help=text)
        parser.addini(f"valfw_{name}", text)
    for name, (metavar, setting, text) in LISTS.items():
        group.addoption(f"--valfw-{name}", metavar=metavar, action="append", help=text)
        parser.addini(f"valfw_{setting}", text, type="args")
    group.addoption("--valfw-no-shrink", action="store_true", help=NO_SHRINK)
    group.addoption(
        "--valfw-run", action="store_true", help="Collect suites alone, as `valfw run`."
    )
    for name, text in PATHS.items():
        parser.addini(f"valfw_{name}", text, type="args")


def pytest_configure(config: pytest.Config) -> None:
    if config.getini("valfw_suites") or config.option.valfw_run or config.option.valfw_backend:
        try:
            refuse_windows()
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None
        from valfw.plugin.activate import activate

        activate(config)
