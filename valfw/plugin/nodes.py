"""Suites, groups and cases as pytest's nodes."""

from collections.abc import Callable, Iterable
from typing import Any

import pytest

from valfw.errors import ValfwError
from valfw.model.case import Case, printable
from valfw.planning.plan import Planned
from valfw.plugin.messages import COLLECTED
from valfw.suites.known import Entry
from valfw.suites.reader import Test

Node = pytest.Item | pytest.Collector
# Plans a file's tests, or raises ValfwError.
Tests = Callable[[], Iterable[tuple[Test, list[Planned]]]]


class CaseFailed(Exception):
    """Its text is the whole story, with no traceback."""


class Group(pytest.Collector):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.members: list[Node] = []

    def collect(self) -> Iterable[Node]:
        return self.members


class SuiteFile(pytest.File):
    def __init__(self, *, tests: Tests, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._tests = tests

    def collect(self) -> Iterable[Node]:
        top: list[Node] = []
        groups: dict[tuple[str, ...], Group] = {}

        def members(names: tuple[str, ...]) -> tuple[pytest.Collector, list[Node]]:
            if not names:
                return self, top
            if names not in groups:
                parent, siblings = members(names[:-1])
                groups[names] = Group.from_parent(parent, name=names[-1])
                siblings.append(groups[names])
            return groups[names], groups[names].members

        try:
            for test, planned in self._tests():
                parent, siblings = members(test.names[:-1])
                siblings += self._items(parent, test, planned)
        except ValfwError as error:
            if self.config.stash[COLLECTED].refuse(error):
                raise self.CollectError(printable(str(error))) from None
        return top

    def _items(self, parent: pytest.Collector, test: Test, planned: list[Planned]) -> list[Node]:
        for tag in test.keys.tags:
            self.config.addinivalue_line("markers", f"{tag}: a tag of a valfw suite")
        marks = {name: getattr(pytest.mark, name).mark for name in test.markers}
        start, items = len(parent.nodeid) + len("::"), list[Node]()
        for case, known in planned:
            item = CaseItem.from_parent(parent, name=case.id[start:], nodeid=case.id)
            item.case, item.known, item.test = case, known, test
            item.own_markers += marks.values()
            item.keywords.update(marks)
            items.append(item)
        return items


class CaseItem(pytest.Item):
    case: Case
    test: Test
    known: tuple[Entry, ...]

    def runtest(self) -> None:
        self.config.stash[EXECUTE](self)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, CaseFailed):
            return str(excinfo.value)
        if isinstance(excinfo.value, pytest.xfail.Exception):
            return excinfo.value.msg
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, self.test.location.line - 1, self.name


EXECUTE = pytest.StashKey[Callable[[CaseItem], None]]()
