"""Writes tests as a suite file."""

from collections.abc import Iterator, Mapping
from typing import Any

import yaml


def suite_text(operator: str, tests: Mapping[str, Any]) -> str:
    return "".join(f"{line}\n" for line in _block({"operator": operator, "tests": tests}))


def _block(mapping: Mapping[str, Any]) -> Iterator[str]:
    """Tests and the rows of a table get a line each; all else is written in one."""
    for key, value in mapping.items():
        if isinstance(value, Mapping) and (key == "tests" or "dataset" in value or _spreads(value)):
            yield f"{_flow(key)}:"
            yield from (f"  {line}" for line in _block(value))
        elif isinstance(value, list) and _spreads({key: value}):
            yield f"{key}:"
            for item in value:
                first, *rest = _block(item) if _spreads(item) else [_flow(item)]
                yield from (f"  - {first}", *(f"    {line}" for line in rest))
        else:
            yield f"{_flow(key)}: {_flow(value)}"


def _spreads(value: Any) -> bool:
    if not isinstance(value, Mapping):
        return False
    parts = value.get("combine", [])
    return "tests" in value or len(value.get("table", [])) > 1 or any(map(_spreads, parts))


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _flow(value: object) -> str:
    # In a list, because a bare scalar would be written as a whole document.
    one_line: dict[str, Any] = {"default_flow_style": True, "width": 1 << 30}
    text: str = yaml.dump([value], Dumper=_Dumper, sort_keys=False, **one_line)
    return text.strip()[1:-1]
