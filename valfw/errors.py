"""Every exception of valfw, each named for its situation."""

import difflib
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from valfw.model.case import Bound
    from valfw.model.failure import Failure

_PACKAGE = os.path.dirname(__file__) + os.sep
_KERNELS = os.path.join(_PACKAGE, "kernels")
_LIBRARIES = (_PACKAGE, "<frozen", "<__array", *map(sysconfig.get_path, ("stdlib", "purelib")))


class Location(NamedTuple):
    """A place in a file. Lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class ValfwError(Exception):
    """The base of valfw's errors. Its text is meant for the user, without a traceback."""

    exit_code = 4


class SpecError(ValfwError):
    """A mistake in a suite, a dataset, a known-failures file or a report."""

    exit_code = 2

    def __init__(self, location: Location | None, cause: str) -> None:
        super().__init__(location, cause)
        self.location = location
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.location}: {self.cause}" if self.location else self.cause


class UsageError(ValfwError):
    """A bad option or setting, or a backend that cannot be loaded."""


class NoBackend(UsageError):
    """A file that was given as a backend defines none."""


class CannotStart(UsageError):
    """A backend that was asked for by name is unavailable."""

    def __init__(self, backend: str, why: str) -> None:
        super().__init__(backend, why)
        self.backend, self.why = backend, why

    def __str__(self) -> str:
        return f"the backend {self.backend} cannot start: {self.why}"


class RegistrationError(UsageError, TypeError):
    """A kernel, operator or fixture that does not fit what it is registered as."""


class Unavailable(ValfwError):
    """A backend cannot start here. The text says how to get it."""


class LinkError(ValfwError):
    """A remote runner cannot be reached or understood. The text follows its command."""


class Unsupported(ValfwError):
    """Raised by a kernel to skip a case that it does not handle."""


class Refused(ValfwError, ValueError):
    """A description breaks a rule of its operator."""

    def __init__(self, rule: str, cause: str) -> None:
        super().__init__(rule, cause)
        self.rule = rule
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.cause} (rule {self.rule!r})"


class NoValue(SpecError):
    """An expression has no value for some row, as when it divides by zero."""


class BadRow(ValfwError):
    """A row cannot be run. The fault is the suite's or the reference's, not the kernel's."""

    exit_code = 2


class Failed(ValfwError):
    """A check found the kernel wrong."""

    def __init__(self, failure: "Failure", bound: "Bound | None" = None) -> None:
        super().__init__(failure)
        self.failure, self.bound = failure, bound


class Untracked(ValfwError):
    """A reference did something that error tracking cannot follow."""

    def __init__(self, what: str, line: str = "") -> None:
        super().__init__(what, line)
        self.what, self.line = what, line

    def __str__(self) -> str:
        return f"{self.line}: {self.what}" if self.line else self.what


class CheckFailed(AssertionError):
    """`valfw.check` or `valfw.assert_close` found a kernel wrong."""


def is_own(filename: str) -> bool:
    """Whether a file is part of valfw's machinery. Its built-in kernels are not."""
    return filename.startswith(_PACKAGE) and not filename.startswith(_KERNELS)


def is_library(filename: str) -> bool:
    """Whether a file is valfw's, Python's or an installed package's."""
    return filename.startswith(_LIBRARIES)


def users_line(frames: Iterable[traceback.FrameSummary]) -> str:
    """The innermost `file:line` that is no library's, or else nothing."""
    lines = [
        f"{frame.filename}:{frame.lineno}" for frame in frames if not is_library(frame.filename)
    ]
    return lines[-1] if lines else ""


def text_of(error: BaseException) -> str:
    """An exception's text, even if its `__str__` raises."""
    try:
        return str(error)
    except Exception:
        return "(its text cannot be shown)"


def raised(error: BaseException) -> str:
    """An exception of the user's code: their own innermost line, its type and its text."""
    line = users_line(traceback.extract_tb(error.__traceback__))
    kind = "" if isinstance(error, ValfwError) else type(error).__name__
    return ": ".join(filter(None, [line, kind, text_of(error)]))


def suggest(name: object, choices: Iterable[str]) -> str:
    """The tail of an "unknown name" message: the nearest valid name, or else the valid ones."""
    by_lower = {choice.lower(): choice for choice in choices}
    for nearest in difflib.get_close_matches(str(name).lower(), by_lower, n=1, cutoff=0.55):
        return f"; did you mean {by_lower[nearest]!r}?"
    shown = list(by_lower.values())
    if not shown:
        return ""
    return f"; expected one of {', '.join(shown[:24])}{', ...' if shown[24:] else ''}"


def refuse_windows() -> None:
    """valfw needs protected pages, signals and process groups."""
    if sys.platform == "win32":
        raise UsageError(
            "valfw does not run on Windows itself; use WSL, which `wsl --install` adds"
        )
