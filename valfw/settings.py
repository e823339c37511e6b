"""What a run is asked to do, from pytest's options and ini settings."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

# These have tests of their own, which run in no other mode.
SPECIAL_MODES = ("huge", "exhaustive")
MODES = ("precommit", "nightly", "all", *SPECIAL_MODES)
DEFAULT_BACKENDS = ("contract", "numpy", "numba", "opencl")


@dataclass(frozen=True)
class Settings:
    root: Path
    # Where the command was typed: paths that valfw prints are relative to it.
    start: Path
    # The project's suites. A path that does not exist may name a built-in suite.
    suites: tuple[str, ...] = ()
    datasets: tuple[Path, ...] = ()
    # Empty for the default backends, which are skipped, not errors, if they cannot start.
    backends: tuple[str, ...] = ()
    # They were given on the command line, not in the project's settings.
    backends_chosen: bool = False
    # The project's settings have further backends, which this run leaves out.
    backends_left_out: bool = False
    modules: tuple[str, ...] = ()
    known: tuple[Path, ...] = ()
    mode: str = "all"
    seed: int = 0
    # Index, from 1, and count.
    shard: tuple[int, int] | None = None
    timeout: float | None = None
    report_json: Path | None = None
    save: Path | None = None
    shrink: bool = True
    # Makes a backend that no file holds, as `valfw.check` has. A worker gets it by cloudpickle.
    make_backend: Callable[[], Any] | None = None
    # Makes, from its clock, what answers in a worker's process in place of the usual `Worker`.
    make_worker: Callable[[Any], Any] | None = None

    def without_saving(self) -> "Settings":
        return replace(self, save=None)

    def shown(self, path: str | Path) -> str:
        """A path as the user would type it. Anything else, such as a module's name, stays."""
        inside = os.path.isabs(path) and any(
            map(Path(path).is_relative_to, (self.root, self.start))
        )
        return os.path.relpath(path, self.start) if inside else str(path)
