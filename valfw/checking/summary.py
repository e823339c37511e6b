"""What a check says when it ends."""

from collections.abc import Iterator
from typing import NamedTuple

from valfw.checking.campaign import Campaign
from valfw.report.formatting import clip, count, row_text
from valfw.report.terminal import failure_text

_MOST_REASONS = 3


class Checked(NamedTuple):
    """How many cases passed, and how many more the kernel refused by raising."""

    passed: int
    refused: int


def failure_message(campaign: Campaign) -> str:
    session, parts = campaign.session, []
    for group in session.groups:
        first = group.first
        what = "the gradients" if first.operator != campaign.operators[0] else "the result"
        case = "the example" if first.params == campaign.example else row_text(first.params)
        parts.append(f"{what} of {first.backend}, on {case}\n{failure_text(group, in_suite=False)}")
    return "\n\n".join([*parts, *session.notes, *_refusals(campaign)])


def notes(campaign: Campaign) -> Iterator[str]:
    """What a pass does not show."""
    records = campaign.session.report.cases
    yield from _refusals(campaign)
    if untracked := next((record.untracked for record in records if record.untracked), ""):
        yield f"the bound is estimated, not derived, because of the reference: {untracked}"
    if wraps := next((record.wraps for record in records if record.wraps), ""):
        yield f"integers wrap in the reference, at {wraps}"
    if records[0].weak:
        yield "the example proves little: a constant would pass, or most results are unspecified"
    if campaign.unvaried:
        yield f"only the example's sizes were tried: {campaign.unvaried}"


def _refusals(campaign: Campaign) -> Iterator[str]:
    if not campaign.refusals:
        return
    reasons = sorted(campaign.refusals.items(), key=lambda item: -len(item[1]))
    refused = sum(len(rows) for _, rows in reasons)
    lines = [f"the kernel refused {refused} of {count(refused + len(campaign.session), 'case')}"]
    for why, rows in reasons[:_MOST_REASONS]:
        lines.append(f"{len(rows)} like {row_text(rows[0])}: {clip(why, 120)}")
    yield "\n  ".join(lines)
