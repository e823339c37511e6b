"""Case ids, made from a row's content alone and usable with `-k`."""

import hashlib
import json
import re
from functools import lru_cache
from typing import Any

from valfw.model.case import Row
from valfw.model.quant_column import QUANT_KEYS

_PLAIN = re.compile(r"[A-Za-z0-9_.+-]{1,40}")
_ORDER = {"shape": 0, "dtype": 1, "layout": 2, "fill": 4, "memory": 5, "inplace": 6, "valid": 7}


def digest(value: Any) -> str:
    """A hash that is the same in every process and on every machine."""
    text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=8).hexdigest()


def row_id(row: Row) -> str:
    """Such as `shape:7x13x27-dtype:f32`. The order of columns and the note play no part."""
    return "-".join([f"{column}:{_word(column, row[column])}" for column in _columns(tuple(row))])


@lru_cache(maxsize=1024)
def _columns(columns: tuple[str, ...]) -> list[str]:
    def rank(column: str) -> tuple[int, bool, str]:
        return _ORDER.get(column.rpartition(".")[2], 3), "." in column, column

    return sorted((column for column in columns if column != "note"), key=rank)


def _word(column: str, value: Any) -> str:
    if type(value) is int:
        return str(value)
    if column.endswith("shape") and type(value) is list:
        word = "x".join(map(str, value)) or "scalar"
    elif column.endswith("quant") and type(value) is dict and value.keys() <= set(QUANT_KEYS):
        word = "_".join(f"{key}_{_flatten(item)}" for key, item in value.items())
    else:
        word = _flatten(value)
    return word if _PLAIN.fullmatch(word) else digest(value)[:8]


def _flatten(value: Any) -> str:
    """Text that is not plain where joining with `_` would be ambiguous."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and len(value) == 1:
        [(name, arguments)] = value.items()
        return f"{name}_{_flatten(arguments)}"
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return "_".join(map(_flatten, value)) or "empty"
    return str(value).lower()
