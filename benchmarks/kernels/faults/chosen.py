"""A `--backend` module: the twins named in $FAULTS, as NAME or NAME_fixed."""

import os

from benchmarks.kernels.faults import load

for _name in os.environ["FAULTS"].split():
    [_fault] = load([_name.removesuffix("_fixed")])
    globals()[_name] = _fault.backend(bug=_name == _fault.name)
