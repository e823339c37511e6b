"""Rows, counts and lists as people read them, and rows as YAML."""

import json
import re
from collections.abc import Sequence
from typing import Any

from valfw.model.case import Row

_BARE = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
# What some YAML loader would not read as text.
_RESERVED = {"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
_NOT_IN_JSON = {"nan": ".nan", "inf": ".inf", "-inf": "-.inf"}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def either(words: Sequence[str], last: str = "or") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def some(words: Sequence[str], limit: int) -> str:
    rest = f" and {len(words) - limit:,} more" if len(words) > limit else ""
    return ", ".join(words[:limit]) + rest


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0].rstrip()


def options_text(options: dict[str, Any]) -> str:
    """`precision="fast", accumulator=13`, to paste into a kernel's decorator."""
    return ", ".join(f"{name}={value!r}" for name, value in options.items()).replace("'", '"')


def row_text(row: Row) -> str:
    """`shape=2x9 dtype=f32`"""
    cells = (f"{name}={_cell(name, value)}" for name, value in row.items() if name != "note")
    return " ".join(cells) or "(the defaults)"


def _cell(name: str, value: Any) -> str:
    if name.rpartition(".")[2] == "shape" and isinstance(value, list | tuple) and value:
        return "x".join(map(str, value))
    return value if isinstance(value, str) else clip(flow(value), 60)


def flow(value: Any) -> str:
    """One line of YAML that loads as `value`; the texts "nan" and "inf" become numbers again."""
    if isinstance(value, dict):
        return "{" + ", ".join(_entry(key, item) for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, str):
        return _NOT_IN_JSON.get(value) or _quoted(value)
    if isinstance(value, float):
        text = repr(value)
        # YAML 1.1 reads 1e-06 as text.
        return _NOT_IN_JSON.get(text) or (text if "." in text else text.replace("e", ".0e"))
    return json.dumps(value, default=str)


def _entry(key: object, value: Any) -> str:
    is_prose = key == "note" and isinstance(value, str)
    return f"{_quoted(str(key))}: {_quoted(value) if is_prose else flow(value)}"


def _quoted(text: str) -> str:
    if _BARE.fullmatch(text) and text.lower() not in _RESERVED:
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in quoted)
