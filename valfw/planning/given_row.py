"""A row that is typed on the command line, after `--row`."""

import yaml

from valfw.errors import UsageError
from valfw.model.case import Row


def parse_row(text: str) -> Row:
    try:
        row = yaml.safe_load(text)
    except yaml.YAMLError:
        row = None
    if not isinstance(row, dict) or not all(isinstance(column, str) for column in row):
        raise UsageError(f"a row is like '{{shape: [2, 9], dtype: f16}}', not {text!r:.80}")
    return row
