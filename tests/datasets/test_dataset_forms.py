import math

import pytest
from dataset_files import dataset, refusal, rows

HUGE = "a: {range: [1000]}\nb: {range: [1000]}\nc: {range: [1000]}\nd: {range: [1000]}\n"


def column(name, *texts, seed=0):
    return [row[name] for row in rows(*texts, seed=seed)]


def tuples(*texts):
    return [tuple(row.values()) for row in rows(*texts)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{a: [1, 2], b: [x, y], c: 0}", [(1, "x", 0), (1, "y", 0), (2, "x", 0), (2, "y", 0)]),
        ("{}", [()]),
        ("{a: [], b: [1]}", []),
        ("k: {range: [5, 0, -2]}", [(5,), (3,), (1,)]),
        ("k: {range: ['1', 3e0]}", [(1,), (2,)]),
        ("combine: [{a: [1, 2]}, {b: [3]}]", [(1, 3), (2, 3)]),
        ("zip: {a: [1, 2], b: 0, c: {range: [2]}}", [(1, 0, 0), (2, 0, 1)]),
        ("zip: [{a: [1, 2]}, {b: 0, c: 5}]", [(1, 0, 5), (2, 0, 5)]),
        ("zip: {a: 1, b: 2}", [(1, 2)]),
        ("concat: [{a: [1]}, {a: []}, {b: 2, c: 3}]", [(1,), (2, 3)]),
        ("table: [{a: [1, 2]}, {a: 3, b: 4}]", [([1, 2],), (3, 4)]),
        ("{m: [2], let: {c: b + 1, b: m * 2}}", [(2, 5, 4)]),
        ("{m: [2], let: {s: [m + 1, min(m, 1)], k: 7}}", [(2, [3, 1], 7)]),
        ("{m: [2], let: {fill: {uniform: [-m, m]}}}", [(2, {"uniform": [-2, 2]})]),
        ("{n: [0, 2], let: {q: 6 // n}, where: n != 0 and q > 1}", [(2, 3)]),
        ("{n: {range: [9]}, where: [n > 5, n % 2]}", [(7,)]),
        ("combine: [{m: [1, 2]}, {n: [1, 2], where: n > m}]", [(1, 2)]),
        ("{concat: [{a: [1, 2], where: b > 2}], let: {b: a * 2}}", [(2, 4)]),
    ],
)
def test_forms(text, expected):
    assert tuples(text) == expected


@pytest.mark.parametrize(
    ("name", "written", "value"),
    [
        ("shape", "['2', 1e3]", [2, 1000]),
        ("shape", "[]", []),
        ("axes", "[-1, '0']", [-1, 0]),
        ("dtype", "F32", "f32"),
        ("out.dtype", "bfloat16", "bf16"),
        ("layout", "nhwc", "NHWC"),
        ("x.memory", "Padded", "padded"),
        ("fill", "Special", "special"),
        ("fill", "{uniform: ['-2', 1e1]}", {"uniform": [-2, 10.0]}),
        ("fill", "{integers: [1, 1]}", {"integers": [1, 1]}),
        ("fill", "{values: [[1, nan], [-inf, .inf]]}", {"values": [1, math.nan, -math.inf, 1e999]}),
        ("valid", "'FALSE'", False),
        ("note", "12", "12"),
        ("other", "F32", "F32"),
    ],
)
def test_values_get_one_spelling(name, written, value):
    assert repr(column(name, f"{name}: [{written}]")) == repr([value])


def test_expressions_read_and_give_that_spelling():
    text = """{dtype: [F32, f16], where: dtype == "f32", let: {out.dtype: "'Float64'"}}"""
    assert rows(text) == [{"dtype": "f32", "out.dtype": "f64"}]


def test_rows_are_fresh_and_plain():
    found = dataset("{shape: [[1]], fill: {uniform: [0, 1]}, let: {b.shape: shape}}").rows()
    for row in (found[0], next(iter(found))):
        assert (type(row), type(row["shape"]), type(row["fill"])) == (dict, list, dict)
        row["shape"].append(2)
        row["fill"]["uniform"].clear()
        assert row["b.shape"] == [1]
    assert found == [{"shape": [1], "fill": {"uniform": [0, 1]}, "b.shape": [1]}]


