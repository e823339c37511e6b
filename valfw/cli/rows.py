"""`valfw rows`: prints a dataset."""

import json
import sys
from typing import Any

import click

from valfw.cli.project import dataset_folders
from valfw.datasets.library import find
from valfw.model.case import jsonable


@click.command()
@click.argument("dataset", metavar="FILE.yaml:ENTRY|NAME.entry")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option("--count", is_flag=True, help="Print only the number of rows.")
@click.option("--seed", type=int, default=0, metavar="N", help="The seed for `sample` (default 0).")
def rows(dataset: str, as_json: bool, count: bool, seed: int) -> None:
    """Print the rows of a dataset."""
    found = find(dataset, dataset_folders()).rows(seed)
    if count:
        click.echo(found.count)
        return
    render = _json if as_json else _text
    sys.stdout.writelines(f"{render(row)}\n" for row in found)


def _json(row: dict[str, Any]) -> str:
    return json.dumps(jsonable(row))


def _text(row: dict[str, Any]) -> str:
    return "  ".join(f"{column}={_word(value)}" for column, value in row.items()) or "(empty row)"


def _word(value: Any) -> str:
    if isinstance(value, str) and value.isidentifier():
        return value
    return json.dumps(jsonable(value), ensure_ascii=False)
