"""Every exception of valfw, each named for its situation."""

import difflib
import os
import sysconfig
import traceback
from collections.abc import Iterable
from typing import NamedTuple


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


class RegistrationError(UsageError, TypeError):
    """A kernel, operator or fixture that does not fit what it is registered as."""


class Unavailable(ValfwError):
    """A backend cannot start here. The text says how to get it."""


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


class BadRow(ValfwError):
    """A row cannot be run. The fault is the suite's or the reference's, not the kernel's."""


class Failed(ValfwError):
    """A check found the kernel wrong. `details` are further fields of the outcome."""

    def __init__(self, check: str, message: str, **details: object) -> None:
        super().__init__(message)
        self.check = check
        self.details = details


class Untracked(ValfwError):
    """A reference did something that error tracking cannot follow."""


def raised(error: BaseException) -> str:
    """An exception of the user's code: its type, its text, and their own innermost line."""
    libraries = (os.path.dirname(__file__), "<", *map(sysconfig.get_path, ("stdlib", "purelib")))
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f"{f.filename}:{f.lineno}: " for f in frames if not f.filename.startswith(libraries)]
    kind = "" if isinstance(error, ValfwError) else f"{type(error).__name__}: "
    return f"{''.join(theirs[-1:])}{kind}{error}"


def suggest(name: object, choices: Iterable[str]) -> str:
    """The tail of an "unknown name" message: the nearest valid name, or else the valid ones."""
    by_lower = {choice.lower(): choice for choice in choices}
    for nearest in difflib.get_close_matches(str(name).lower(), by_lower, n=1, cutoff=0.55):
        return f"; did you mean {by_lower[nearest]!r}?"
    shown = list(by_lower.values())
    if not shown:
        return ""
    return f"; expected one of {', '.join(shown[:24])}{', ...' if shown[24:] else ''}"
