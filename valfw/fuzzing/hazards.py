"""Learns where a kernel crashes or hangs, since each visit there costs a process."""

import math
from collections import deque

from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.resizing import lengths
from valfw.model.signature import Signature

Facts = frozenset[tuple[object, ...]]

_SURVIVORS = 400
_MULTIPLES = (2, 4, 8, 16, 32)
_OCTAVES = 24


class Hazards:
    """A hazard is what some fatal rows have in common, and no row that survived has all of."""

    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        self._survivors: deque[Row] = deque(maxlen=_SURVIVORS)
        self._hazards: list[Facts] = []

    def covers(self, row: Row) -> bool:
        if not self._hazards:
            return False
        facts = self._facts(row)
        return any(hazard <= facts for hazard in self._hazards)

    def add(self, row: Row, fatal: bool) -> None:
        if not fatal:
            self._survivors.append(row)
            return
        facts, survivors = self._facts(row), [*map(self._facts, self._survivors)]
        for i, hazard in enumerate(self._hazards):
            common = hazard & facts
            if not any(common <= survivor for survivor in survivors):
                self._hazards[i] = common
                return
        self._hazards.append(facts)

    def _facts(self, row: Row) -> Facts:
        binding = Binding(self._signature, row)
        size = math.prod(binding.shapes[self._signature.lead])
        facts: set[tuple[object, ...]] = {
            (name, repr(value))
            for name, value in binding.names.items()
            if not name.endswith(("shape", ".size"))
        }
        for name in binding.signature.tensors:
            facts.add((name, "is dense", binding.memory(name) == "contiguous"))
        for axis, n in [("size", size), *lengths(binding).items()]:
            facts.update((axis, "at least", power, n >= 1 << power) for power in range(_OCTAVES))
            facts.update((axis, "a multiple of", m, n % m == 0) for m in _MULTIPLES)
        return frozenset(facts)
