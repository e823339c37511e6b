"""`valfw bench`: time the kernels that pass."""

import sys
import time
from contextlib import suppress

import click

from valfw.bench.campaign import Campaign, Rerun
from valfw.bench.plan import BenchPlan
from valfw.cli.ending import investigate
from valfw.cli.project import options, project_settings
from valfw.engine.interrupts import stopping_as_on_ctrl_c
from valfw.engine.session import Session
from valfw.engine.supervisor import Supervisor
from valfw.errors import UsageError, ValfwError
from valfw.model.case import Cache
from valfw.plugin.options import NO_SHRINK
from valfw.report import verdict
from valfw.report.formatting import count
from valfw.report.tally import Tally, counts_text, remarks
from valfw.report.terminal import failure_lines, wrapped
from valfw.report.timings import timing_lines
from valfw.timing.series import Rule


@click.command()
@click.argument("suites", metavar="[SUITE]...", nargs=-1)
@options("backend")
@click.option("--row", metavar="ROW", multiple=True, help="Time this row, and no others.")
@click.option("-k", "words", metavar="TEXT", multiple=True, help="Only cases with it in their id.")
@click.option(
    "--cache",
    type=click.Choice(["warm", "cold"]),
    help="How a call finds the caches (default: cold on a GPU, else warm).",
)
@click.option(
    "--time",
    "seconds",
    type=float,
    default=Rule().seconds,
    metavar="S",
    help=f"Seconds for each case that stays noisy (default {Rule().seconds:g}).",
)
@options("seed", "known", "timeout", "report_json", "save")
@click.option("--no-shrink", is_flag=True, help=NO_SHRINK)
def bench(
    suites: tuple[str, ...],
    row: tuple[str, ...],
    words: tuple[str, ...],
    cache: Cache | None,
    seconds: float,
    no_shrink: bool,
    **given: tuple[str, ...],
) -> int:
    """Check kernels, and time those that pass.

    A SUITE is as for `valfw run`. An operator's name gives three sizes, and a suite of your own
    gives its rows.
    """
    if not seconds > 0:
        raise UsageError(f"the time is a number of seconds above 0, not {seconds:g}")
    settings = project_settings(suites, mode=["all"], **given)
    session = Session(settings)
    session.save()
    click.get_current_context().with_resource(stopping_as_on_ctrl_c())
    start, complete, mistakes = time.monotonic(), False, []
    with Supervisor(settings) as supervisor:
        plan = BenchPlan(settings, supervisor.catalog(), supervisor, row)
        rows = plan.rows(suites, words)
        again = [word for text in row for word in ("--row", text)]
        again += ["--cache", cache] if cache else []
        rerun = Rerun(settings, plan.catalog, again, settings.mode)
        rule = Rule(seconds=seconds)
        campaign = Campaign(plan, supervisor, session, rerun, cache or "usual", rule)
        click.echo(f"valfw: timing {count(sum(map(len, rows)), 'case')}, seed {settings.seed}")
        try:
            with suppress(KeyboardInterrupt):
                campaign.run(rows, _progress)
                complete = True
        except ValfwError as mistake:
            mistakes.append(mistake)
        _progress("")
    report = campaign.conclude(complete, narrowed=bool(words), errors=[*map(str, mistakes)])
    if complete and not no_shrink:
        investigate(session, settings, plan.catalog, rerun)
    _show(session, time.monotonic() - start)
    session.save(final=True)
    if mistakes:
        return mistakes[0].exit_code
    return verdict.exit_code(report) if complete else verdict.UNJUDGED


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{text}", nl=False, err=True)


def _show(session: Session, seconds: float) -> None:
    report, notes = session.report, list(session.notes)
    tally = Tally(report)
    if not any(record.time for record in report.cases):
        notes.append("nothing was timed")
    total = f"{counts_text(tally.total, 'no cases')} in {seconds:.1f} s"
    sentences = wrapped([*remarks(report, tally, brief=True), *notes, total])
    click.echo("\n".join(["", *failure_lines(session.groups), *timing_lines(report), *sentences]))
