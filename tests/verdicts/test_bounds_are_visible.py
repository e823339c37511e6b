"""Bounds are neither lost nor widened unseen."""

import ml_dtypes
import numpy as np
import pytest

import valfw

TABLE = np.linspace(-1, 1, 16, dtype=np.float32).astype(float)
INDICES = {
    "a.shape": [8, 64],
    "a.dtype": "u8",
    "a.fill": {"integers": [0, 15]},
    "b.shape": [64, 8],
}


def product(lost=0, operands=np.float32):
    def kernel(a, b):
        kept = a.shape[-1] - lost
        left, right = (x.astype(operands).astype("f4") for x in (a[:, :kept], b[:kept]))
        return (left @ right).astype(a.dtype)

    return kernel


@pytest.mark.parametrize(
    ("dtype", "declared"), [("bf16", "bf16"), ("f16", "f16"), ("f16", "tf32"), ("bf16", "tf32")]
)
@pytest.mark.parametrize(("lost", "check"), [(0, None), (8, "values")])
def test_matmul_inputs_add_nothing_for_exact_operands(attempt, dtype, declared, lost, check):
    row = {"M": 8, "K": 2048, "N": 8, "dtype": dtype}
    assert (
        attempt("matmul", product(lost), row, returns=True, matmul_inputs=declared).check == check
    )


def test_matmul_inputs_add_nothing_for_values_that_happen_to_be_exact(attempt):
    row = {"M": 8, "K": 2048, "N": 8, "fill": "integers"}
    record = attempt("matmul", product(lost=1), row, returns=True, matmul_inputs="bf16")
    assert record.check == "values"


@pytest.mark.parametrize(("declared", "check"), [("bf16", None), (None, "values")])
def test_matmul_inputs_still_allow_for_operands_that_are_rounded(attempt, declared, check):
    kernel, row = product(operands=ml_dtypes.bfloat16), {"M": 8, "K": 256, "N": 8}
    assert attempt("matmul", kernel, row, returns=True, matmul_inputs=declared).check == check


@pytest.mark.parametrize(("factor", "check"), [(1, None), (1.1, "values")])
def test_attention_in_bf16_is_held_to_a_few_percent(attempt, factor, check):
    def weights(q, k):
        scores = q @ k.T / 8
        powers = np.exp(scores - scores.max(-1, keepdims=True))
        return powers / powers.sum(-1, keepdims=True)

    def kernel(q, k, v):
        rounded = weights(q.astype("f4"), k.astype("f4")).astype(q.dtype)
        return (factor * rounded.astype("f4") @ v.astype("f4")).astype(q.dtype)

    valfw.operator("attention")(lambda q, k, v: weights(q, k) @ v)
    row = {"shape": [32, 64], "dtype": "bf16"}
    assert attempt("attention", kernel, row, returns=True, matmul_inputs="bf16").check == check


LOOKUPS = {
    "index": lambda a: TABLE[a],
    "take": lambda a: TABLE.take(a),
    "asarray": lambda a: TABLE[np.asarray(a)],
    "tolist": lambda a: np.array([[TABLE[i] for i in row] for row in a.tolist()]),
    "int": lambda a: np.array([[TABLE[int(i)] for i in row] for row in a]),
}


@pytest.mark.parametrize("name", LOOKUPS)
def test_a_lookup_that_loses_tracking_is_estimated_and_named(attempt, name):
    lookup = LOOKUPS[name]
    valfw.operator("dequantised")(lambda a, b: (lookup(a) @ lookup(a).T) @ b[:8])

    def kernel(a, b, factor=1):
        values = TABLE[a].astype("f4")
        return (values @ values.T) @ b[:8] * factor

    right = attempt("dequantised", kernel, INDICES, returns=True)
    assert (right.status, right.bound) == ("passed", "estimated")
    assert right.untracked.startswith(f"{__file__}:{lookup.__code__.co_firstlineno}: ")
    wrong = attempt("dequantised", lambda a, b: kernel(a, b, 1.001), INDICES, returns=True)
    assert (wrong.check, right.untracked in wrong.message) == ("values", True)


def test_a_plain_constant_loses_nothing(attempt):
    valfw.operator("weighted")(lambda x: x * TABLE)
    record = attempt("weighted", lambda x: x * TABLE.astype("f4"), {"shape": [3, 16]}, returns=True)
    assert (record.status, record.bound, record.untracked) == ("passed", "derived", "")


def test_the_reports_say_estimated_and_name_the_line(project, run):
    project.kernels("""
        TABLE = np.linspace(0.1, 2.3, 256)

        @valfw.operator("decode")
        def decode(codes):
            values = TABLE[codes]
            return values.sum(-1)

        backend.function("decode")(lambda codes: TABLE.astype("f4")[codes].sum(-1))
    """)
    project.write(
        "s.yaml", "{operator: decode, tests: {T: {dataset: {shape: [[4, 300]], dtype: u8}}}}"
    )
    words = f"decode: its error bound is estimated, not derived: {project.path}/kernels.py:10:"
    for done in (run("valfw run s.yaml --backend kernels.py"), run("valfw report report.json")):
        assert (done.code, done.cases[0]["bound"], words in done.text) == (0, "estimated", True)


def test_a_kernel_that_widens_its_bound_is_named(project, run):
    project.kernels('backend.function("exp", tolerance={"f32": {"rel": 0.01}})(np.exp)')
    project.suite()
    done = run("valfw run s.yaml --backend kernels.py")
    assert "exp on mine adds to its error bound: rel=0.01" in done.text


@pytest.mark.parametrize(
    ("factor", "checks"), [(1, [None, None]), (0.5, ["values"] * 2), (0, ["values"] * 2)]
)
def test_the_bound_of_a_long_sum_does_not_swallow_it(attempt, factor, checks):
    def total(x, *, axes, keepdims):
        return x.sum(axes, keepdims=keepdims) * factor

    def mean_square(a, b):
        return np.mean((a - b) ** 2)

    valfw.operator("mse")(mean_square)
    records = [
        attempt("reduce_sum", total, {"shape": [2**17], "axes": [0]}, returns=True),
        attempt("mse", lambda a, b: mean_square(a, b) * factor, {"shape": [2**19]}, returns=True),
    ]
    assert [record.check for record in records] == checks
