"""Loaded into a run, this judges every float output by the fixed tolerance in $TOLERANCE.

The rows, the data and the elements that a contract leaves open stay as they are.
"""

import json
import os

from msgspec.structs import replace

from valfw.case import Allowance, Outcome
from valfw.fixtures.registry import FIXTURES
from valfw.fixtures.run import prepare, run
from valfw.fixtures.trial import Trial
from valfw.tensors.dtypes import name_of

BY_DTYPE = json.loads(os.environ["TOLERANCE"])


def run_swapped(trial: Trial) -> Outcome:
    _, _, [out] = prepare(trial)
    if pair := BY_DTYPE.get(name_of(out.dtype)):
        trial.case = replace(trial.case, tolerance=Allowance(rel=pair[0], abs=pair[1]))
    return run(trial)


FIXTURES["run"] = FIXTURES["run"]._replace(execute=run_swapped)
