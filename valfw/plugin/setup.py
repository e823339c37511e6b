"""Turns valfw on for one pytest run."""

import pytest

from valfw.datasets import api
from valfw.errors import ValfwError
from valfw.plugin.collection import Collection
from valfw.plugin.options import read_settings
from valfw.plugin.progress import Progress
from valfw.plugin.results import Results


def activate(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "precommit: valfw cases to run before each commit")
    config.addinivalue_line("markers", "nightly: valfw cases to run each night")
    if hasattr(config, "workerinput"):  # an xdist worker must not draw a seed of its own
        config.option.valfw_seed = config.workerinput["valfw_seed"]
    try:
        settings = read_settings(config)
        collection = Collection(config, settings)
        if settings.save:
            settings.save.mkdir(parents=True, exist_ok=True)
    except (ValfwError, OSError) as error:
        raise pytest.UsageError(str(error)) from None
    api.configure(settings.datasets, settings.seed)
    config.pluginmanager.register(collection)
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Results(config, settings, collection))
        config.pluginmanager.register(Progress(config))
        if config.getoption("dist", "no") == "load":
            from valfw.plugin import scheduling

            config.pluginmanager.register(scheduling)
