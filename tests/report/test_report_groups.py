import math
import random

import pytest
from made_up_reports import record

from valfw.report.groups import group_failures

FORMS = ["padded", "stepped", "reversed", "transposed"]
LENGTHS = [0, 1, 2, 3, 4, 7, 8, 9, 12, 16, 17, 31, 32, 33, 64]


def rows(seed, number=600):
    """Rows as suites write them, with the defaults left out."""
    draw = random.Random(seed)
    optional = {
        "dtype": ["f16", "f64"],
        "layout": ["NHWC"],
        "memory": FORMS,
        "x.memory": FORMS,
        "out.memory": FORMS,
        "fill": ["special", "runs", "pairs", "wide", "ties", "limits", {"uniform": [-2, 3]}],
        "inplace": ["x"],
        "dilation": [[1, 2], [2, 2]],
    }
    for _ in range(number):
        shape = [draw.choice(LENGTHS) for _ in range(draw.choice([2, 3, 4, 4]))]
        if draw.random() < 0.05:
            shape[draw.randrange(len(shape))] = 65537
        chosen = {k: draw.choice(v) for k, v in optional.items() if draw.random() < 0.5}
        yield {"shape": shape, **chosen}


def only(table, fails):
    records = [record("failed" if fails(row) else "passed", params=row) for row in table]
    (group,) = group_failures(records)
    return [statement.removeprefix("only ") for statement in group.only]


def memory(row, tensor):
    return row.get(f"{tensor}.memory", row.get("memory", "contiguous"))


FAULTS = {
    "f16": lambda r: r.get("dtype") == "f16",
    "f32": lambda r: "dtype" not in r,
    "NHWC": lambda r: "layout" in r,
    "in place": lambda r: "inplace" in r,
    "when the last dimension is not a multiple of 8": lambda r: r["shape"][-1] % 8,
    "when the last dimension is odd": lambda r: r["shape"][-1] % 2,
    "when the innermost dimension is odd": lambda r: r["shape"][1 if "layout" in r else -1] % 2,
    "when out.memory is padded or stepped": lambda r: memory(r, "out") in ("padded", "stepped"),
    "when x is not contiguous": lambda r: memory(r, "x") != "contiguous",
    "with fill pairs, runs or special": lambda r: r.get("fill") in ("special", "runs", "pairs"),
    "with fill {uniform: [-2, 3]}": lambda r: isinstance(r.get("fill"), dict),
    "when a dimension is 0": lambda r: 0 in r["shape"],
    "when a dimension is 1": lambda r: 1 in r["shape"],
    "when a dimension is above 65,536": lambda r: max(r["shape"]) > 65536,
    "above 1,024 elements": lambda r: math.prod(r["shape"]) > 1024,
    "when the rank is 4": lambda r: len(r["shape"]) == 4,
    "when dilation is given": lambda r: "dilation" in r,
    "when dilation is [2, 2]": lambda r: r.get("dilation") == [2, 2],
}


@pytest.mark.parametrize("statement", FAULTS)
@pytest.mark.parametrize("seed", range(2))
def test_a_single_condition_is_found(statement, seed):
    assert only(rows(seed), FAULTS[statement]) == [statement]


@pytest.mark.parametrize(
    "statements",
    [
        ["in place", "when the last dimension is not a multiple of 8"],
        ["f16", "when x is not contiguous"],
        ["NHWC", "when out.memory is padded or stepped", "above 1,024 elements"],
    ],
)
def test_conditions_that_must_meet_are_found(statements):
    assert only(rows(0, 2000), lambda row: all(FAULTS[s](row) for s in statements)) == statements


@pytest.mark.parametrize("share", [0.01, 0.05, 0.5, 0.95])
def test_failures_that_fall_at_random_get_no_statement(share):
    for seed in range(10):
        table = list(rows(seed, 300))
        failing = random.Random(seed).sample(table, int(share * len(table)))
        assert only(table, failing.__contains__) == []


def test_one_exception_silences_a_statement():
    table = [{"dtype": dtype, "shape": [5]} for dtype in ("f16", "f32") for _ in range(50)]
    assert only(table, lambda row: row["dtype"] == "f16" or row is table[-1]) == []


def test_passing_only_on_empty_tensors_sets_nothing_apart():
    assert only(rows(0), lambda row: 0 not in row["shape"]) == []


def test_a_tensors_own_shape_is_named():
    table = [{"a.shape": [m, k], "b.shape": [k, 4]} for m in range(1, 9) for k in range(1, 20)]
    found = only(table, lambda row: row["a.shape"][1] % 4)
    assert found == ["when the last dimension of a is not a multiple of 4"]


def test_a_subject_is_named_once_and_scalars_need_no_mention():
    table = [{"shape": [100, n]} for n in range(1, 33)] * 8 + [{"shape": []}] * 40
    found = only(table, lambda row: any(8 < n < 100 and n % 8 for n in row["shape"]))
    assert found == ["when the last dimension is above 8 and not a multiple of 8"]


def test_rows_that_are_wrong_on_purpose_do_no_harm():
    odd = [{"shape": []}, {"shape": "x"}, {"shape": [2], "axis": 9}, {"shape": [None]}, {}]
    table = [row | {"valid": valid} for row in odd * 4 for valid in (True, False)]
    assert only(table, lambda row: not row["valid"]) == ["when valid is false"]


def test_groups_share_a_kernel_a_check_and_a_cause():
    first, shrunk = record("failed"), record("failed", reproduces="alone")
    differences = {"backend": "b", "operator": "o", "fixture": "f", "check": "guard", "cause": "c"}
    others = [record("failed", **{key: value}) for key, value in differences.items()]
    groups = group_failures([record(), first, *others, record("xfailed"), shrunk])
    assert [group.records for group in groups] == [[first, shrunk], *([r] for r in others)]
    assert [group.first for group in groups] == [shrunk, *others]


def test_the_passes_of_another_kernel_prove_nothing():
    records = [record("failed", params={"dtype": "f16"}) for _ in range(30)]
    records += [record(backend="other") for _ in range(30)]
    assert group_failures(records)[0].only == []
