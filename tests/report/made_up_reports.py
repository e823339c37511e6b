"""Records and reports for tests."""

import itertools
from pathlib import Path

from valfw.model.case import Timing
from valfw.report.model import Record, Report

SAMPLE = Path(__file__).with_name("format1.json")
MARKUP = '</script><img src=x onerror="document.title=1"><b>bold</b> &amp; {{ 7 * 7 }} <!--'

_numbers = itertools.count()


def record(status="passed", **fields):
    defaults = {
        "id": f"suites/exp.yaml::Run[{next(_numbers)}]",
        "operator": "exp",
        "backend": "mine",
        "fixture": "run",
        "params": {},
    }
    if status == "failed":
        defaults |= {"check": "values", "message": "1 of 4 elements is wrong"}
    return Record(status=status, **defaults | fields)


def timed(seconds, size, **fields):
    """A passing case, whose interval is from half its time to twice its time."""
    return record(time=Timing(seconds, seconds / 2, seconds * 2, size), **fields)


def report(*cases, **fields):
    return Report(cases=list(cases), **{"format": 1, "seed": 0, "environment": {}} | fields)
