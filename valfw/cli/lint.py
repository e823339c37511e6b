"""`valfw lint`: every mistake in every file, without running a kernel."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from os.path import abspath
from pathlib import Path

import click

from valfw.cli.project import options, project_settings, without_kernels
from valfw.datasets.library import SUFFIXES, Library
from valfw.engine.executor import Executor
from valfw.engine.supervisor import Supervisor
from valfw.errors import BadRow, SpecError
from valfw.model.case import Case
from valfw.planning.coverage import unknown_backends
from valfw.planning.expand import expand, require_rows
from valfw.planning.plan import Plan
from valfw.report.formatting import count
from valfw.suites.known import read_known, unknown_name
from valfw.suites.reader import Test
from valfw.syntax.document import load

# Of each test or dataset, this many rows are tried against the operator's rules or evaluated.
_ROWS_TRIED = 2000
# A larger row is tried against the rules alone, without drawing data or running the reference.
_MOST_ELEMENTS = 1 << 20


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@options("backend", "known")
def lint(files: tuple[str, ...], **given: tuple[str, ...]) -> int:
    """Check suites, datasets and known failures: by default all of the project's."""
    settings = without_kernels(project_settings(files, **given))
    named = [Path(abspath(file)) for file in files]
    folders = [*settings.datasets, *(path for path in named if path.name == "datasets")]
    datasets = [p for p in named if p.parent in folders or p.parent.name == "datasets"]
    searched = [path for path in named if path in folders] if files else folders
    for folder in searched:
        datasets += sorted(path for path in folder.glob("*") if path.suffix.lower() in SUFFIXES)
    known = [path for path in settings.known if path in named or not files or given["known"]]
    known += [path for path in named if path not in known and _is_list(path)]
    rest = [f for f, p in zip(files, named, strict=True) if p not in (*datasets, *known, *folders)]

    errors: list[SpecError] = []
    attempt = partial(_noting, errors)
    with Supervisor(settings) as supervisor:
        plan = Plan(replace(settings, known=()), supervisor.catalog(), supervisor)
        suites = plan.select(rest).wanted if rest or not files else {}
        tests = []
        for path in suites:
            reader = plan.reader(path)
            tests += reader.read(path)
            errors += reader.errors
        for test in tests:
            if not (test.generated and test.signature.builtin):
                with attempt():
                    _check_rows(plan, supervisor, test)
        errors += unknown_backends(tests, plan.catalog)
        for path in known:
            with attempt():
                for entry in read_known(path, plan.catalog):
                    if not files and (why := unknown_name(entry, tests)):
                        errors.append(SpecError(entry.location, why))
    for path in datasets:
        _check_datasets(Library([path.parent, *folders]), path, attempt)

    messages = dict.fromkeys(map(str, sorted(errors, key=lambda error: error.location or ("",))))
    for message in messages:
        click.echo(message)
    checked = len(suites) + len(datasets) + len(known)
    click.echo(f"{count(len(messages), 'mistake')} in {count(checked, 'file')}")
    return SpecError.exit_code if messages else 0


def _is_list(path: Path) -> bool:
    """Of valfw's files, only one of known failures is."""
    with suppress(SpecError):
        return path.is_file() and isinstance(load(path), list)
    return False


@contextmanager
def _noting(errors: list[SpecError]) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        errors.append(error)


def _check_rows(plan: Plan, executor: Executor, test: Test) -> None:
    seed, fixture = plan.settings.seed, test.fixture
    require_rows(test, seed)
    for name, row, _ in expand(test, seed, partial(plan.infer, test))[:_ROWS_TRIED]:
        if fixture.hook is None:  # the other fixtures are there to try doubtful rows
            shapes = plan.infer(test, row).shapes
            if sum(map(math.prod, shapes.values())) > _MOST_ELEMENTS:
                continue
        # On `contract` a case runs without a kernel, which a user's own fixture would need.
        tried = fixture.name if fixture.hook else "run"
        try:
            executor.run(Case(name, test.signature.name, "contract", tried, row, seed=seed))
        except BadRow as error:
            raise SpecError(test.location, f"the row {name} cannot run: {error}") from None


def _check_datasets(
    library: Library, path: Path, attempt: Callable[[], AbstractContextManager[None]]
) -> None:
    with attempt():
        for name in library.entries(path):
            with attempt():
                dataset = library.entry(path, name)
                if dataset.reads <= dataset.columns.keys():  # else a suite's group supplies them
                    list(islice(dataset.rows(), _ROWS_TRIED))
