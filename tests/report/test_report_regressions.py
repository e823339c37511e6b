"""Slower, faster, same or undecided."""

import pytest
from click.testing import CliRunner
from made_up_reports import record, report

from valfw.cli.report import report as command
from valfw.errors import UsageError
from valfw.model.case import Timing
from valfw.report.changes import compare
from valfw.report.merge import merge
from valfw.report.regressions import judge
from valfw.report.store import write_report
from valfw.report.timings import seconds_text


def timing(median, noise=0.01, **fields):
    return Timing(median, median / (1 + noise), median * (1 + noise), **fields)


def timed(*timings, device="cpu A", name="case"):
    cases = [record(id=f"{name} {i}", time=time) for i, time in enumerate(timings)]
    return report(*cases, environment={"backends": {"mine": device}})


@pytest.mark.parametrize(
    ("now", "verdict"),
    [
        (timing(1.15), "slower"),
        (timing(0.85), "faster"),
        (timing(1.03), "same"),
        # Significant and small, but perhaps not under 10%.
        (timing(1.08), "undecided"),
        # Large and not significant; and no change that can be told.
        (timing(1.3, noise=0.4), "undecided"),
        (timing(1.0, noise=0.4), "undecided"),
        (timing(3, crowded=True), "undecided"),
        (timing(0.5, crowded=True), "faster"),
        (timing(0.0), "undecided"),
    ],
)
def test_a_verdict_needs_both_significance_and_size(now, verdict):
    assert judge(timing(1.0), now) == verdict


@pytest.mark.parametrize(
    ("median", "yardsticks", "verdict"),
    [
        (1.5, (1.0, 1.45), "undecided"),
        (1.75, (1.42, 1.0), "undecided"),
        (1.25, (1.03, 1.0), "slower"),
        (2.0, (1.0, 1.45), "slower"),
        (1.0, (1.45, 1.45), "undecided"),
        (1.0, (0.7, 0.7), "undecided"),
        (1.0, (1.01, 0.99), "same"),
    ],
)
def test_what_the_machine_may_account_for_is_not_laid_on_the_kernel(median, yardsticks, verdict):
    then = timing(1.0, yardsticks=(1.0, 1.0))
    assert judge(then, timing(median, yardsticks=yardsticks)) == verdict


def test_one_of_many_cases_needs_more_evidence():
    then, now = timing(1.0, noise=0.07), timing(1.15, noise=0.07)
    assert compare(timed(then), timed(now)).timings[0].verdict == "slower"
    among_many = compare(timed(*[then] * 200), timed(now, *[then] * 199))
    assert among_many.timings[0].verdict == "undecided"


@pytest.fixture
def gate(tmp_path):
    def run(earlier, later, *options):
        write_report(earlier, tmp_path / "old.json")
        write_report(later, tmp_path / "new.json")
        words = [str(tmp_path / "new.json"), "--baseline", str(tmp_path / "old.json"), *options]
        done = CliRunner().invoke(command, words, standalone_mode=False, catch_exceptions=False)
        return done.return_value, done.output

    return run


def test_only_fail_slower_changes_the_exit_code(gate, tmp_path):
    earlier, later = timed(timing(1e-3), timing(1.0)), timed(timing(1.2e-3), timing(1.0))
    code, text = gate(earlier, later, "--markdown", str(tmp_path / "out.md"))
    assert (code, "1 slower, 1 same" in text) == (0, True)
    assert "slower: +20%, 1.00 ms to 1.20 ms: exp on mine" in text
    assert "| slower (+20%) |" in (tmp_path / "out.md").read_text()
    assert gate(earlier, later, "--fail-slower", "10%")[0] == 1
    assert gate(earlier, later, "--fail-slower", "25%")[0] == 0
    assert gate(later, earlier, "--fail-slower", "10%")[0] == 0


@pytest.mark.parametrize(
    ("later", "code", "text"),
    [
        (timed(timing(5.0), device="cpu B"), 2, "the device was cpu A, and is now cpu B"),
        (timed(timing(5.0, cache="cold")), 2, "the caches were warm, and are now cold"),
        (timed(None), 5, "no time was compared"),
    ],
)
def test_a_gate_that_cannot_compare_does_not_pass(gate, later, code, text):
    found, shown = gate(timed(timing(1.0)), later, "--fail-slower", "10%")
    assert (found, text in shown, "slower" in shown) == (code, True, False)


@pytest.mark.parametrize(
    ("later", "title"),
    [(timing(1.0), "passed"), (timing(2.0), "slower"), (timing(1.0, cache="cold"), "not compared")],
)
def test_the_page_has_the_verdict_of_the_gate(gate, tmp_path, later, title):
    page = tmp_path / "page.html"
    gate(timed(timing(1.0)), timed(later), "--fail-slower", "10%", "--html", str(page))
    assert f"<title>valfw: {title}</title>" in page.read_text()


@pytest.mark.parametrize("size", ["0.1", "-5%", "nan%", "%", ""])
def test_the_size_is_a_percentage(gate, size):
    with pytest.raises(UsageError, match="such as 10%"):
        gate(timed(), timed(), "--fail-slower", size)


def test_merging_does_not_pass_one_devices_times_off_as_anothers():
    here, there = timed(timing(1.0)), timed(timing(1.0), device="cpu B", name="other")
    merged = merge([("a", here), ("b", there)])
    changes = compare(timed(timing(1.0), name="other"), merged)
    assert (changes.timings, len(changes.refusals)) == ([], 1)


def test_times_have_three_digits():
    assert [*map(seconds_text, (5.024e-6, 999.7e-6, 0.1234, 1234.0, 0.0))] == [
        "5.02 us",
        "1.00 ms",
        "123 ms",
        "1,234 s",
        "0.00 ns",
    ]
