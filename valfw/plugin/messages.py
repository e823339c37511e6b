"""What the process that runs cases tells the one that reports them, which xdist may part."""

from msgspec import Struct

from valfw.model.case import Case
from valfw.report.model import Known


class Replay(Struct):
    """What it takes to run a failed case again."""

    case: Case
    earlier: list[Case]


class Collected(Struct):
    """What collection found. Every xdist worker finds the same."""

    # Set by a mistake in a file or an option.
    exit_code: int = 0
    errors: list[str] = []
    warnings: list[str] = []
    environment: dict[str, object] = {}
    selection: str = ""
    not_offered: dict[str, dict[str, int]] = {}
    unavailable: dict[str, str] = {}
    known: list[Known] = []
