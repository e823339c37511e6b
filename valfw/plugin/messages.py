"""What the process that runs cases tells the one that reports them, which xdist may part."""

import pytest
from msgspec import Struct, field

from valfw.errors import ValfwError
from valfw.model.case import printable
from valfw.report.model import Scope


class Collected(Struct):
    """What planning found. Every xdist worker finds the same."""

    scope: Scope = field(default_factory=Scope)
    # Set by a mistake in a file or an option.
    exit_code: int = 0
    warnings: list[str] = []
    # How many cases are to run.
    cases: int = 0

    def refuse(self, error: ValfwError) -> bool:
        """Note a mistake, which decides the exit code. True if it is news."""
        self.exit_code = self.exit_code or error.exit_code
        text = printable(str(error))
        new = text not in self.scope.errors
        if new:
            self.scope.errors.append(text)
        return new


COLLECTED = pytest.StashKey[Collected]()
