"""`valfw list`: the cases that `valfw run` would run."""

import json
import sys

import click

from valfw.cli.project import collect, options
from valfw.model.case import Case, jsonable


@click.command("list")
@click.argument("suites", metavar="[SUITE]...", nargs=-1)
@options("backend", "mode", "seed", "shard")
@click.option("-k", "keyword", default="", metavar="EXPRESSION", help="As pytest's -k.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option("--count", is_flag=True, help="Print only the number of cases.")
def list_cases(
    suites: tuple[str, ...], keyword: str, as_json: bool, count: bool, **given: tuple[str, ...]
) -> int:
    """List the cases that `valfw run` would run. Mode all includes the disabled ones."""
    cases, found = collect(suites, keyword, **given)
    for backend, why in found.scope.unavailable.items():
        click.echo(f"{backend} is skipped: {why}", err=True)
    if found.exit_code:
        click.echo("\n".join(found.scope.errors), err=True)
    elif count:
        click.echo(len(cases))
    else:
        sys.stdout.writelines(f"{_json(case) if as_json else case.id}\n" for case in cases)
    return found.exit_code


def _json(case: Case) -> str:
    fields = {name: getattr(case, name) for name in ("id", "operator", "backend", "fixture")}
    return json.dumps(fields | {"params": jsonable(case.row)})
