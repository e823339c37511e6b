"""`valfw lint`: every mistake in every file, without running a kernel."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from os.path import abspath
from pathlib import Path

import click

from valfw.cli.project import options, planning, project_settings, without_kernels
from valfw.datasets.library import SUFFIXES, Library
from valfw.errors import SpecError
from valfw.planning.coverage import unknown_backends
from valfw.planning.expand import expand, require_rows
from valfw.planning.plan import Plan
from valfw.report.formatting import count
from valfw.suites.known import read_known, unknown_name
from valfw.suites.reader import Test
from valfw.syntax.document import load

# Of each test or dataset, this many rows are tried against the operator's rules or evaluated.
_ROWS_TRIED = 2000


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
    with planning(replace(settings, known=())) as plan:
        suites = plan.select(rest).wanted if rest or not files else {}
        tests = []
        for path in suites:
            reader = plan.reader(path)
            tests += reader.read(path)
            errors += reader.errors
        for test in tests:
            with attempt():
                _check_rows(plan, test)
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


def _check_rows(plan: Plan, test: Test) -> None:
    require_rows(test, plan.settings.seed)
    listed = expand(test, plan.settings.seed, partial(plan.infer, test))
    if test.fixture.hook is None:  # the other fixtures are there to try doubtful rows
        for _, row, _ in listed[:_ROWS_TRIED]:
            plan.infer(test, row)


def _check_datasets(
    library: Library, path: Path, attempt: Callable[[], AbstractContextManager[None]]
) -> None:
    with attempt():
        for name in library.entries(path):
            with attempt():
                dataset = library.entry(path, name)
                if dataset.reads <= dataset.columns.keys():  # else a suite's group supplies them
                    list(islice(dataset.rows(), _ROWS_TRIED))
