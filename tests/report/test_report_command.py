from pathlib import Path

import pytest
from made_up_reports import MARKUP, SAMPLE, record, report

from valfw.cli.report import report as command
from valfw.errors import UsageError
from valfw.report.groups import group_failures
from valfw.report.markdown import render_markdown
from valfw.report.model import Known, Shard
from valfw.report.store import read_report, write_report


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return command.main(list(map(str, arguments)), standalone_mode=False)


@pytest.mark.parametrize(
    ("given", "code"),
    [
        (report(record()), 0),
        (report(record("xfailed")), 0),
        (report(record(), record("failed")), 1),
        (report(record(known=("k:1",)), known=[Known("k:1", "why", 1)]), 1),
        (report(record("skipped")), 5),
        (report(), 5),
    ],
)
def test_the_exit_code_is_the_verdict(given, code):
    write_report(given, "r.json")
    assert run("r.json", "--html", "r.html", "--markdown", "r.md") == code
    assert ("valfw: passed" in Path("r.html").read_text()) == (code == 0)


def test_every_output_is_written_and_shows_the_changes(capsys):
    assert run(SAMPLE, "--baseline", SAMPLE, "--json=a", "--html=b", "--markdown=c") == 1
    assert read_report("a").cases == read_report(SAMPLE).cases
    for text in (capsys.readouterr().out, Path("b").read_text(), Path("c").read_text()):
        assert "1 still failing" in text
        assert "shape=2x9 memory=padded" in text


def test_a_partial_merge_names_what_is_missing_from_then_on():
    write_report(report(record(), shard=Shard(1, 2)), "1.json")
    run("1.json", "--partial", "--json", "merged.json")
    run("merged.json", "--html", "r.html")
    assert "shard 2/2 is missing" in Path("r.html").read_text()


@pytest.mark.parametrize(
    "options",
    ["--html r.json", "--markdown ./old.json", "--html a --markdown a", "--json a --html a"],
)
def test_an_output_does_not_overwrite_another_file_of_the_command(options):
    for name in ("r.json", "old.json"):
        write_report(report(), name)
    with pytest.raises(UsageError, match="would overwrite"):
        run("r.json", "--baseline", "old.json", *options.split())
    assert read_report("r.json") == read_report("old.json") == report()


def test_a_missing_report_is_bad_usage():
    with pytest.raises(UsageError, match=r"cannot read none\.json"):
        run("none.json")


def test_output_stays_short_with_thousands_of_failures(capsys):
    write_report(report(*(record("failed", cause=str(n)) for n in range(3000))), "r.json")
    write_report(report(), "old.json")
    run("r.json", "--baseline", "old.json", "--markdown", "r.md")
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) < 60
    assert "2,990 more groups" in printed
    assert len(Path("r.md").read_text()) < 65_536


def test_markdown_keeps_text_as_text():
    failure = record("failed", operator="a|b_c", message="oops\n````\n# heading")
    given = report(failure, record("skipped", message=MARKUP))
    text = render_markdown(given, group_failures(given.cases))
    assert r"| a\|b\_c | **1 failed** |" in text
    assert "<" not in text.replace(r"\<", "")
    assert "# heading" in text.split("`````")[1]
