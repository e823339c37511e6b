"""Turns valfw on for one pytest run."""

import signal
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from valfw.datasets import api
from valfw.engine.interrupts import stopping_as_on_ctrl_c
from valfw.engine.session import Session
from valfw.errors import ValfwError
from valfw.plugin import transport
from valfw.plugin.collection import Collection
from valfw.plugin.messages import COLLECTED, Collected
from valfw.plugin.progress import Progress
from valfw.plugin.read_settings import read_path, read_settings
from valfw.plugin.results import Results, runs_cases
from valfw.settings import Settings


def activate(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "precommit: valfw cases to run before each commit")
    config.addinivalue_line("markers", "nightly: valfw cases to run each night")
    is_xdist_worker = hasattr(config, "workerinput")
    if hasattr(config, "workerinput"):  # it must not draw a seed of its own
        config.option.valfw_seed = config.workerinput["valfw_seed"]
    config.stash[COLLECTED] = Collected()
    # For `--lf` pytest would pass over files, though a built-in suite's id is not its path.
    config.pluginmanager.set_blocked("lfplugin-collskip")
    try:
        if not is_xdist_worker and runs_cases(config):
            _withdraw_earlier_reports(config)
        settings = read_settings(config)
        if settings.save:
            settings.save.mkdir(parents=True, exist_ok=True)
        if not is_xdist_worker:
            _report_from_here(config, settings)
    except (ValfwError, OSError) as error:
        raise pytest.UsageError(str(error)) from None
    api.configure(settings.datasets, settings.seed)
    config.pluginmanager.register(Collection(config, settings))
    config.pluginmanager.register(transport.Sender() if is_xdist_worker else transport.Receiver())
    if threading.current_thread() is threading.main_thread():
        handlers = ExitStack()
        handlers.enter_context(stopping_as_on_ctrl_c())
        config.add_cleanup(handlers.close)
        if is_xdist_worker:
            _heed_xdist()


def _withdraw_earlier_reports(config: pytest.Config) -> None:
    """A run that is killed, or that has a bad setting, must not leave the last one's standing."""
    if (junit := config.getoption("xmlpath", None)) and Path(junit).is_file():
        with suppress(OSError):
            Path(junit).write_bytes(b"")
    report = read_path(config, "report_json")
    Session(Settings(config.rootpath, config.invocation_params.dir, report_json=report)).save()


def _report_from_here(config: pytest.Config, settings: Settings) -> None:
    session = Session(settings)
    if runs_cases(config):
        session.save()  # now with its seed and shard
    config.pluginmanager.register(Results(config, settings, session))
    config.pluginmanager.register(Progress(config))
    if config.getoption("dist", "no") == "load":
        from valfw.plugin import scheduling

        config.pluginmanager.register(scheduling)


def _heed_xdist() -> None:
    """It stops a busy worker with SIGINT, which a background job ignores, and then kills it."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