def test_columns_reads_and_literals():
    parsed = dataset("m: [1, 2]\nk: {range: [3, 9]}\nlet: {s: m + j}\nwhere: k > 1")
    assert {name: at.line for name, at in parsed.columns.items()} == {"m": 1, "k": 2, "s": 3}
    assert parsed.reads == {"m", "j", "k"}
    literals = [(name, value, at.line) for name, value, at in parsed.literals()]
    assert literals == [("m", 1, 1), ("m", 2, 1), ("k", 3, 2), ("k", 8, 2)]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([], [()]),
        (["m: [2, 3]", "{n: [4, 6], where: n % m == 0}"], [(2, 4), (2, 6), (3, 6)]),
        (["{m: [2, 3], where: m < n}", "n: [3]"], [(2, 3)]),
        (["let: {size: prod(shape)}", "{shape: [[2, 3], [9]], where: size < 9}"], [(6, [2, 3])]),
        (["{m: [0, 2], where: m}", "{n: [3, 4], where: n % m}"], [(2, 3)]),
        (["m: [1, 2]", "concat: [{n: [1, 2], where: n == m}]"], [(1, 1), (2, 2)]),
        (["m: [1, 2]", "{n: {range: [9]}, where: n == m, sample: 1}"], [(1, 1), (2, 2)]),
        (["m: [1, 2]", "zip: [{n: [1, 2], where: n != m}, {k: [7]}]"], [(1, 2, 7), (2, 1, 7)]),
        (["m: [1, 2]", "{pairwise: {a: [1, 2], b: [5]}, where: a == m}"], [(1, 1, 5), (2, 2, 5)]),
    ],
)
def test_groups_read_each_other(texts, expected):
    assert tuples(*texts) == expected


def test_a_huge_product_is_lazy():
    found = dataset(HUGE).rows()
    assert len(found) == 10**12
    assert found[123_456_789_012] == {"a": 123, "b": 456, "c": 789, "d": 12}
    assert found[-1] == found[-2:][1] == dict.fromkeys("abcd", 999)
    assert next(iter(found)) == dict.fromkeys("abcd", 0)
    with pytest.raises(IndexError):
        found[10**12]
    assert dataset(HUGE, "e: {range: [1e20]}").rows().count == 10**32


def test_a_sample_is_distinct_ordered_and_seeded():
    text = f"{HUGE}where: a < b\nsample: 500"
    found = tuples(text)
    assert len(found) == 500
    assert found == sorted(set(found))
    assert all(a < b for a, b, _, _ in found)
    assert rows(text, seed=1) != rows(text) == rows(text)


def test_a_sample_is_the_same_everywhere():
    assert column("k", "{k: {range: [1000]}, sample: 4}") == [224, 296, 363, 766]
    assert column("k", "{k: {range: [1e18]}, where: k % 2, sample: 2}", seed=7) == [
        194512245889538311,
        280113718596353747,
    ]


def test_a_sample_favours_no_row():
    found = dataset("{k: {range: [40]}, where: k % 8 == 0, sample: 1}")
    drawn = [found.rows(seed)[0]["k"] for seed in range(1000)]
    assert all(150 < drawn.count(k) < 250 for k in range(0, 40, 8))


def test_a_sample_of_more_than_there_is_gives_all():
    assert column("k", "{k: {range: [3]}, sample: 9}") == [0, 1, 2]
    assert column("k", "{k: {range: [999]}, where: k < 3, sample: 9}") == [0, 1, 2]


def test_a_sample_sees_through_rare_filters_of_small_parts():
    parts = ", ".join(f"{{{name}: {{range: [999]}}, where: {name} < 3}}" for name in "abcd")
    assert len(rows(f"{{combine: [{parts}], sample: 50}}")) == 50


def test_samples_side_by_side_differ():
    text = "zip: [{a: {range: [999]}, sample: 5}, {b: {range: [999]}, sample: 5}]"
    assert column("a", text) != column("b", text)


