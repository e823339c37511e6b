"""The pytest plugin. In a project that has not set `valfw_suites` it only adds its options.

PYTEST_DONT_REWRITE: `valfw run` imports this module before it starts pytest.
"""

import pytest

# Each is `--valfw-NAME` and the ini setting `valfw_NAME`; `valfw run` takes it as `--NAME`.
OPTIONS = {
    "mode": ("MODE", "precommit, nightly or all."),
    "seed": ("N|random", "The seed of the data and of `sample` (default 0)."),
    "shard": ("I/N", "Run part I of N, counting from 1."),
    "timeout": ("S", "Seconds for each call of a kernel."),
    "report_json": ("FILE", "Write the JSON report."),
    "save": ("FOLDER", "Save each failure's inputs, result and reference there, as .npz."),
}
# These may be repeated. Their ini settings are lists, with the name given here.
LISTS = {
    "backend": ("B", "backends", "A backend's name, a Python file or a module."),
    "known": ("FILE", "known", "A known-failures file."),
}
_PATHS = {
    "suites": "Files and folders of suites; this turns valfw on.",
    "datasets": "Folders of datasets (default: datasets).",
    "modules": "Files and modules with operators or fixtures.",
}
SETTINGS = [f"valfw_{name}" for name in (*OPTIONS, *(v[1] for v in LISTS.values()), *_PATHS)]
NO_SHRINK = "Do not confirm and shrink failures."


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
    for name, text in _PATHS.items():
        parser.addini(f"valfw_{name}", text, type="args")


def pytest_configure(config: pytest.Config) -> None:
    if config.getini("valfw_suites") or config.option.valfw_run or config.option.valfw_backend:
        from valfw.plugin.setup import activate

        activate(config)
