"""`valfw list`: the cases that `valfw run` would run."""

import json
import sys

import click

from valfw.cli.project import options, planning, project_settings
from valfw.model.case import Case, jsonable


@click.command("list")
@click.argument("suites", metavar="[SUITE]...", nargs=-1)
@options("backend", "mode", "seed", "shard")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option("--count", is_flag=True, help="Print only the number of cases.")
def list_cases(
    suites: tuple[str, ...], as_json: bool, count: bool, **given: tuple[str, ...]
) -> None:
    """List the cases that `valfw run` would run. Mode all includes the disabled ones."""
    settings = project_settings(suites, **given)
    with planning(settings) as plan:
        cases = [
            case
            for path, wanted in plan.select(suites).wanted.items()
            for _, planned in plan.suite(path, wanted)
            for case, _ in planned
        ]
    for backend, why in plan.catalog.unavailable.items():
        click.echo(f"{backend} is skipped: {why}", err=True)
    if count:
        click.echo(len(cases))
    else:
        sys.stdout.writelines(f"{_json(case) if as_json else case.id}\n" for case in cases)


def _json(case: Case) -> str:
    fields = {name: getattr(case, name) for name in ("id", "operator", "backend", "fixture")}
    return json.dumps(fields | {"params": jsonable(case.row)})
