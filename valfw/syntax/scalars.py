"""What an unquoted word means: YAML 1.2's core schema, plus underscores in numbers.

PyYAML's own rules are those of YAML 1.1, where `1e-6` is text, `no` is false and `010` is 8.
"""

import math
import re
from typing import Any

from valfw.limits import MAX_INTEGER_BITS

_WORDS: dict[str, Any] = {"": None, "~": None} | {
    spelling: value
    for word, value in {"null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = re.compile(
    rf"""[-+]?(?:
        (?P<decimal>{_DIGITS})
      | (?P<based>0x[0-9a-fA-F]+(?:_[0-9a-fA-F]+)*|0o[0-7]+)
      | (?P<real>(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?)
      | \.(?P<special>inf|Inf|INF|nan|NaN|NAN)
    )""",
    re.VERBOSE,
)


def resolve(text: str) -> Any:
    """The null, bool or number that `text` spells, or else the text. Raises ValueError."""
    if text in _WORDS:
        return _WORDS[text]
    match = _NUMBER.fullmatch(text)
    if match is None:
        return text
    if match.lastgroup == "real":
        return float(text)
    if match.lastgroup == "special":
        return float(text.replace(".", ""))
    if len(text) <= MAX_INTEGER_BITS:
        value = int(text, 10 if match.lastgroup == "decimal" else 0)
        if value.bit_length() <= MAX_INTEGER_BITS:
            return value
    raise ValueError(f"this integer is past the limit of {MAX_INTEGER_BITS:,} bits")


def number(value: object) -> int | float:
    """A number, quoted or not; `nan`, `inf` and `-inf` count. Raises ValueError."""
    found = value
    if isinstance(value, str):
        text = value.strip()
        is_special = text.lower().lstrip("+-") in ("nan", "inf", "infinity")
        found = float(text) if is_special else resolve(text)
    if isinstance(found, bool) or not isinstance(found, int | float):
        raise ValueError(f"expected a number, got {show(value)}")
    return found


def integer(value: object) -> int:
    """A whole number, such as 1000, "1000" or 1e3. Raises ValueError."""
    try:
        found = number(value)
    except ValueError:
        found = math.nan
    if not math.isfinite(found) or found != int(found):
        raise ValueError(f"expected an integer, got {show(value)}")
    return int(found)


def show(value: object) -> str:
    """A value as a message quotes it: short, with YAML's words for null and bools."""
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
