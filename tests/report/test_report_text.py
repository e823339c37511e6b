import math

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_reports import SAMPLE, record, report

from valfw.report.formatting import flow
from valfw.report.groups import group_failures
from valfw.report.model import Known
from valfw.report.store import read_report
from valfw.report.tally import stale_entries
from valfw.report.terminal import failure_text, summary_lines


def text_of(*records):
    return failure_text(group_failures(records)[0])


def test_a_failure_reads_from_the_cause_to_the_rerun():
    assert text_of(*read_report(SAMPLE).cases).splitlines() == [
        "values: 21 of 189 elements are wrong (11%)",
        "  worst  out[6, 26] = 0.0, expected 2.0137527",
        "  needs  memory=padded (passes when contiguous)",
        "  smallest failing case: shape=2x9 memory=padded",
        "  as a table row: - {shape: [2, 9], memory: padded}",
        "  note: a tail of three",
        "  rerun: valfw run 'suites/exp.yaml::Tails[mine-shape:7x27-memory:padded]' --seed 7",
    ]


def test_a_group_gives_its_count_and_what_sets_it_apart():
    failures = [record("failed", params={"dtype": "f16"}) for _ in range(20)]
    assert "20 cases fail this way; only f16" in text_of(*failures, *[record()] * 20)


@pytest.mark.parametrize(("how", "words"), [("after", "earlier calls"), ("sometimes", "flaky")])
def test_a_failure_that_does_not_simply_repeat_says_so(how, words):
    assert words in text_of(record("failed", reproduces=how))


def test_a_long_log_keeps_its_start_and_its_end():
    log = "\n".join(["start " + "x" * 10_000, *["  noise"] * 5_000, "  end"])
    text = text_of(record("failed", message=log))
    assert len(text) < 1_000
    assert all(words in text for words in ("start", "4,972 more lines", "  end"))


texts = st.text() | st.sampled_from(["no", "null", "1e3", "a: b", "x.y", "#", "\x85", "~", "1_0"])
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts
values = st.recursive(scalars, lambda v: st.lists(v) | st.dictionaries(texts, v), max_leaves=6)


@settings(derandomize=True, deadline=None, database=None)
@given(st.dictionaries(texts, values, max_size=4))
def test_a_table_row_loads_back_equal(row):
    assert flow(row).isprintable()
    assert yaml.safe_load(f"- {flow(row)}") == [row]


def test_numbers_that_json_lacks_are_numbers_again_in_a_table_row():
    row = {"fill": {"values": ["-inf", 1e-6]}, "note": "inf"}
    assert yaml.safe_load(flow(row)) == {"fill": {"values": [-math.inf, 1e-6]}, "note": "inf"}


def test_the_summary_hides_nothing():
    sample = read_report(SAMPLE)
    sample.complete = False
    header, _, *lines = summary_lines(sample, verbose=True)
    assert header.split() == ["operator", "mine"]
    assert lines == [
        "exp         1 passed, 1 failed, 1 skipped, 1 xfailed, 12 not offered",
        "not offered by any backend: pow",
        "numba is unavailable: pip install 'valfw[numba]'",
        "1 skipped on mine: the device has no f64",
        "exp on mine adds to its error bound: ulp=2 rel=0.001 abs=0.5 mismatch=0.25",
        "exp: its error bound is estimated, not derived: see its reference",
        "exp on mine: 1 weak case of 1: a constant would pass",
        "the run is incomplete: some of its cases did not run",
    ]


def test_the_short_summary_has_a_line_a_backend_and_fits_the_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    cases = [record(operator=f"op{n}", backend=b, weak=True) for n in range(50) for b in "ab"]
    cases.append(record("skipped", operator="op0", backend="b", message="no room " * 15))
    lines = summary_lines(report(*cases, not_offered={"op0": {"a": 2, "idle": 5}}))
    assert lines[:2] == [
        "50 operators on a: 50 passed, 2 not offered",
        "50 operators on b: 50 passed, 1 skipped",
    ]
    assert lines[-1].startswith("100 passes are weak")
    assert len(lines) == 4
    assert max(map(len, "\n".join(lines).splitlines())) <= 80


def test_many_backends_get_a_line_each():
    cases = [record(backend=f"b{n}") for n in range(7)]
    lines = summary_lines(report(*cases, not_offered={"exp": {"idle": 5}}), verbose=True)
    assert [line.split() for line in lines[2:]] == [
        ["exp", r.backend, "1", "passed"] for r in cases
    ]


def test_skip_reasons_are_capped():
    lines = summary_lines(report(*(record("skipped", message=f"why {n}") for n in range(100))))
    assert "95 skipped for 95 other reasons" in lines


@pytest.mark.parametrize(
    ("cases", "statuses", "stale"),
    [
        (2, ["passed", "passed"], True),
        (2, ["passed", "xfailed"], False),
        (2, ["passed", "skipped"], False),
        (2, ["passed"], False),
        (0, [], False),
    ],
)
def test_an_entry_is_stale_once_all_its_cases_have_passed(cases, statuses, stale):
    entry = Known("known.yaml:1", "why", cases)
    records = [record(status, known=(entry.location,)) for status in statuses]
    assert stale_entries(report(*records, record(), known=[entry])) == [entry] * stale
