"""Suites, groups and cases as pytest's nodes."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import pytest

from valfw.errors import ValfwError
from valfw.model.case import Case
from valfw.suites.known import Entry
from valfw.suites.reader import Test

if TYPE_CHECKING:
    from valfw.plugin.collection import Collection


class CaseFailed(Exception):
    """Its text is the whole story, with no traceback."""


class Group(pytest.Collector):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.members: list[pytest.Item | pytest.Collector] = []

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        return self.members


class SuiteFile(pytest.File):
    def __init__(self, *, collection: "Collection", wanted: list[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._collection, self._wanted = collection, wanted

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        top: list[pytest.Item | pytest.Collector] = []
        groups: dict[tuple[str, ...], Group] = {}

        def members(names: tuple[str, ...]) -> tuple[pytest.Collector, list[Any]]:
            if not names:
                return self, top
            if names not in groups:
                parent, siblings = members(names[:-1])
                groups[names] = Group.from_parent(parent, name=names[-1])
                siblings.append(groups[names])
            return groups[names], groups[names].members

        try:
            for test, planned in self._collection.tests(self.path, self._wanted):
                parent, siblings = members(test.names[:-1])
                for tag in test.keys.tags:
                    self.config.addinivalue_line("markers", f"{tag}: a tag of a valfw suite")
                marks = {name: getattr(pytest.mark, name).mark for name in test.markers}
                start = len(parent.nodeid) + len("::")
                for case, known in planned:
                    item = CaseItem.from_parent(parent, name=case.id[start:], nodeid=case.id)
                    item.case, item.known, item.test = case, known, test
                    item.own_markers += marks.values()
                    item.keywords.update(marks)
                    siblings.append(item)
        except ValfwError as error:
            if self._collection.refuse(error):
                raise self.CollectError(str(error)) from None
        return top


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
