"""Finds the Triton autotuners that a call goes through, and forces their configurations."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from unittest import mock

from valfw.errors import Failed, Unsupported

# The autotuner passes over a configuration that raises one of these.
_UNUSABLE = ("OutOfResources", "CompileTimeAssertionFailure", "PTXASError")


class Choice(NamedTuple):
    tuner: Any
    config: Any

    def __str__(self) -> str:
        return f"{self.tuner.base_fn.__name__}'s {self.config}"


@contextmanager
def noted(choices: list[Choice]) -> Iterator[None]:
    """Adds those that the autotuners were free to choose, for the arguments that they got."""
    module = sys.modules.get("triton.runtime.autotuner")
    if not module:
        yield
        return
    original = module.Autotuner.run

    def run(tuner: Any, *arguments: Any, **keywords: Any) -> Any:
        if len(tuner.configs) > 1:
            tuner.nargs = dict(zip(tuner.arg_names, arguments, strict=False))
            allowed[tuner] = [
                config
                for config in tuner.prune_configs(keywords)
                if config in allowed.get(tuner, tuner.configs)
            ]
        return original(tuner, *arguments, **keywords)

    # One that is launched several times keeps what suits each launch.
    allowed: dict[Any, list[Any]] = {}
    with mock.patch.object(module.Autotuner, "run", run):
        yield
    choices += [Choice(tuner, config) for tuner, configs in allowed.items() for config in configs]


@contextmanager
def forced(choice: Choice) -> Iterator[None]:
    """Raises Unsupported if this device cannot run it."""
    try:
        with mock.patch.object(choice.tuner, "configs", [choice.config]):
            yield
    except Failed as error:
        if type(error.__cause__).__name__ in _UNUSABLE:
            raise Unsupported(str(choice)) from None
        raise