def test_unsampled_rows():
    assert len(dataset("{k: {range: [9]}, sample: 2}").rows(sampled=False)) == 9
    assert len(dataset("zip: [{k: {range: [9]}, sample: 2}, {m: [1, 2]}]").rows(sampled=False)) == 2


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("[{a: 1}]", "1:1", "put a list under 'table', 'concat' or 'combine'"),
        ("concat: [3]", "1:10", "a dataset is NAME.entry or a mapping, got 3"),
        ("shape: [2, 3]", "1:8", "did you mean [[2, 3]]?"),
        ("zip: {axes: [0, -1]}", "1:13", "did you mean [[0, -1]]?"),
        ("x.shape: 5", "1:10", "did you mean [[5]]?"),
        ("shape: []", "1:8", "did you mean [[]]?"),
        ("shape: [2x3]", "1:8", "as in [[2, 3]]; got ['2x3']"),
        ("shape: [[1], 2]", "1:14", "shape takes a list of integers, got 2; write [2]"),
        ("shape: {range: [1, 4]}", "1:8", "shape takes a list of integers"),
        ("shape: [[2, -1]]", "1:9", "has a negative size"),
        ("shape: [[true]]", "1:9", "expected an integer, got true"),
        ("shape: [[1.5]]", "1:9", "expected an integer, got 1.5"),
        ("dtype:\n- f32\n- flaot16", "3:3", "unknown dtype 'flaot16'; did you mean 'float16'?"),
        ("memory: paded", "1:9", "did you mean 'padded'?"),
        ("fill: unifrom", "1:7", "did you mean 'uniform'?"),
        ("fill: values", "1:7", "needs numbers"),
        ("fill: 0", "1:7", "a fill is a name or one mapping"),
        ("fill: {zeros: [0]}", "1:7", "takes no numbers"),
        ("fill: {uniform: 1}", "1:7", "expected a list of numbers, got 1"),
        ("fill: {uniform: [1]}", "1:7", "expected 2 numbers, got 1"),
        ("fill: {uniform: [1, 1]}", "1:7", "low < high"),
        ("fill: {uniform: [0, inf]}", "1:7", "finite"),
        ("fill: {integers: [2, 1]}", "1:7", "low <= high"),
        ("fill: {normal: [0, -1]}", "1:7", "deviation >= 0"),
        ("fill: {values: [a]}", "1:7", "expected a number, got 'a'"),
        ("valid: yes", "1:8", "valid is true or false, got 'yes'"),
        ("note: {a: b}", "1:7", "a note is text"),
        ("zip: {a: [1, 2], b: [1]}", "1:1", "zip needs equal lengths, but a has 2 and b has 1"),
        ("combine:\n- a: 1\n- a: 2", "3:3", "column 'a' is given twice"),
        ("zip:\n- a: 1\n- a: 2", "3:3", "column 'a' is given twice"),
        ("pairwise:\n- a: 1\n- a: 2", "3:3", "column 'a' is given twice"),
        ("a: 1\nlet: {a: 2}", "2:7", "column 'a' is given twice"),
        ("zip: []\nconcat: []", "2:1", "a dataset has one form"),
        ("zip: []\nshape: [[1]]", "2:1", "column 'shape' cannot stand beside 'zip'"),
        ("zip: []\nwher: a", "2:1", "unknown key 'wher' beside 'zip'; did you mean 'where'?"),
        ("a: 1\nWhere: a", "2:1", "did you mean 'where'?"),
        ("zip: {a: 1, where: a}", "1:13", "it goes beside the form"),
        ("range: [1, 2]", "1:1", "'range' is a reserved word"),
        ("{'dtype:f32': 1}", "1:2", "needs a space after the colon"),
        ("\xa0\xa0a: 1", "1:1", "invisible character"),
        ("concat: {a: 1}", "1:9", "concat takes a list of datasets, got"),
        ("zip: 3", "1:6", "or a mapping of columns, got 3"),
        ("table: {a: 1}", "1:8", "table takes a list of rows"),
        ("table: [[1]]", "1:9", "a row maps columns to values"),
        ("k: {range: 3}", "1:4", "a range is {range: [start, stop]}"),
        ("k: {range: [0, 1.5]}", "1:16", "range: expected an integer, got 1.5"),
        ("k: {range: [0, 1, 0]}", "1:19", "cannot be 0"),
        ("k: [1, {range: [3]}]", "1:8", "a range stands for a whole column"),
        ("sample: many", "1:9", "sample: expected an integer, got 'many'"),
        ("sample: -1", "1:9", "sample takes a number of rows"),
        ("let: a", "1:6", "let maps columns to expressions"),
        ("where: 3", "1:8", "where takes an expression"),
        ("size: 1\nwhere: sise > 0", "2:8", "'sise' in 'sise > 0'; did you mean 'size'?"),
        ("dtype: f16\nwhere: dtype == f32", "2:8", 'text needs quotes, as in "f32"'),
        ("let:\n  a: b\n  b: a", "2:6", "circular let: a -> b -> a"),
        ("n: [1, 0]\nlet: {q: 1 // n}", "2:10", "by zero (with n = 0)"),
        ("n: 1\nlet: {shape: n}", "2:14", "let 'shape': shape takes a list of integers, got 1"),
        ("table: [{a: 1}, {b: 1}]\nwhere: a", "2:8", "this row has no column 'a'"),
        ("combine:\n- {a: 1, where: b, sample: 1}\n- b: 1", "2:28", "only a later dataset gives"),
        ("pairwise: {a: [0], b: [1]}\nwhere: b and b // a", "2:8", "by zero"),
    ],
)
def test_mistakes(text, place, cause):
    message = refusal(rows, text)
    assert message.startswith(f"{place}: ")
    assert cause in message
