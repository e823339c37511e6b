import pytest
from made_up_reports import record, report

from valfw.errors import SpecError
from valfw.report.changes import change_lines, compare
from valfw.report.merge import merge
from valfw.report.model import Known, Shard
from valfw.report.tally import stale_entries
from valfw.report.terminal import summary_lines


def shard(index, count=2, case=None, **fields):
    case = case or record(id=f"case{index}")
    return f"{index}.json", report(case, shard=Shard(index, count), **fields)


def test_shards_add_up_in_any_order():
    entry = Known("known.yaml:1", "why", 2)
    cases = [record(known=(entry.location,)) for _ in range(2)]
    common = {"not_offered": {"exp": {"mine": 3}}, "known": [entry], "selection": "abc"}
    one = shard(1, case=cases[0], environment={"backends": {"a": "cpu"}}, **common)
    two = shard(2, case=cases[1], environment={"backends": {"b": "gpu"}}, **common)
    merged = merge([two, one])
    assert merged == report(
        *cases,
        environment={"backends": {"a": "cpu", "b": "gpu"}},
        **common | {"not_offered": {"exp": {"mine": 6}}},
    )
    assert (stale_entries(one[1]), stale_entries(merged)) == ([], [entry])


@pytest.mark.parametrize(
    ("parts", "flaw"),
    [
        ([shard(1)], "shard 2/2 is missing"),
        ([shard(2, 3)], "shards 1/3, 3/3 are missing"),
        ([shard(1, 10**12)], "9/1000000000000, ... are missing"),
        ([shard(1), shard(2), shard(2)], "shard 2/2 is repeated"),
        ([shard(1), shard(2), shard(3)], "3.json claims to be shard 3/2"),
        ([shard(1), shard(2, seed=5)], "seeds differ: 0 in 1.json; 5 in 2.json"),
        ([shard(1), shard(2, mode="nightly")], "modes differ"),
        ([shard(1), shard(2, selection="x")], "selections (suites, backends, -k and -m) differ"),
        ([shard(1), shard(2, unavailable={"opencl": "how"})], "unavailable backends differ"),
        ([shard(1), shard(2, 3)], "shard counts differ"),
        ([shard(1, 1), ("all.json", report())], "unsharded in all.json"),
        ([shard(1), shard(2, complete=False)], "2.json is incomplete"),
        ([shard(1), shard(2, case=record(id="case1"))], "case1 in 1.json, 2.json"),
        ([("a", report()), ("b", report(seed=1))], "seeds differ"),
    ],
)
def test_a_flaw_is_refused_or_with_partial_named(parts, flaw):
    with pytest.raises(SpecError) as refusal:
        merge(parts)
    assert flaw in str(refusal.value)
    merged = merge(parts, partial=True)
    assert not merged.complete
    assert flaw in "\n".join(summary_lines(merged))


def test_a_repeat_that_passed_hides_no_failure():
    parts = [("a", report(record("failed", id="x"))), ("b", report(record(id="x")))]
    for ordered in (parts, parts[::-1]):
        assert [case.status for case in merge(ordered, partial=True).cases] == ["failed"]


def test_runs_of_different_cases_merge():
    entry = Known("known.yaml:1", "why", 1)
    a = report(record(), mode="precommit", selection="a", known=[entry])
    b = report(record(), mode="nightly", selection="b", known=[entry])
    merged = merge([("a", a), ("b", b)])
    assert merged == report(*a.cases, *b.cases, known=[Known("known.yaml:1", "why", 2)])


def test_changes_since_an_earlier_report():
    history = {
        "broke": ("passed", "failed"),
        "born broken": (None, "failed"),
        "still broken": ("failed", "failed"),
        "fixed": ("failed", "passed"),
        "known and fixed": ("xfailed", "passed"),
        "now known": ("failed", "xfailed"),
        "gone": ("passed", None),
        "dodged": ("failed", "skipped"),
        "never ran": ("skipped", "skipped"),
    }
    earlier, later = (
        report(*(record(was[n], id=name) for name, was in history.items() if was[n]), seed=n)
        for n in range(2)
    )
    changes = compare(earlier, later)
    assert {title: [r.id for r in found] for title, found in changes.sections().items()} == {
        "newly failing": ["broke", "born broken"],
        "fixed": ["fixed", "known and fixed"],
        "newly skipped": ["dodged"],
        "vanished": ["gone"],
    }
    assert change_lines(changes)[0].endswith("1 vanished, 1 still failing")
    assert "the earlier seed was 0" in change_lines(changes)[1]
