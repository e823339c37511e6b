"""Words an audit for a terminal."""

from collections import Counter
from collections.abc import Iterator

from valfw.audit.cases import suite_text
from valfw.audit.verdicts import Audit, test_name

_ORDER = ("caught", "n/a", "GAP")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def lines(audit: Audit) -> Iterator[str]:
    yield (
        f"{audit.operator}: {counted(len(audit.cases), 'case')}, {len(audit.weak):,} weak; "
        f"{audit.count('caught')} caught, {audit.count('GAP')} got through, "
        f"{audit.count('n/a')} not applicable"
    )
    width = max(len(verdict.fault) for verdict in audit.verdicts)
    for status, fault, detail in sorted(audit.verdicts, key=lambda v: _ORDER.index(v.status)):
        yield f"  {status:<6}  {fault:<{width}}  {detail}"
    if audit.weak:
        tests = Counter(map(test_name, audit.weak)).most_common()
        places = ", ".join(f"{count:,} in {test}" for test, count in tests)
        yield f"  weak    a constant output would pass {places}"
    if audit.advice:
        yield "\n# Add these tests to the suite, or save them as another one."
        yield suite_text(audit.operator, audit.advice).rstrip()
