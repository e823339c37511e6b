"""What a check found, as data. `report/messages.py` alone puts it into words."""

from typing import Literal

from msgspec import Struct

Index = tuple[int, ...]
Severity = Literal["wrong", "imprecise", "special"]
# What the worker was doing: importing, starting a backend, or running a case. In a case it is
# with the reference until the kernel's first call, and afterwards between calls.
Phase = Literal["idle", "load", "start", "reference", "kernel", "between"]
Fence = Literal["", "before", "after"]
Side = Literal["", "before", "gap", "after"]


class ErrorMap(Struct, frozen=True):
    """Where the wrong elements lie: the output as a grid, its innermost axis running across."""

    shape: list[int]
    # One string a grid row. A digit is the share of that cell that is wrong: 0 none, 9 all.
    cells: list[str]


class Number(Struct, frozen=True):
    value: float
    dtype: str


class Place(Struct, frozen=True):
    """A region that holds every wrong element."""

    kind: Literal["end", "last", "first", "at", "edge"]
    # How many elements or layers it has; for "at", the index.
    extent: int = 0
    # The axis: its number, or its letter in a layout. None is the innermost.
    axis: int | str | None = None


class Likeness(Struct, frozen=True):
    """What the wrong values have in common."""

    kind: Literal[
        "sign of zero",
        "transposed",
        "at special inputs",
        "at special results",
        "each",
        "off by one",
        "scaled",
        "close",
        "truncated",
        "clamped",
        "wrapped",
        "without zero point",
        "out of range",
    ]
    # Which special values: NaN, infinite, zero or subnormal.
    specials: tuple[str, ...] = ()
    # The factor and how many of its digits are sure; or the relative error, and the same in ULP;
    # or where results are clamped; or the end of the range that they pass.
    amount: float = 0.0
    steps: int = 0


class Element(Struct, frozen=True):
    """The worst wrong element."""

    index: Index
    got: Number
    expected: Number
    # The least and greatest results that pass, and the spacing of the dtype there.
    low: float
    high: float
    ulp: float
    # Whether anything on the way to it is rounded.
    rounded: bool
    # For an elementwise operator, what it was made from.
    inputs: dict[str, Number] = {}


Why = Literal[
    "",
    "returns",
    "old result",
    "reads output",
    "differs",
    "other buffers",
    "surroundings",
    "in bounds",
    "biased",
]


# A group of elements: a whole tensor, a matrix of its last two axes, a row, a column, a short run
# in a row, or one element. The last two are means over the tensor: away from zero, and upwards.
Scope = Literal["tensor", "matrix", "row", "column", "run", "element", "scale", "offset"]


class Excess(Struct, frozen=True):
    """Errors that are too far above the typical error. Both figures are in units of that."""

    scope: Scope
    # How many groups fail. The figures are those of the worst.
    groups: int
    ratio: float
    limit: float


class WrongElements(Struct, frozen=True):
    tensor: str
    # There are other results, so this one has to be named.
    several: bool
    kind: Literal["wrong", "unwritten", "different", "touched"]
    count: int
    size: int
    worst: Element
    error_map: ErrorMap
    place: Place | None = None
    likeness: Likeness | None = None
    # What further calls showed.
    why: Why = ""
    excess: Excess | None = None


class StrayWrites(Struct, frozen=True):
    """Counts of elements, and how far from the tensor the farthest lies."""

    tensor: str
    before: int
    reach_before: int
    gaps: int
    after: int
    reach_after: int


class ChangedInput(Struct, frozen=True):
    tensor: str
    count: int
    size: int
    index: Index
    was: Number
    now: Number


class Frame(Struct, frozen=True):
    file: str
    line: int
    function: str
    code: str = ""


class Raised(Struct, frozen=True):
    type: str
    text: str
    # The outermost first.
    frames: list[Frame]
    # It was raised by `validate`, where only ValueError is a refusal.
    as_refusal: bool = False
    # Afterwards the device could no longer be used, as after an illegal address.
    broke_device: bool = False


class WrongDtype(Struct, frozen=True):
    tensor: str
    got: str
    expected: str


class Death(Struct, frozen=True):
    """The end of a worker: by a signal (a negative code), by exiting, or at a time limit."""

    phase: Phase
    code: int | None
    limit: float | None = None
    first_call: bool = False
    fence: Fence = ""
    printed: str = ""
    # The innermost first.
    frames: list[Frame] = []
    # The signal came in a thread other than the one that runs cases.
    in_other_thread: bool = False


class Sanitized(Struct, frozen=True):
    """What a sanitizer found."""

    tool: str
    kind: str
    # The innermost first. Without debug information, `file` is the program and `line` is 0.
    frames: list[Frame]
    text: str = ""
    # For a stray access: its bytes, and the tensor beside which it lies, if any.
    size: int = 0
    writes: bool = False
    tensor: str = ""
    side: Side = ""


class Remark(Struct, frozen=True):
    """A finding that has no parts: a verdict, a shape, or the text of the user's own check."""

    text: str


Detail = (
    WrongElements | StrayWrites | ChangedInput | Raised | WrongDtype | Death | Sanitized | Remark
)


class Circumstance(Struct, frozen=True):
    """What set the failing call apart from those of the same case that passed."""

    kind: Literal["side stream", "graph", "configuration", "huge", "timed"]
    # The configuration, or the place in a huge tensor.
    which: str = ""


class Failure(Struct, frozen=True):
    check: str
    detail: Detail
    # Tells apart failures of one check that have different causes, such as two exceptions.
    cause: str = ""
    # Where its tensors were saved, or why they could not be.
    saved: str = ""
    unsaved: str = ""
    # Columns that pin the inputs of the worst element, for the shrinker to try.
    witness: dict[str, object] | None = None
    severity: Severity = "wrong"
    # The least that the kernel would have to declare, as seen to pass on this case.
    declaration: dict[str, object] = {}
    circumstance: Circumstance | None = None
