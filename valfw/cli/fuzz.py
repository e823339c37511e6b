"""`valfw fuzz`: search for cases that a kernel gets wrong."""

import math
import time
from contextlib import suppress

import click

from valfw.cli.ending import investigate
from valfw.cli.project import options, project_settings
from valfw.engine.interrupts import stopping_as_on_ctrl_c
from valfw.engine.session import Session
from valfw.engine.supervisor import Supervisor
from valfw.errors import UsageError
from valfw.fuzzing.campaign import Campaign
from valfw.fuzzing.deadline import Deadline
from valfw.fuzzing.targets import FuzzPlan
from valfw.plugin.options import NO_SHRINK
from valfw.report import verdict
from valfw.report.formatting import clip, count, row_text
from valfw.report.model import Record
from valfw.report.terminal import failure_lines, summary_lines

_SECONDS = 60.0


@click.command()
@click.argument("suites", metavar="[SUITE]...", nargs=-1)
@options("backend")
@click.option("--time", "seconds", type=float, metavar="S", help="Seconds in all (default 60).")
@click.option("--cases", type=click.IntRange(1), metavar="N", help="Cases for each kernel.")
@click.option("--kernel", metavar="BACKEND:OPERATOR", multiple=True, help="Fuzz this one alone.")
@click.option("--row", metavar="ROW", multiple=True, help="Run this row, in place of a search.")
@options("seed", "known", "timeout", "report_json", "save")
@click.option("--no-shrink", is_flag=True, help=NO_SHRINK)
def fuzz(
    suites: tuple[str, ...],
    seconds: float | None,
    cases: int | None,
    kernel: tuple[str, ...],
    row: tuple[str, ...],
    no_shrink: bool,
    **given: tuple[str, ...],
) -> int:
    """Search valid cases for those that a kernel gets wrong, and shrink what is found.

    A SUITE is as for `valfw run`. One seed gives each kernel the same sequence of cases.
    """
    if seconds is None:
        seconds = math.inf if cases else _SECONDS
    if not seconds > 0:
        raise UsageError(f"the time is a number of seconds above 0, not {seconds:g}")
    settings = project_settings(suites, mode=["all"], **given)
    session = Session(settings)
    session.save()
    click.get_current_context().with_resource(stopping_as_on_ctrl_c())
    deadline = Deadline()
    with Supervisor(settings, deadline) as supervisor:
        plan = FuzzPlan(settings, supervisor.catalog(), supervisor)
        targets = plan.targets(suites, kernel)
        campaign = Campaign(plan, targets, supervisor, session, _announce, deadline)
        click.echo(f"valfw: fuzzing {count(len(targets), 'kernel')}, seed {settings.seed}")
        start, complete = time.monotonic(), False
        with suppress(KeyboardInterrupt):
            if row:
                campaign.replay(row)
            else:
                campaign.search(seconds, cases or math.inf)
            complete = True
        took = time.monotonic() - start
    report = campaign.conclude(complete)
    if complete and not no_shrink:
        investigate(session, settings, plan.catalog, campaign.rerun)
    _show(session, campaign.notes(), took)
    session.save(final=True)
    return verdict.exit_code(report) if complete else verdict.UNJUDGED


def _announce(record: Record) -> None:
    kernel = f"{record.operator} on {record.backend}"
    click.echo(clip(f"{kernel}: {record.check}, with {row_text(record.params)}", 200))


def _show(session: Session, notes: list[str], seconds: float) -> None:
    report = session.report
    if all(record.status == "skipped" for record in report.cases):
        notes = [*notes, "nothing ran, so nothing is validated"]
    total = f"{count(len(report.cases), 'case')} in {seconds:.1f} s, seed {report.seed}"
    lines = [*failure_lines(session.groups), *summary_lines(report), *notes, total]
    click.echo("\n".join(["", *lines]))
