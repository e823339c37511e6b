"""What the engine runs cases on: a worker in this process, or a `Supervisor` of another."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

from valfw.model.case import Case, Outcome, Row
from valfw.model.catalog import Catalog, Effort, Inferred
from valfw.settings import Settings

Upcoming = Callable[[], Sequence[Case]]


class Executor(ABC):
    def __init__(self) -> None:
        # What went wrong and cannot be laid at one case's door.
        self.errors: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def catalog(self) -> Catalog: ...

    @abstractmethod
    def infer(self, operator: str, row: Row) -> Inferred:
        """Raises BadRow."""

    @abstractmethod
    def effort(self, operator: str, row: Row) -> Effort:
        """Raises BadRow."""

    @abstractmethod
    def run(self, case: Case, upcoming: Upcoming = tuple) -> Outcome:
        """Raises BadRow. The `upcoming` cases may be started ahead."""

    def earlier(self, case: Case) -> list[Case]:
        """The calls of this kernel that came before `case`, if they can be replayed."""
        return []

    def forgive(self, case: Case) -> None:  # noqa: B027  (only a supervisor gives up on a kernel)
        """Do not hold an expected crash against its kernel."""

    def close(self) -> None:  # noqa: B027
        pass


class InProcess(Executor):
    """No time limit is enforced, and a crash ends the caller."""

    def __init__(self, settings: Settings, reraise: bool = False) -> None:
        """With `reraise`, a kernel's exception gets through, for the debugger."""
        from valfw.worker.worker import Worker  # imported late: it brings NumPy

        super().__init__()
        self._worker, self._reraise = Worker(settings), reraise

    def catalog(self) -> Catalog:
        return self._worker.catalog()

    def infer(self, operator: str, row: Row) -> Inferred:
        return self._worker.infer(operator, row)

    def effort(self, operator: str, row: Row) -> Effort:
        return self._worker.effort(operator, row)

    def run(self, case: Case, upcoming: Upcoming = tuple) -> Outcome:
        return self._worker.execute(case, self._reraise)
