"""Under xdist, keeps together the cases that share work.

The backends of a row share its reference, and the cases of a suite their compiled kernels.
"""

import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import pytest
from xdist.scheduler import LoadScheduling

from valfw.plugin.batch_policy import batch_policy

_BACKEND = re.compile(r"\[.*?-(?=[^-]*:)")
_MOST_AT_ONCE = 128
# A suite stays whole while each worker has at least so many of its size left to do.
_SUITES_LEFT = 3


class RowScheduling(LoadScheduling):  # type: ignore[misc,unused-ignore]
    def _send_tests(self, node: Any, num: int) -> None:
        num = min(num, _MOST_AT_ONCE)  # large cases lie together, and must not all go to one
        room = len(self.pending) // (_SUITES_LEFT * len(self.nodes))
        suite_fits = 0 < num <= room and self._suite(num - 1) != self._suite(room)
        super()._send_tests(node, self._extended(num, self._suite if suite_fits else self._row))

    def _extended(self, count: int, group: Callable[[int], str]) -> int:
        """The first `count` pending cases, and the rest of the last one's group."""
        while 0 < count < len(self.pending) and group(count - 1) == group(count):
            count += 1
        return count

    def _suite(self, position: int) -> str:
        return self._nodeid(position).partition("::")[0]

    def _row(self, position: int) -> str:
        return _BACKEND.sub("[", self._nodeid(position), count=1)

    def _nodeid(self, position: int) -> str:
        assert self.collection
        nodeid: str = self.collection[self.pending[position]]
        return nodeid


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config: pytest.Config, log: Any) -> RowScheduling:
    policy = ExitStack()
    policy.enter_context(batch_policy())
    config.add_cleanup(policy.close)
    return RowScheduling(config, log)
