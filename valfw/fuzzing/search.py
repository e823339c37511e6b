"""The search of one kernel. Its cases follow from the seed and their outcomes, and nothing else."""

import math
from collections.abc import Hashable

from valfw.engine.executor import Executor
from valfw.engine.recorder import Recorder, Result
from valfw.errors import BadRow
from valfw.fuzzing.corpus import Corpus
from valfw.fuzzing.dice import Dice
from valfw.fuzzing.drawing import Drawer, Drawn
from valfw.fuzzing.hazards import Hazards
from valfw.fuzzing.sizes import BANDS, OVERHEAD, Band
from valfw.fuzzing.targets import Target
from valfw.model.case import Case, Outcome, Row
from valfw.model.failure import Raised
from valfw.model.ids import row_id
from valfw.settings import Settings
from valfw.suites.known import Entry, names_of

# After so many draws in a row that gave no new case, there is taken to be none left.
_FRUITLESS = 500
# What a draw costs even so.
_DRAW = OVERHEAD // 4


def case_of(target: Target, row: Row, settings: Settings, traced: bool = False) -> Case:
    operator, test = target.signature.name, target.model
    return Case(
        f"fuzz::{operator}[{target.backend}-{row_id(row)}]",
        operator,
        target.backend,
        "run",
        row,
        test.keys.tolerance,
        settings.seed,
        test.keys.timeout or settings.timeout,
        test.location,
        traced=traced,
    )


def known_for(target: Target, row: Row) -> list[Entry]:
    names = names_of(row, target.model) if target.known else {}
    return [entry for entry in target.known if entry.matches(names)]


class Search:
    # The share of the draws that start from a row of the corpus, once it has a rare one.
    guided = 0.6

    def __init__(
        self, target: Target, executor: Executor, recorder: Recorder, settings: Settings
    ) -> None:
        """Raises BadRow if there is no row to start at."""
        self._target, self._settings = target, settings
        self._executor, self._recorder = executor, recorder
        self._dice = Dice(f"{settings.seed} {target.signature.name}")
        self._drawer = Drawer(target, executor, settings.seed, self._dice)
        self._corpus = Corpus()
        # By whether a known failure matches, so that a known crash never hides another row.
        self._hazards = {known: Hazards(target.signature) for known in (False, True)}
        self._spent = dict.fromkeys(BANDS, 0)
        self._seen: set[str] = set()
        self._fruitless = 0
        self._first = self._drawer.ordinary()
        self.cases = 0

    @property
    def exhausted(self) -> bool:
        return self._fruitless >= _FRUITLESS

    def step(self) -> Result | None:
        """One draw, and its case if it gave one. Raises BadRow if the first case cannot run."""
        if first := self._first:
            self._first = None
            return self._run(first)
        band = min(BANDS, key=lambda band: (self._spent[band] + band.limit / 4) / band.share)
        self._spent[band] += _DRAW
        self._fruitless += 1
        drawn = self._draw(band)
        if not drawn or row_id(drawn.row) in self._seen:
            return None
        self._spent[band] += OVERHEAD + drawn.cost
        try:
            return self._run(drawn)
        except BadRow:  # the reference does not take it
            return None

    def _draw(self, band: Band) -> Drawn | None:
        parent = self._corpus.pick(self._dice, band) if self._dice.chance(self.guided) else None
        return self._drawer.neighbour(parent, band) if parent else self._drawer.new(band)

    def _run(self, drawn: Drawn) -> Result | None:
        row = drawn.row
        self._seen.add(row_id(row))
        known = known_for(self._target, row)
        hazards = self._hazards[bool(known)]
        if hazards.covers(row):
            return None
        case = case_of(self._target, row, self._settings, traced=self.guided > 0)
        outcome = self._executor.run(case)
        # The hazards keep the search from crashing on and on, so the kernel is never given up.
        self._executor.forgive(case)
        hazards.add(row, _is_fatal(outcome))
        if outcome.status == "passed":
            self._corpus.add(drawn, self.features(outcome))
        self.cases += 1
        self._fruitless = 0
        return self._recorder.result(case, outcome, known)

    def features(self, outcome: Outcome) -> list[Hashable]:
        """Each branch; the set of them, for two that seldom meet; and the size of the error."""
        shares = {"used": outcome.used, "typical": outcome.typical}
        # By half octaves, from where an error is more than noise.
        levels = [(name, round(2 * math.log2(x))) for name, x in shares.items() if x and x > 0.1]
        return [*sorted(outcome.branches), outcome.branches, *levels]


def _is_fatal(outcome: Outcome) -> bool:
    detail = outcome.failure and outcome.failure.detail
    broke_device = isinstance(detail, Raised) and detail.broke_device
    return broke_device or outcome.check in ("crash", "timeout")
