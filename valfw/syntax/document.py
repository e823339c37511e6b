"""Reads a YAML file into values that remember where they were written.

The values are built from PyYAML's stream of events. Its composer recurses without a limit, in C,
and its constructor lets a repeated key pass.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from valfw.errors import Location, SpecError
from valfw.limits import MAX_FILE_BYTES, MAX_NESTING, MAX_VALUES
from valfw.syntax.scalars import resolve, show

_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_CONTAINERS = (list, dict)
_CORE = "tag:yaml.org,2002:"
_TAGS = {
    f"{_CORE}{name}": kind
    for name, kind in {
        "str": str,
        "int": int,
        "float": float,
        "bool": bool,
        "null": type(None),
        "seq": list,
        "map": dict,
    }.items()
}


class Map(dict[str, Any]):
    """A mapping, with the places of its keys and values."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self._places: dict[str, tuple[Location, Location]] = {}

    def put(self, key: str, value: Any, key_at: Location, value_at: Location) -> None:
        self[key] = value
        self._places[key] = key_at, value_at

    def key_at(self, key: str) -> Location:
        """Where the key stands, or the mapping itself if it has no such key."""
        return self._places[key][0] if key in self._places else self.location

    def at(self, key: str) -> Location:
        """Where the key's value stands, or the mapping itself if it has no such key."""
        return self._places[key][1] if key in self._places else self.location


