"""`valfw doctor`: which backends work here."""

from collections.abc import Iterator
from dataclasses import replace

import click
from tabulate import tabulate

from valfw.cli.project import options, project_settings, without_kernels
from valfw.engine.supervisor import Supervisor
from valfw.errors import CannotStart, NoBackend, UsageError
from valfw.model.case import Case
from valfw.names import BUILTIN_BACKENDS
from valfw.report.formatting import first_line
from valfw.report.messages import message
from valfw.settings import Settings


@click.command()
@options("backend")
def doctor(**given: tuple[str, ...]) -> int:
    """Show each backend, its device and whether it works, or else how to mend that.

    Exits with 1 if a backend that was named, here or in valfw_backends, does not work.
    """
    settings = project_settings(**given)
    builtin = [] if given["backend"] else [name for name in BUILTIN_BACKENDS if name != "contract"]
    rows, code = [], 0
    for source in dict.fromkeys([*settings.backends, *builtin]):
        modules = () if source in BUILTIN_BACKENDS else without_kernels(settings).modules
        for name, state, detail in _examine(replace(settings, backends=(source,), modules=modules)):
            rows.append([name, state, detail])
            if state != "works" and source in settings.backends:
                code = 1
    click.echo(tabulate(rows, ["backend", "state", "device, or what to do"], disable_numparse=True))
    return code


def _examine(settings: Settings) -> Iterator[tuple[str, str, str]]:
    """Each in a process of its own, so that one that crashes on import hides no other."""
    [source] = settings.backends
    with Supervisor(settings) as supervisor:
        try:
            backends = supervisor.catalog().backends
        except NoBackend:  # such a file may hold operators alone
            return
        except UsageError as error:
            why = error.why if isinstance(error, CannotStart) else str(error)
            yield settings.shown(source), "unavailable", why.strip()
            return
        for name, backend in backends.items():
            trouble = ""
            if source in BUILTIN_BACKENDS and "exp" in backend.kernels:
                outcome = supervisor.run(Case("doctor", "exp", name, "run", {"shape": [7]}))
                failure = outcome.failure
                trouble = message(failure, outcome.bound) if failure else outcome.reason
            if trouble:
                yield name, "broken", f"{backend.device}: exp: {first_line(trouble)}"
            else:
                yield name, "works", f"{backend.device}; operators: {len(backend.kernels)}"
