"""Under xdist, keeps the backends of a row on one worker, where they share its reference."""

import re
from typing import Any

import pytest
from xdist.scheduler import LoadScheduling

_BACKEND = re.compile(r"\[.*?-(?=[^-]*:)")
_MOST_AT_ONCE = 128


class RowScheduling(LoadScheduling):  # type: ignore[misc,unused-ignore]
    def _send_tests(self, node: Any, num: int) -> None:
        num = min(num, _MOST_AT_ONCE)  # large cases lie together, and must not all go to one
        while 0 < num < len(self.pending) and self._row(num - 1) == self._row(num):
            num += 1
        super()._send_tests(node, num)

    def _row(self, position: int) -> str:
        assert self.collection
        return _BACKEND.sub("[", self.collection[self.pending[position]], count=1)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config: pytest.Config, log: Any) -> RowScheduling:
    return RowScheduling(config, log)
