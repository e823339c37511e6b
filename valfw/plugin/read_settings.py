"""Settings from pytest's command line and ini file."""

import math
import os
import re
import secrets
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from valfw.engine.repro import Repro
from valfw.errors import UsageError, suggest
from valfw.model.catalog import Catalog
from valfw.names import choose
from valfw.plugin.options import SETTINGS
from valfw.settings import MODES, Settings

_FAILED_SEED = "valfw/failed_seed"


def read_settings(config: pytest.Config) -> Settings:
    """Paths on the command line start from where it was typed, those in the ini from its folder."""
    root, start = config.rootpath, config.invocation_params.dir
    ini_folder, given = _ini_folder(config), partial(_given, config)

    # pytest only warns, and the run would then test other kernels than were meant.
    for key in sorted(getattr(config, "_get_unknown_ini_keys", list)()):
        if key.startswith("valfw"):
            raise UsageError(f"{config.inipath}: unknown setting {key!r}{suggest(key, SETTINGS)}")

    def sources(values: list[str], folder: Path) -> tuple[str, ...]:
        found = (os.path.normpath(folder / v) if v.endswith(".py") else v for v in values)
        return tuple(dict.fromkeys(found))

    backends, modules = sources(*given("backend", "backends")), sources(*given("modules"))
    chosen = bool(config.getoption("valfw_backend"))
    projects = sources(config.getini("valfw_backends"), ini_folder)
    if chosen and not any("." in source for source in backends):
        # A bare name may be that of a backend in the project's files, which hold its operators too.
        modules += tuple(source for source in projects if source.endswith(".py"))
    shard = _shard(str(given("shard")[0]))
    known, folder = given("known")
    datasets = config.getini("valfw_datasets") or ["datasets"]
    try:
        mode = choose("mode", given("mode")[0] or "all", MODES)
    except ValueError as error:
        raise UsageError(str(error)) from None
    return Settings(
        root=root,
        start=start,
        suites=tuple(config.getini("valfw_suites")),
        datasets=tuple(ini_folder / name for name in datasets),
        backends=backends,
        backends_chosen=chosen,
        backends_left_out=not set(projects) <= {*backends, *modules},
        modules=modules,
        known=tuple(folder / name for name in known),
        mode=mode if given("mode")[0] else _default_mode(config),
        seed=_seed(str(_failed_seed(config) or given("seed")[0] or 0), shard),
        shard=shard,
        timeout=_timeout(str(given("timeout")[0])),
        report_json=read_path(config, "report_json"),
        save=read_path(config, "save"),
        shrink=not config.getoption("valfw_no_shrink"),
    )


def read_path(config: pytest.Config, name: str) -> Path | None:
    value, folder = _given(config, name)
    return folder / value if value else None


def _given(config: pytest.Config, name: str, setting: str | None = None) -> tuple[Any, Path]:
    """An option or else its setting, and the folder that its paths start from."""
    if value := config.getoption(f"valfw_{name}", None):
        return value, config.invocation_params.dir
    try:
        return config.getini(f"valfw_{setting or name}"), _ini_folder(config)
    except TypeError as error:
        raise UsageError(str(error)) from None


def _ini_folder(config: pytest.Config) -> Path:
    return config.inipath.parent if config.inipath else config.rootpath


def remember_seed(config: pytest.Config, settings: Settings) -> None:
    if cache := getattr(config, "cache", None):
        cache.set(_FAILED_SEED, str(settings.seed))


def _failed_seed(config: pytest.Config) -> str | None:
    """With other data, the cases that `--lf` reruns could pass although nothing was fixed."""
    reruns = any(config.getoption(name, False) for name in ("lf", "failedfirst", "stepwise"))
    chosen = str(config.getoption("valfw_seed") or "random").lower() != "random"
    if not reruns or chosen or not (cache := getattr(config, "cache", None)):
        return None
    return cache.get(_FAILED_SEED, None) if cache.get("cache/lastfailed", None) else None


def make_repro(config: pytest.Config, settings: Settings, catalog: Catalog) -> Repro:
    # These decide where ids start from, and which settings hold.
    options = []
    if ini := config.getoption("inifilename", None):
        options.append(f"-c{ini}")
    if root := config.getoption("rootdir", None):
        options.append(f"--rootdir={root}")
    for override in config.getoption("override_ini") or []:
        if "valfw_" in override:
            options += ["-o", override]
    # A test that is named runs whatever its mode.
    named = any("::" in argument for argument in config.option.file_or_dir)
    return Repro(settings, catalog, options, "all" if named else settings.mode)


def _default_mode(config: pytest.Config) -> str:
    """What `-m` settles, so that no case is built only to be deselected."""
    expression = config.getoption("markexpr").strip()
    if not re.search(r"\bor\b|\(", expression):
        terms = [term.strip() for term in re.split(r"\band\b", expression)]
        for mode in terms:
            if mode in ("precommit", "nightly"):
                return str(mode)
    names_a_mode = re.search(r"\b(precommit|nightly)\b", expression)
    return "precommit" if config.getoption("valfw_run") and not names_a_mode else "all"


def _seed(text: str, shard: tuple[int, int] | None) -> int:
    if text.lower() == "random":
        if shard:
            raise UsageError("shards must share one seed: draw it first, and give it as a number")
        return secrets.randbelow(2**31)
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise UsageError(f"the seed is a whole number from 0, or random, not {text!r}")
    return int(text)


def _shard(text: str) -> tuple[int, int] | None:
    if not text:
        return None
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"a shard is I/N with I from 1 to N, such as 1/4, not {text!r}")
    return int(match[1]), int(match[2])


def _timeout(text: str) -> float | None:
    if not text:
        return None
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise UsageError(f"the timeout is a number of seconds above 0, not {text!r}")