class Seq(list[Any]):
    """A list, with the places of its items."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self._places: list[Location] = []

    def put(self, value: Any, value_at: Location) -> None:
        self.append(value)
        self._places.append(value_at)

    def at(self, index: int) -> Location:
        return self._places[index]


def plain(value: Any) -> Any:
    """A deep copy made of plain dicts and lists."""
    if isinstance(value, list):
        return [plain(item) if isinstance(item, _CONTAINERS) else item for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value


def placed(value: Any, location: Location) -> Any:
    """A plain value as if it had been read from a file, with every part of it at one place."""
    if isinstance(value, dict):
        mapping = Map(location)
        for key, item in value.items():
            mapping.put(key, placed(item, location), location, location)
        return mapping
    if isinstance(value, list):
        sequence = Seq(location)
        for item in value:
            sequence.put(placed(item, location), location)
        return sequence
    return value


def display_name(path: Path) -> str:
    """A path as messages give it: relative to the working folder when it lies under it."""
    path, here = path.absolute(), Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def load(path: Path) -> Any:
    """The file's one document, or None if it has none. Raises SpecError."""
    file = display_name(path)
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise SpecError(Location(file), f"cannot read the file: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise SpecError(Location(file), f"the file is past the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        return _Builder(file, yaml.parse(data, _LOADER)).document()
    except yaml.reader.ReaderError as error:
        place = Location(file, data.count(b"\n", 0, error.position) + 1)
        raise SpecError(place, f"unreadable text ({error.reason}); save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(file, data, error) from None


def _syntax_error(file: str, data: bytes, error: Any) -> SpecError:
    mark, opened = error.problem_mark, error.context_mark
    cause = f"invalid YAML: {error.problem}"
    if opened and opened.line != mark.line:
        cause += f" ({error.context} that starts on line {opened.line + 1})"
    lines = data.split(b"\n", mark.line + 1)
    line, before = (b"".join(lines[at.line : at.line + 1]) for at in (mark, opened or mark))
    if b"\t" in line:
        cause += "; this line has a tab, and YAML indents with spaces only"
    elif line.lstrip().startswith(b"```"):
        cause += "; this line is a Markdown fence, so remove it"
    elif "\N{NO-BREAK SPACE}".encode() in before + line:
        cause += "; there is a no-break space, and YAML takes plain spaces only"
    elif (b"where:" in line or b"let:" in line) and (not opened or opened.line == mark.line):
        cause += "; an expression with brackets, commas or colons needs quotes around it"
    return SpecError(Location(file, mark.line + 1, mark.column + 1), cause)


class _Anchored(NamedTuple):
    value: Any
    size: int
    height: int


class _Builder:
    def __init__(self, file: str, events: Iterator[Any]) -> None:
        self.file = file
        self.events = events
        # An anchor maps to None while its value is still open.
        self.anchors: dict[str, _Anchored | None] = {}
        self.size = 0
        self.deepest = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self.value(next(self.events), 0)
                if value is None:
                    continue
                if found is not None:
                    cause = "a second document starts here; a file holds one, so remove the '---'"
                    raise SpecError(self.place(event), cause)
                found = value
        return found

    def place(self, event: Any) -> Location:
        return Location(self.file, event.start_mark.line + 1, event.start_mark.column + 1)

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, depth)
        if event.anchor is None:
            return self.build(event, depth)
        self.anchors[event.anchor] = None
        size, deepest, self.deepest = self.size, self.deepest, depth
        value = self.build(event, depth)
        self.anchors[event.anchor] = _Anchored(value, self.size - size, self.deepest - depth)
        self.deepest = max(deepest, self.deepest)
        return value

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise SpecError(self.place(event), f"no anchor &{event.anchor} comes before this alias")
        anchored = self.anchors[event.anchor]
        if anchored is None:
            raise SpecError(self.place(event), f"*{event.anchor} is recursive: it contains itself")
        self.grow(event, anchored.size, depth + anchored.height)
        return anchored.value

    def grow(self, event: Any, size: int, depth: int) -> None:
        self.size += size
        if self.size > MAX_VALUES:
            cause = f"the file is past the limit of {MAX_VALUES:,} values, with aliases expanded"
            raise SpecError(self.place(event), cause)
        if depth > self.deepest:
            self.deepest = depth
            if depth > MAX_NESTING:
                cause = f"nesting is past the limit of {MAX_NESTING} levels"
                raise SpecError(self.place(event), cause)

    def build(self, event: Any, depth: int) -> Any:
        # Long text counts for more, or its aliases would be a way around the limit.
        self.grow(event, 1 + len(getattr(event, "value", "")) // 32, depth)
        if isinstance(event, yaml.ScalarEvent):
            value = self.scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self.sequence(event, depth + 1)
        else:
            value = self.mapping(event, depth + 1)
        return value if event.tag is None else self.tagged(event, value)

    def scalar(self, event: Any) -> Any:
        is_text = _TAGS.get(event.tag, str) is str if event.tag else event.style
        try:
            return event.value if is_text else resolve(event.value)
        except ValueError as error:
            raise SpecError(self.place(event), str(error)) from None

    def tagged(self, event: Any, value: Any) -> Any:
        tag, kind = event.tag.replace(_CORE, "!!"), _TAGS.get(event.tag)
        if kind is None:
            raise SpecError(self.place(event), f"unknown tag {tag!r}; these files hold plain data")
        if kind is float and type(value) is int:
            return float(value)
        if not isinstance(value, kind):
            raise SpecError(self.place(event), f"{show(value)} does not fit its tag {tag!r}")
        return value

    def sequence(self, start: Any, depth: int) -> Seq:
        items = Seq(self.place(start))
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            items.put(self.value(event, depth), self.place(event))
        return items

    def mapping(self, start: Any, depth: int) -> Map:
        items = Map(self.place(start))
        written: dict[str, Location] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key, key_at = self.value(event, depth), self.place(event)
            if not isinstance(key, str):
                hint = "" if isinstance(key, _CONTAINERS) else "; put it in quotes"
                raise SpecError(key_at, f"a key must be text, got {show(key)}{hint}")
            if key in written:
                raise SpecError(key_at, f"repeated key {key!r}, first on line {written[key].line}")
            written[key] = key_at
            event = next(self.events)
            if key == "<<":
                _merge(items, self.value(event, depth), self.place(event))
            else:
                items.put(key, self.value(event, depth), key_at, self.place(event))
        return items


def _merge(into: Map, sources: Any, location: Location) -> None:
    for source in sources if isinstance(sources, list) else [sources]:
        if not isinstance(source, Map):
            raise SpecError(location, f"'<<' merges mappings, got {show(source)}")
        for key, value in source.items():
            if key not in into:
                into.put(key, value, source.key_at(key), source.at(key))
