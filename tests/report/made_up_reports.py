"""Records and reports for tests."""

import itertools
from pathlib import Path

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


def report(*cases, **fields):
    return Report(cases=list(cases), **{"format": 1, "seed": 0, "environment": {}} | fields)
