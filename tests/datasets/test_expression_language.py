import json
import pickle
from contextlib import suppress

import pytest
from dataset_files import quick, refusal
from hypothesis import given
from hypothesis import strategies as st

from valfw.errors import Location, SpecError
from valfw.syntax.evaluator import FUNCTIONS
from valfw.syntax.expressions import Expression

ROW = {"m": 6, "n": 0, "max": 2, "a.shape": [2, 3, 4], "dtype": "f32", "fill": {"uniform": [0, 1]}}


def evaluate(text):
    return Expression(text, Location("data.yaml", 3, 5))(ROW)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("m * 2 + m // 4 - 2 ** 3 + (1 << 4) % 5", 6),
        ("n != 0 and m % n == 0", False),
        ("1 < m <= 6", True),
        ("(m, 1)", [6, 1]),
        ("a.shape[:-1] + [1] * 2", [2, 3, 1, 1]),
        ("[*a.shape[::2], m]", [2, 4, 6]),
        ("prod(a.shape) if dtype in ('f16', 'f32') else 0", 24),
        ("max(max, len(a.shape))", 3),
        ("[d * i for i, d in zip(range(3), a.shape) if i]", [3, 8]),
        ("all(m % d == 0 for d in a.shape)", False),
        ("[m for m in range(2)] + [m]", [0, 1, 6]),
        ("{'uniform': [-m, fill['uniform'][1]]}", {"uniform": [-6, 1]}),
        ("f'{m} by {n}'", "6 by 0"),
        ("[true, False, null, m < inf]", [True, False, None, True]),
        ("m > 1\n  and n < 1\n", True),
        ("dtype == 'Float32' and dtype not in ['F16']", True),
    ],
)
def test_values(text, value):
    assert repr(evaluate(text)) == repr(value)


def test_names_are_the_columns_read():
    expression = Expression("[min(d, k) for d in a.shape] if true else max", None)
    assert expression.names == {"k", "a.shape", "max"}


def test_pickles():
    assert pickle.loads(pickle.dumps(Expression("m + 1", None)))(ROW) == 7


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("m +", "invalid expression 'm +'"),
        ("m = 1", "invalid expression"),
        ("import os", "invalid expression"),
        (" ", "it is empty"),
        ("prd(a.shape)", "unknown function 'prd'; did you mean 'prod'?"),
        ("open('data.yaml')", "unknown function 'open'"),
        ("__import__('os')", "unknown function '__import__'"),
        ("dtype.upper()", "unknown function 'dtype.upper'"),
        ("m.__class__", "attributes are not allowed"),
        ("(1).real", "attributes are not allowed"),
        ("m.real", "this row has no column 'm.real'"),
        ("lambda: 1", "is not allowed"),
        ("(k := 1)", "is not allowed"),
        ("{1, 2}", "is not allowed"),
        ("b'x'", "is not allowed"),
        ("m @ m", "is not allowed"),
        ("{1: 2}", "must be text"),
        ("max([1], key=len)", "no keyword arguments"),
        ("[1 for a.shape[0] in [1]]", "plain names only"),
        ("f'{m:999999999}'", "plain {fields} only"),
        ("'%999999999d' % 1", "takes numbers"),
        ("dtype == 'f33'", "unknown dtype 'f33'"),
        ("m // n", "cannot evaluate 'm // n'"),
        ("a.shape[3]", "out of range"),
        ("fill['x']", "no key 'x'"),
        ("(-1) ** 0.5", "cannot evaluate"),
        ("9 ** 9 ** 9", "1,023 bits"),
        ("1 << 10 ** 9", "1,023 bits"),
        ("prod([9] * 10000)", "1,023 bits"),
        ("round(1, -10 ** 9)", "1,023 bits"),
        ("[0] * 10 ** 10", "200,000 steps"),
        ("10 ** 10 * 'a'", "200,000 steps"),
        ("range(10 ** 30)", "200,000 steps"),
        ("[[[0] * 999] * 999] * 999", "200,000 steps"),
        ("[0 for i in range(999) for j in range(999) if 0]", "200,000 steps"),
        pytest.param("-" * 9000 + "1", "nested too deeply", id="deep"),
        pytest.param("1" + " " * 10_000, "10,000 characters", id="long"),
    ],
)
def test_refusals(text, cause):
    message = refusal(evaluate, text)
    assert message.startswith("3:5: ")
    assert cause in message


def _grammar(atoms, shapes):
    def compose(inner):
        return st.builds(str.format, st.sampled_from(shapes), inner, inner, inner)

    return st.recursive(st.sampled_from(atoms), compose, max_leaves=12)


_OPERATORS = ["+", "-", "*", "//", "%", "<", "==", "and", "or", "&", "|"]
_ARITHMETIC = [f"({{}} {op} {{}})" for op in _OPERATORS]
_ARITHMETIC += ["({} if {} else {})", "min({}, {})", "abs({})", "(not {})", "({} < {} <= {})"]


@quick
@given(_grammar(["m", "n", "1", "-7"], _ARITHMETIC))
def test_agrees_with_python(text):
    try:
        expected = eval(text, {}, ROW)
    except ZeroDivisionError:
        assert "by zero" in refusal(evaluate, text)
    else:
        assert evaluate(text) == expected


_ANYTHING = [
    *_ARITHMETIC,
    *("({} ** {})", "({} << {})", "({} / {})", "({} in {})", "{}[{}]", "{}[{}:{}]", "[{}, *{}]"),
    *("[{} for m in {} if {}]", "{{'k': {}}}", "{}.x", "{} {}", "-{}", 'f"{{{}}}"'),
    *(f"{name}({arguments})" for name in FUNCTIONS for arguments in ("{}", "{}, {}")),
]


@quick
@given(_grammar([*ROW, "99999", "0.5", "nan", "inf", "'x'", "[]", "null"], _ANYTHING) | st.text())
def test_anything_gives_plain_data_or_is_refused(text):
    with suppress(SpecError):
        value = evaluate(text)
        assert repr(json.loads(json.dumps(value))) == repr(value)
