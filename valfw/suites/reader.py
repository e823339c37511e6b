"""Reads a suite file into its tests."""

import re
import typing
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from valfw.datasets.algebra import Dataset, nest
from valfw.datasets.library import Library
from valfw.errors import BadRow, Location, SpecError, suggest
from valfw.model.catalog import Catalog, FixtureInfo
from valfw.model.signature import Signature
from valfw.model.tolerance import read_tolerances
from valfw.names import GRADIENT_SUFFIX, choose
from valfw.settings import SPECIAL_MODES
from valfw.suites.columns import Columns
from valfw.suites.locate import GENERATED
from valfw.syntax.document import Map, display_name, load, placed, plain

Mode = Literal["precommit", "nightly", "all", "disabled", "huge", "exhaustive"]
Varied = Literal["memory", "fill", "inplace"]
_Tag = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
_Fixture = Annotated[str, Meta(description="run, validate, configure, build or your own.")]
_NAME = re.compile(r"[^\[\]:\x00-\x1f]+")


class Keys(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A test, or a group of tests. A group's keys are defaults for the tests inside it."""

    operator: Annotated[str, Meta(description="The operator under test.")] = ""
    fixture: _Fixture = "run"
    mode: Annotated[Mode, Meta(description="When it runs; all is precommit and nightly.")] = "all"
    tolerance: Annotated[Any, Meta(description="The error allowed.")] = "auto"
    vary: Annotated[list[Varied], Meta(description="Also run each row under these.")] = []
    retype: Annotated[bool, Meta(description="Run rows without a dtype in the kernel's.")] = False
    grad: Annotated[bool, Meta(description="Also check the gradients on each row.")] = False
    backends: Annotated[list[str], Meta(description="Run on these backends alone.")] = []
    description: Annotated[str, Meta(description="A sentence for the reader.")] = ""
    tags: Annotated[list[_Tag], Meta(description="More pytest markers.")] = []
    timeout: Annotated[float, Meta(ge=0, le=1e6, description="Seconds for a call.")] = 0
    repeat_for: Annotated[float, Meta(ge=0, le=1e6, description="Seconds to look for a race.")] = 0


_TYPES = {field.name: field.type for field in msgspec.structs.fields(Keys)}
KEYS = (*_TYPES, "dataset", "tests", "generate")
# Gives the generated tests of an operator, or raises BadRow.
Generate = Callable[[str], dict[str, Any]]


@dataclass(frozen=True)
class Test:
    # The names of the groups around it, and then its own.
    names: tuple[str, ...]
    keys: Keys
    signature: Signature
    fixture: FixtureInfo
    dataset: Dataset
    columns: Columns
    location: Location
    generated: bool = False

    @property
    def markers(self) -> list[str]:
        modes = {
            "all": ["precommit", "nightly"],
            "precommit": ["precommit"],
            "nightly": ["nightly"],
        }
        return [*modes.get(self.keys.mode, []), *self.keys.tags]

    def runs_in(self, mode: str) -> bool:
        if mode in SPECIAL_MODES or self.keys.mode in SPECIAL_MODES:
            return mode == self.keys.mode
        return mode in (*self.markers, "all")


class SuiteReader:
    """Collects every mistake that it can find, so that `valfw lint` can list them all."""

    def __init__(self, catalog: Catalog, library: Library, generate: Generate) -> None:
        self._catalog, self._library, self._generate = catalog, library, generate
        self.errors: list[SpecError] = []

    def read(self, path: Path) -> list[Test]:
        if path.parent == GENERATED:  # its mistakes lie at the reference
            file, _, line = self._catalog.operators[path.stem].source.rpartition(":")
            return self.read_value({"operator": path.stem, "generate": True}, Path(file), int(line))
        try:
            return self._tests(load(path), path)
        except SpecError as error:
            self.errors.append(error)
            return []

    def read_value(self, suite: dict[str, Any], path: Path, line: int = 1) -> list[Test]:
        """Of a suite that no file holds."""
        return self._tests(placed(suite, Location(display_name(path), line)), path)

    def _tests(self, document: Any, path: Path) -> list[Test]:
        start = Location(display_name(path))
        if not isinstance(document, Map) or not document.keys() & KEYS:
            self.errors.append(SpecError(start, "a suite is a mapping with operator and tests"))
            return []
        return list(self._group(document, document.location, (), Keys(), [], sound=True))

    def _group(
        self,
        node: Map,
        location: Location,
        names: tuple[str, ...],
        outer: Keys,
        datasets: list[Dataset],
        sound: bool,
    ) -> Iterator[Test]:
        """Below a group that is not `sound`, only mistakes of their own are sought."""
        keys, before = outer, len(self.errors)
        for key in node:
            try:
                if key == "dataset":
                    datasets = [*datasets, self._library.parse(node[key], node.at(key))]
                elif key not in ("tests", "generate"):
                    keys = msgspec.structs.replace(keys, **{key: self._value(node, key, outer)})
            except SpecError as error:
                self.errors.append(error)
        sound = sound and len(self.errors) == before
        try:
            if "tests" in node or "generate" in node or (sound and not names):
                generated = self._generated(node, keys) if sound else {}
                written = _members(node) if "tests" in node or (sound and not generated) else {}
                for name, (place, inner) in (generated | written).items():
                    for test in self._group(inner, place, (*names, name), keys, datasets, sound):
                        yield test if name in written else replace(test, generated=True)
            elif sound:
                for test in self._with_gradients(names, keys, nest(datasets), location):
                    self.errors += test.columns.errors
                    if not test.columns.errors:
                        yield test
        except SpecError as error:
            self.errors.append(error)

    def _generated(self, node: Map, keys: Keys) -> dict[str, tuple[Location, Map]]:
        """A written test of the same name replaces one of these."""
        wanted, place = node.get("generate", False), node.key_at("generate")
        if not isinstance(wanted, bool):
            raise SpecError(node.at("generate"), f"generate is true or false, not {wanted!r:.60}")
        if not wanted:
            return {}
        if not keys.operator:
            raise SpecError(place, "no operator is named, here or in a group around this one")
        try:
            return _members(placed({"tests": self._generate(keys.operator)}, place))
        except BadRow as error:
            cause = f"no suite can be generated for {keys.operator}: {error}"
            raise SpecError(place, cause) from None

    def _value(self, node: Map, key: str, outer: Keys) -> Any:
        if key not in _TYPES:
            raise SpecError(node.key_at(key), f"unknown key {key!r}{suggest(key, KEYS)}")
        value = plain(node[key])
        choices: dict[str, Any] = {
            "operator": self._catalog.operators,
            "fixture": self._catalog.fixtures,
            "mode": typing.get_args(Mode),
        }
        if key in ("vary", "backends", "tags") and isinstance(value, str):
            value = [value]
        try:
            if key in choices:
                value = value if value in [*choices[key]] else choose(key, value, choices[key])
            elif key == "vary" and isinstance(value, list):
                value = [choose("kind of variation", v, typing.get_args(Varied)) for v in value]
            elif key == "tolerance":
                value = read_tolerances(value)
            value = msgspec.convert(value, _TYPES[key], strict=False)
        except msgspec.ValidationError as error:
            raise SpecError(node.at(key), f"bad {key} {value!r:.60}: {error}") from None
        except ValueError as error:
            raise SpecError(node.at(key), str(error)) from None
        if key == "timeout" and not value:
            raise SpecError(node.at(key), "timeout must be above 0")
        return [*outer.tags, *value] if key == "tags" else value

    def _with_gradients(
        self, names: tuple[str, ...], keys: Keys, dataset: Dataset, location: Location
    ) -> Iterator[Test]:
        yield self._test(names, keys, dataset, location)
        if not keys.grad or keys.fixture != "run":
            return
        backward = keys.operator + GRADIENT_SUFFIX
        if backward not in self._catalog.operators:
            cause = "they need a PyTorch reference or backward=, and no mutates= or check="
            raise SpecError(location, f"{keys.operator} has no gradients: {cause}")
        keys = msgspec.structs.replace(keys, operator=backward)
        yield self._test((*names, "grad"), keys, dataset, location)

    def _test(
        self, names: tuple[str, ...], keys: Keys, dataset: Dataset, location: Location
    ) -> Test:
        if not keys.operator:
            raise SpecError(location, "no operator is named, here or in a group around this test")
        signature = self._catalog.operators[keys.operator]
        fixture = self._catalog.fixtures[keys.fixture]
        if keys.mode == "exhaustive" and not signature.is_unary:
            cause = "the mode exhaustive is for an operator of one input, with elementwise=True"
            raise SpecError(location, cause)
        columns = Columns(signature, fixture, dataset, location)
        return Test(names, keys, signature, fixture, dataset, columns, location)


def _members(node: Map) -> dict[str, tuple[Location, Map]]:
    tests, members = node.get("tests"), {}
    if not isinstance(tests, Map) or not tests:
        place = node.at("tests") if "tests" in node else node.location
        raise SpecError(place, "tests must map one or more names to tests")
    for name, inner in tests.items():
        if not _NAME.fullmatch(name):
            raise SpecError(tests.key_at(name), f"a test's name has no colon or bracket: {name!r}")
        if not isinstance(inner, Map | None):
            raise SpecError(tests.at(name), f"a test is a mapping, such as {{dataset: {inner}}}")
        members[name] = tests.key_at(name), inner or Map(tests.key_at(name))
    return members
