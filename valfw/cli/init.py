"""`valfw init`: start a project, and overwrite nothing."""

import json
import os
import re
import shlex
import tomllib
from pathlib import Path

import click

from valfw.errors import UsageError
from valfw.suites.schema import schema_text

_SCAFFOLD = Path(__file__).with_name("scaffold")
_OPERATOR = "leaky_relu"
# Where pytest looks for settings, in its order. Only these first ones count even when empty.
_OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_SECTIONS = {"tox.ini": "pytest", "setup.cfg": "tool:pytest"}


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Write an example kernel, its suite and the pytest settings. Existing files are kept."""
    try:
        suite = folder / "suites" / f"{_OPERATOR}.yaml"
        kernels = _kernel_file(folder, suite)
        wanted = {"valfw_suites": "suites", "valfw_backends": kernels.name}
        files = {
            kernels: (_SCAFFOLD / "kernels.py").read_text(),
            suite: (_SCAFFOLD / suite.name).read_text(),
            folder / "valfw.schema.json": schema_text(),
        }
        settings, section = _pytest_settings(folder)
        if not settings.exists():
            files[settings] = "\n".join([f"[{section}]", *_lines(settings, wanted), ""])
        written = [_write(path, text) for path, text in files.items()]
        text = _text(settings)
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from None

    missing = {k: v for k, v in wanted.items() if not _has_setting(text, k, v)}
    if missing:
        click.echo(f"\n{settings} is unchanged. Add to its [{section}] section:\n")
        click.echo("\n".join(_lines(settings, missing)))
    if missing or any(written):
        move = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
        click.echo(f"\n{'Then' if missing else 'Now'} run: {move}pytest -m precommit")
    else:
        click.echo("\nThe project is already set up; nothing was changed.")


def _kernel_file(folder: Path, suite: Path) -> Path:
    """kernels.py, unless the project has one that is not an earlier copy of ours."""
    usual, other = folder / "kernels.py", folder / f"{_OPERATOR}.py"
    foreign = usual.exists() and _OPERATOR not in _text(usual)
    return other if foreign and (other.exists() or not suite.exists()) else usual


def _pytest_settings(folder: Path) -> tuple[Path, str]:
    """The file and section that pytest reads. A new pytest.ini would hide any other."""
    for name in _OWN_FILES:
        if (folder / name).exists():
            return folder / name, "pytest"
    if (project := folder / "pyproject.toml").exists():
        try:
            table = tomllib.loads(_text(project)).get("tool", {}).get("pytest")
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"{project}: {error}") from None
        if table is not None:
            return project, "tool.pytest.ini_options" if "ini_options" in table else "tool.pytest"
    for name, section in _SECTIONS.items():
        if (folder / name).exists() and re.search(rf"^\[{section}\]", _text(folder / name), re.M):
            return folder / name, section
    return folder / "pytest.ini", "pytest"


def _lines(settings: Path, values: dict[str, str]) -> list[str]:
    toml = settings.suffix == ".toml"
    return [f"{key} = {json.dumps([value]) if toml else value}" for key, value in values.items()]


def _has_setting(text: str, key: str, value: str) -> bool:
    # A list may go on over indented lines.
    setting = re.search(rf"^[ \t]*{key}\s*[=:](.*(\n[ \t].*)*)", text, re.M)
    return bool(setting and value in re.findall(r"[\w./-]+", setting[1]))


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _write(path: Path, text: str) -> bool:
    if os.path.lexists(path):
        click.echo(f"kept   {path}")
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
    click.echo(f"wrote  {path}")
    return True
