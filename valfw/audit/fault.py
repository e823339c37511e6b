"""What a fault is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from valfw.audit.call import Call
from valfw.audit.remedies import Remedy


@dataclass(frozen=True, eq=False)
class Fault:
    name: str
    # Whether these arguments set it off. On any others the kernel is right.
    when: Callable[[Call], Any]
    # What the kernel then does.
    does: Callable[[Call], Any]
    remedy: Remedy
    # Why the operator cannot have it, if neither the suite nor a remedy shows it.
    unless: str = ""
    # In place of `unless`, for a fault that the operator surely can have: what else to do.
    hint: str = ""
    # The operator's contract alone rules it out, so it is not planted.
    ruled_out: bool = False
    # The kernel returns its results.
    returns: bool = False

    def kernel(self, call: Call) -> Any:
        return self.does(call) if self.returns or self.when(call) else call.write()
