"""Under xdist, a worker sends each report of a case as one pickle.

xdist would encode it field by field in Python, three reports to a case, which takes a good part
of a small case's time.
"""

import pickle
from collections.abc import Generator
from typing import Any

import pytest

from valfw.suites.locate import is_in_suite

Fields = dict[str, Any]

_PICKLED = "valfw.pickled"


class Sender:
    """Only for a worker: elsewhere, plugins call this hook to write reports as JSON."""

    @pytest.hookimpl(wrapper=True)
    def pytest_report_to_serializable(
        self, report: pytest.TestReport | pytest.CollectReport
    ) -> Generator[None, Fields, Fields]:
        fields = yield
        return {_PICKLED: pickle.dumps(fields)} if is_in_suite(report.nodeid) else fields


class Receiver:
    @pytest.hookimpl(wrapper=True)
    def pytest_report_from_serializable(self, data: Fields) -> Generator[None, object, object]:
        if _PICKLED in data:
            data.update(pickle.loads(data.pop(_PICKLED)))
        return (yield)
