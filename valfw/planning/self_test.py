"""The share of the built-in suites that valfw's own backends run in a whole precommit.

Every row on every one of them would take a quarter of an hour. A user's backend always gets all
rows, and so do these in nightly, or when a suite is named.
"""

import math
import random

from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.catalog import Catalog
from valfw.model.signature import Signature
from valfw.planning.expand import Listed
from valfw.settings import DEFAULT_BACKENDS, Settings

ROWS_A_TEST = 2
NOTE = "built-in backends ran a sample of each generated test; name a suite for all"
# A row with a tensor of so many elements costs as much as several others.
_LARGE = 1 << 15


def is_self_test(settings: Settings, catalog: Catalog) -> bool:
    own = all(backend.source in DEFAULT_BACKENDS for backend in catalog.backends.values())
    return own and settings.mode == "precommit"


def thinned(listed: list[Listed], signature: Signature, key: str) -> list[Listed]:
    """Their ids are among those of all rows, so a rerun finds them. Variations count as rows."""
    # Python promises the same sequence in every version for `random()` alone.
    draw = random.Random(key).random
    places = sorted(range(len(listed)), key=lambda _: draw())[:ROWS_A_TEST]
    if any(listed[place].extras or _is_large(listed[place].row, signature) for place in places):
        places = places[:1]
    chosen = (listed[place] for place in sorted(places))
    return [row._replace(extras=sorted(row.extras, key=lambda _: draw())[:1]) for row in chosen]


def _is_large(row: Row, signature: Signature) -> bool:
    return any(math.prod(shape) >= _LARGE for shape in Binding(signature, row).shapes.values())
