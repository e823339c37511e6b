"""Datasets from Python: `valfw.rows` and `valfw.parametrize`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from valfw.datasets.library import find
from valfw.datasets.rows import Rows
from valfw.errors import SpecError
from valfw.limits import MAX_CASES

if TYPE_CHECKING:
    import pytest

_folders: Sequence[Path] = (Path("datasets"),)
_seed = 0


def configure(folders: Sequence[Path], seed: int) -> None:
    """Sets the project's dataset folders, and the seed that `parametrize` samples with."""
    global _folders, _seed
    _folders, _seed = tuple(folders), seed


def rows(name: str, seed: int = 0) -> Rows:
    """The rows of `NAME.entry` or `FILE.yaml:ENTRY`, as a lazy sequence of dicts."""
    return find(name, _folders).rows(seed)


def parametrize(name: str) -> "pytest.MarkDecorator":
    """Runs a pytest test once for each row of a dataset, given as its argument `row`."""
    import pytest

    from valfw.model.ids import row_id

    dataset = find(name, _folders)
    found = dataset.rows(_seed)
    if not found.count:
        raise SpecError(dataset.location, f"dataset {name!r} has no rows")
    if found.count > MAX_CASES:
        cause = f"dataset {name!r} is past the limit of {MAX_CASES:,} cases; add sample"
        raise SpecError(dataset.location, cause)
    return pytest.mark.parametrize("row", list(found), ids=row_id)
