"""What a fixture is handed: a case, and the code that it is about."""

import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from valfw.backends.base import Backend
from valfw.backends.kernel import Kernel
from valfw.errors import Failed, Unsupported
from valfw.model.case import Case
from valfw.operators.contract import Operator

_PACKAGE = str(Path(__file__).parent.parent)


@dataclass
class CaseContext:
    case: Case
    operator: Operator
    # Both are None on `contract`.
    backend: Backend | None
    kernel: Kernel | None
    # Times the backend's code, given the number of elements and what to say if it crashes.
    watch: Callable[[int, str], AbstractContextManager[None]]
    # Where to save the tensors of a failure.
    save: Path | None = None

    def call(self, code: Callable[[], Any], elements: int = 0, circumstance: str = "") -> Any:
        """Run the backend's code. Whatever it raises is its failure, but for `Unsupported`."""
        try:
            with self.watch(elements, circumstance):
                return code()
        except (Unsupported, KeyboardInterrupt):
            raise
        except BaseException as error:  # sys.exit and pytest.fail too
            raise exception_failure(error) from error


def exception_failure(error: BaseException) -> Failed:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(_PACKAGE)] or frames[-1:]
    first, *rest = f"{type(error).__name__}: {error}".strip().splitlines()
    places = [
        f"at {f.filename}:{f.lineno} in {f.name}: {f.line}" for f in theirs[:1] + theirs[1:][-2:]
    ]
    # One place and one type are one cause, whatever sizes the text mentions.
    cause = f"{type(error).__name__} at {Path(theirs[0].filename).name}:{theirs[0].lineno}"
    return Failed("exception", "\n  ".join([first, *rest, *places]), cause=cause)


def assertion_text(error: Exception) -> str:
    """Its message, or for a bare `assert` the line itself."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return "\n  ".join(str(error).strip().splitlines()) or f"{frame.line} (line {frame.lineno})"
