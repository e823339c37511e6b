import itertools

from valfw.model.binding import Binding
from valfw.model.ids import row_id
from valfw.names import CROSSED_FORMS, VARIED_FILLS
from valfw.operators.registry import find_operator
from valfw.planning.vary import variations

ADD = find_operator("add").signature


def varied(rows, kinds):
    extras = variations(rows, ADD, kinds, lambda row: ["a"])
    return [[row | extra for extra in [{}, *more]] for row, more in zip(rows, extras, strict=True)]


def settings_of(row):
    values = {f"{name}.memory": Binding(ADD, row).memory(name) for name in ADD.tensors}
    return values | {f"{name}.fill": Binding(ADD, row).fill(name) for name in ADD.inputs}


FACTORS = {
    "a.fill": VARIED_FILLS,
    "b.fill": VARIED_FILLS,
    "a.memory": CROSSED_FORMS,
    "b.memory": CROSSED_FORMS,
    "out.memory": [form for form in CROSSED_FORMS if form != "broadcast"],
}


def test_each_row_meets_each_value_and_each_pair_of_values_meets():
    groups = varied([{"shape": [n]} for n in range(40)], ["memory", "fill"])
    for rows in groups:
        seen = {item for row in rows for item in settings_of(row).items()}
        assert seen == {(column, v) for column, values in FACTORS.items() for v in values}
    everything = [settings_of(row) for rows in groups for row in rows]
    for first, second in itertools.combinations(FACTORS, 2):
        pairs = {(row[first], row[second]) for row in everything}
        assert pairs == set(itertools.product(FACTORS[first], FACTORS[second]))


def test_each_form_also_appears_alone():
    [rows] = varied([{"shape": [3]}], ["memory"])
    assert {"shape": [3], "out.memory": "stepped"} in rows


def test_a_tensors_own_column_is_not_varied():
    [rows] = varied([{"shape": [3], "b.fill": "ones", "a.memory": "padded"}], ["memory", "fill"])
    assert {(Binding(ADD, row).fill("b"), Binding(ADD, row).memory("a")) for row in rows} == {
        ("ones", "padded")
    }


def test_in_place_is_crossed_but_never_broadcast():
    [rows] = varied([{"shape": [3]}], ["memory", "inplace"])
    forms = {Binding(ADD, row).memory("a") for row in rows if row.get("inplace") == "a"}
    assert forms == set(FACTORS["out.memory"])


def test_ids_come_from_content():
    row = {"memory": "padded", "note": "x", "dtype": "f32", "axes": [0, -1], "shape": [7, 13, 27]}
    assert row_id(row) == "shape:7x13x27-dtype:f32-axes:0_-1-memory:padded"
    assert row_id({"shape": [], "fill": {"uniform": [-2, 3]}}) == "shape:scalar-fill:uniform_-2_3"
    odd = [row_id({"name": text}) for text in ("a b", "a]b", "é", "a\nb")]
    assert len(set(odd)) == 4
    assert all(name.replace(":", "").isalnum() and name.isascii() for name in odd)
