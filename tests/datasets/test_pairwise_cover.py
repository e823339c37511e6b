import hashlib
import json
from itertools import combinations, product

import pytest
from dataset_files import quick, rows
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.datasets import PICT_ROWS, covers_every_pair
from valfw.datasets.pairwise import cover


def pairs(found):
    return {pair for row in found for pair in combinations(sorted(row.items()), 2)}


@pytest.mark.parametrize("model", PICT_ROWS)
def test_no_more_rows_than_pict(model):
    sizes, most = PICT_ROWS[model]
    assert covers_every_pair(sizes, cover(sizes))
    assert len(cover(sizes)) <= most


@pytest.mark.parametrize("sizes", [(7, 100, 13), (2, 100, 13, 7), (1, 5, 1, 4, 4), (4,) * 5])
def test_small_models_take_the_least_possible(sizes):
    *_, second, first = sorted(sizes)
    assert covers_every_pair(sizes, cover(sizes))
    assert len(cover(sizes)) == first * second


def test_the_rows_are_the_same_everywhere():
    text = repr([cover((5, 4, 4, 3, 3, 2, 2)), cover((7,) * 4)])
    assert hashlib.sha256(text.encode()).hexdigest()[:12] == "8b2a911278cc"


_CLAUSES = ["{} != {}", "{} <= {}", "{} + {} < {} + 3", "({} != 1 or {} == {})", "{} > 0"]


@quick
@given(st.lists(st.integers(1, 4), min_size=1, max_size=6), st.data())
def test_every_allowed_pair_is_covered_by_allowed_rows(sizes, data):
    columns = {f"c{index}": list(range(size)) for index, size in enumerate(sizes)}
    name = st.sampled_from(list(columns))
    clause = st.builds(str.format, st.sampled_from(_CLAUSES), name, name, name)
    where = " and ".join(data.draw(st.lists(clause, max_size=4)))
    found = rows(json.dumps({"pairwise": columns} | ({"where": where} if where else {})))
    every = (dict(zip(columns, row, strict=True)) for row in product(*columns.values()))
    condition = compile(where or "True", "where", "eval")
    allowed = [row for row in every if eval(condition, {}, row)]
    assert all(row in allowed for row in found)
    assert pairs(found) == pairs(allowed)
    assert found == allowed or len(sizes) > 2


@pytest.mark.parametrize("bound", ["< 16", "> 32"])
def test_a_bound_on_many_columns_is_not_enumerated(bound):
    columns = {f"c{index}": list(range(4)) for index in range(16)}
    where = f"{' + '.join(columns)} {bound}"
    found = rows(json.dumps({"pairwise": columns, "where": where}))
    assert all(eval(where, {}, row) for row in found)
    assert len(pairs(found)) == 120 * 16


def test_whole_datasets_are_factors():
    found = rows("pairwise: [{zip: {m: [1, 2], n: [3, 4]}}, {a: [5, 6]}, {b: [7, 8]}]")
    assert len(found) == 4
    assert {(row["m"], row["n"]) for row in found} == {(1, 3), (2, 4)}


@pytest.mark.parametrize(
    "text",
    [
        "{FORM: {n: [0, 2, 3], m: [4, 6], k: [1, 2]}, where: n != 0 and m % n == 0}",
        "{FORM: {n: [0, 2, 3], m: [4, 6], k: [1, 2]}, let: {r: m % n}, where: n and not r}",
        "FORM: [{m: [4, 6]}, {n: [2, 3], where: m % n == 0}, {k: [1, 2]}]",
    ],
)
def test_guards_lets_and_filters_of_parts_constrain(text):
    assert pairs(rows(text.replace("FORM", "pairwise"))) == pairs(
        rows(text.replace("FORM", "combine"))
    )


def test_a_constrained_product_of_10_to_the_20_is_not_enumerated():
    columns = {f"c{index}": list(range(10)) for index in range(20)}
    # The last two clauses forbid (c17, c19) = (0, 0), though neither reads both.
    clauses = [f"c{index} != c{index + 1}" for index in range(16)]
    clauses += ["(c17 != 0 or c18 == 0)", "(c19 != 0 or c18 == 1)"]
    found = rows(json.dumps({"pairwise": columns, "where": " and ".join(clauses)}))
    assert all(eval(clause, {}, row) for row in found for clause in clauses)
    assert len(pairs(found)) == 190 * 100 - 16 * 10 - 9 - 9 - 1
    assert len(found) < 230
