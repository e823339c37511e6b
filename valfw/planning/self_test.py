"""The share of the built-in suites that valfw's own backends run in a whole precommit.

Every row on every one of them would take a quarter of an hour. A user's backend always gets all
rows, and so do these in nightly, or when a suite is named.
"""

import random

from valfw.model.catalog import Catalog
from valfw.planning.expand import Listed
from valfw.settings import DEFAULT_BACKENDS, Settings

ROWS_A_TEST = 4
NOTE = f"built-in backends ran {ROWS_A_TEST} rows of each generated test; name a suite for all"


def is_self_test(settings: Settings, catalog: Catalog) -> bool:
    own = all(backend.source in DEFAULT_BACKENDS for backend in catalog.backends.values())
    return own and settings.mode == "precommit"


def thinned(listed: list[Listed], key: str) -> list[Listed]:
    """Their ids are among those of all rows, so a rerun finds them. Variations count as rows."""
    # Python promises the same sequence in every version for `random()` alone.
    draw = random.Random(key).random
    is_varied = any(row.extras for row in listed)
    count = ROWS_A_TEST // 2 if is_varied else ROWS_A_TEST
    places = sorted(sorted(range(len(listed)), key=lambda _: draw())[:count])
    chosen = (listed[place] for place in places)
    return [row._replace(extras=sorted(row.extras, key=lambda _: draw())[:1]) for row in chosen]
