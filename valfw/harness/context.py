"""What a fixture is handed: a case, and the code that it is about."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from valfw.backends.base import Backend
from valfw.backends.kernel import Kernel
from valfw.errors import Failed, Unsupported, is_own, text_of
from valfw.harness.data import describe
from valfw.harness.description import Description
from valfw.model.case import Case
from valfw.model.failure import Failure, Fence, Frame, Raised, Remark
from valfw.operators.operator import Operator


class Watch(Protocol):
    """Keeps the time of a case."""

    def allow_for(self, elements: int) -> None:
        """Let the time limits grow with the size of the tensors."""

    def call(self, code: Callable[[], Any], fence: Fence) -> Any:
        """Run the backend's code, given where a protected page lies."""


@dataclass
class CaseContext:
    case: Case
    operator: Operator
    # Both are None on `contract`.
    backend: Backend | None
    kernel: Kernel | None
    watch: Watch
    # Whether a stray read may end the process, by a protected page beside each tensor.
    fences: bool = True
    # Where to save the tensors of a failure.
    save: Path | None = None

    def describe(self) -> Description:
        description = describe(self.operator, self.case.row)
        self.watch.allow_for(sum(info.size for info in description.inputs.values()))
        return description

    def call(self, code: Callable[[], Any], fence: Fence = "") -> Any:
        """Run the backend's code. Whatever it raises is its failure, unless it is a verdict."""
        try:
            return self.watch.call(code, fence)
        except (Failed, Unsupported, KeyboardInterrupt):
            raise
        except BaseException as error:  # sys.exit and pytest.fail too
            raise Failed(exception_failure(error)) from error


def failed(check: str, text: str, cause: str = "") -> Failed:
    return Failed(Failure(check, Remark(text), cause))


def exception_failure(error: BaseException, check: str = "exception") -> Failure:
    stack = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in stack if not is_own(frame.filename)] or stack[-1:]
    frames = [Frame(f.filename, f.lineno or 0, f.name, f.line or "") for f in theirs]
    kind = type(error).__name__
    # One place and one type are one cause, whatever sizes the text mentions.
    cause = f"{kind} at {Path(frames[0].file).name}:{frames[0].line}"
    return Failure(check, Raised(kind, text_of(error), frames), cause)
