"""Random datasets, against a slow model built on itertools."""

import itertools
import json
from contextlib import suppress

import jsonschema
from dataset_files import dataset, quick
from hypothesis import given
from hypothesis import strategies as st

from valfw.datasets.grammar import DATASET_SCHEMA, RESERVED
from valfw.errors import SpecError

SCHEMA = jsonschema.Draft202012Validator(
    {"$ref": "#/$defs/dataset", "$defs": {"dataset": DATASET_SCHEMA}}
)


@st.composite
def datasets(draw, prefix="c", visible=(), depth=2):
    """A dataset, the columns that all its rows have, and its rows as a function of an outer row.

    Its expressions may read the `visible` columns of enclosing datasets.
    """
    form = draw(st.sampled_from(["column", "range", *["combine", "concat", "zip"] * depth]))
    if form == "column":
        values = draw(st.lists(st.integers(0, 5), max_size=3))
        node, own, model = {prefix: values}, [prefix], lambda outer: [{prefix: v} for v in values]
    elif form == "range":
        bounds = [draw(st.integers(0, 2)), draw(st.integers(0, 6)), draw(st.sampled_from([1, 2]))]
        node, own = {prefix: {"range": bounds}}, [prefix]

        def model(outer):
            return [{prefix: v} for v in range(*bounds)]

    elif form == "combine":
        first, own, heads = draw(datasets(f"{prefix}a", visible, depth - 1))
        second, more, tails = draw(datasets(f"{prefix}b", (*visible, *own), depth - 1))
        node, own = {form: [first, second]}, own + more

        def model(outer):
            return [head | tail for head in heads(outer) for tail in tails(outer | head)]

    elif form == "concat":
        parts = draw(st.lists(datasets(prefix + "c", visible, depth - 1), min_size=1, max_size=2))
        node = {form: [part for part, _, _ in parts]}
        own = [name for name in parts[0][1] if name in parts[-1][1]]

        def model(outer):
            return list(itertools.chain.from_iterable(rows(outer) for _, _, rows in parts))

    else:
        first, own, side = draw(datasets(f"{prefix}a", (), depth - 1))
        node = {form: [first, {prefix: {"range": [len(side({}))]}}]}
        own = [*own, prefix]

        def model(outer):
            return [row | {prefix: index} for index, row in enumerate(side({}))]

    names = [*visible, *own]
    if not names or draw(st.booleans()):
        return node, own, model
    a, b, total = draw(st.sampled_from(names)), draw(st.sampled_from(names)), f"{prefix}_sum"
    node |= {"let": {total: f"{a} + {b}"}, "where": f"{total} % 3 != 1"}

    def filtered(outer):
        rows = [row | {total: (outer | row)[a] + (outer | row)[b]} for row in model(outer)]
        return [row for row in rows if row[total] % 3 != 1]

    return node, [*own, total], filtered


@quick
@given(datasets())
def test_iterating_counting_and_indexing_match_the_model(drawn):
    node, _, model = drawn
    expected, parsed = model({}), dataset(json.dumps(node))
    assert list(iter(parsed.rows())) == expected
    found = parsed.rows()
    assert [found[index] for index in range(len(found))] == expected
    assert list(found) == expected
    assert bool(found) == bool(expected)
    SCHEMA.validate(node)


@quick
@given(datasets(), st.integers(0, 6), st.integers())
def test_a_sample_is_a_subsequence(drawn, size, seed):
    node, _, model = drawn
    found = list(dataset(json.dumps(node | {"sample": size})).rows(seed))
    assert len(found) == min(size, len(model({})))
    remaining = iter(model({}))
    assert all(row in remaining for row in found)


_keys = st.sampled_from([*RESERVED, "a", "b", "shape", "axes", "dtype", "fill", "uniform", "note"])
_nonsense = st.recursive(
    st.sampled_from([0, 2, -1, 0.5, True, None, "", "a", "a < b", "a.b", "f32", "[a]", "1 // a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_keys, inner, max_size=3),
    max_leaves=10,
)


@quick
@given(st.dictionaries(_keys, _nonsense, max_size=3))
def test_nonsense_is_refused_or_fits_the_schema(node):
    with suppress(SpecError):
        found = dataset(json.dumps(node)).rows()
        assert len(list(iter(found))) == len(found)
        SCHEMA.validate(node)


def test_the_schema_finds_mistakes():
    mistakes = [[], "name", {"zip": [], "a": 1}, {"table": {}}, {"k": {"range": 3}}, {"let": "a"}]
    assert not any(map(SCHEMA.is_valid, mistakes))
