"""The `valfw` command."""

import os
import sys
from importlib import import_module

import click

from valfw.errors import UsageError, ValfwError, refuse_windows, suggest

# Each is a module here, with a command of the same name. Only the one that is called is imported.
_COMMANDS = (
    "run",
    "fuzz",
    "bench",
    "list",
    "suite",
    "rows",
    "report",
    "audit",
    "check",
    "lint",
    "init",
    "doctor",
    "operators",
    "schema",
    "include",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            raise UsageError(f"unknown command {cmd_name!r}{suggest(cmd_name, _COMMANDS)}")
        found = vars(import_module(f"valfw.cli.{cmd_name}")).values()
        return next(c for c in found if isinstance(c, click.Command) and c.name == cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="valfw")
def _valfw() -> None:
    """Validate tensor kernels."""


def main() -> int:
    try:
        refuse_windows()
        code = _valfw(prog_name="valfw", standalone_mode=False)
        sys.stdout.flush()
    except ValfwError as error:
        click.echo(error, err=True)
        return error.exit_code
    except click.ClickException as error:
        error.show()
        return UsageError.exit_code
    except click.Abort:
        return 2
    except BrokenPipeError:  # `valfw rows ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return int(code or 0)
