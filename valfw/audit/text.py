"""Words an audit for a terminal."""

from collections import Counter
from collections.abc import Iterator

from valfw.audit.verdicts import Audit, test_name
from valfw.report.formatting import count
from valfw.suites.writer import suite_text

_ORDER = ("caught", "n/a", "GAP")


def lines(audit: Audit) -> Iterator[str]:
    yield (
        f"{audit.operator}: {count(len(audit.cases), 'case')}, {len(audit.weak):,} weak; "
        f"{audit.count('caught')} caught, {audit.count('GAP')} got through, "
        f"{audit.count('n/a')} not applicable"
    )
    width = max(len(verdict.fault) for verdict in audit.verdicts)
    for status, fault, detail in sorted(audit.verdicts, key=lambda v: _ORDER.index(v.status)):
        yield f"  {status:<6}  {fault:<{width}}  {detail}"
    if audit.weak:
        tests = Counter(map(test_name, audit.weak)).most_common()
        places = ", ".join(f"{number:,} in {test}" for test, number in tests)
        yield f"  weak    a constant would pass, or most elements are unspecified: {places}"
    if audit.advice:
        yield "\n# Add these tests to the suite, or save them as another one."
        yield suite_text(audit.operator, audit.advice).rstrip()
