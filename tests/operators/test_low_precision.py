"""The low-precision operators: their references against torch and ONNX Runtime, and their verdicts.

test_onnx_nodes.py has DequantizeLinear and DynamicQuantizeLinear.
"""

import importlib
import os

import numpy as np
import pytest
from references import evaluate, results

import valfw
from valfw.kernels.numpy import low_precision
from valfw.tensors.dtypes import BY_NAME
from valfw.tensors.packing import packed


def library(name):
    return importlib.import_module(name) if os.environ.get("CI") else pytest.importorskip(name)


@pytest.fixture(scope="module")
def torch():
    return library("torch")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def drawn(rng, dtype, *shape, low=-6, high=6):
    return rng.uniform(low, high, shape).astype(BY_NAME[dtype])


def scales(rng, *shape, dtype="f32"):
    return drawn(rng, dtype, *shape, low=0.1, high=2)


def assert_close(ours, theirs):
    """Theirs are sums in float32."""
    theirs = np.asarray(theirs, np.float64)
    np.testing.assert_allclose(ours, theirs, 0, 2e-6 * np.abs(theirs).max(), strict=True)


def run_node(op, inputs, shape, domain="", **attributes):
    """ONNX Runtime's float32 result. An input that is None is absent."""
    onnx, runtime = library("onnx"), library("onnxruntime")
    names = ["" if array is None else f"input{i}" for i, array in enumerate(inputs)]
    constants = [
        onnx.numpy_helper.from_array(a, n) for a, n in zip(inputs, names, strict=True) if n
    ]
    node = onnx.helper.make_node(op, names, ["out"], domain=domain, **attributes)
    out = onnx.helper.make_tensor_value_info("out", onnx.TensorProto.FLOAT, shape)
    sets = [onnx.helper.make_opsetid("", 21), onnx.helper.make_opsetid("com.microsoft", 1)]
    graph = onnx.helper.make_graph([node], op, [], [out], constants)
    model = onnx.helper.make_model(graph, opset_imports=sets, ir_version=10)
    return runtime.InferenceSession(model.SerializeToString()).run(None, {})[0]


def in_blocks_of(size, x, scale, axis):
    """Dequantised by ONNX Runtime. Whole numbers in i8 stand for any dtype that holds them."""
    inputs = [x.astype(np.int8), scale.astype(np.float32)]
    return run_node("DequantizeLinear", inputs, x.shape, axis=axis, block_size=size)


@pytest.mark.parametrize("by_row", [False, True])
def test_scaled_matmul_is_torchs_scaled_mm(torch, rng, by_row):
    from valfw.tensors.torch_tensors import to_torch

    a, b, bias = drawn(rng, "f8e4m3", 16, 32), drawn(rng, "f8e5m2", 48, 32).T, scales(rng, 48)
    a_scale, b_scale = scales(rng, 16 if by_row else 1, 1), scales(rng, 1, 48 if by_row else 1)
    inputs = a, b, a_scale, b_scale, bias
    theirs = torch._scaled_mm(*map(to_torch, inputs), out_dtype=torch.float32)
    blocks = {"a_block": (int(by_row), 0), "b_block": (0, int(by_row))}
    assert_close(evaluate("scaled_matmul", *inputs, **blocks, to="f32"), theirs)


def test_scaled_matmul_by_blocks_sums_torchs_int_mm(torch, rng):
    a, b = (drawn(rng, "i8", *shape, low=-128, high=127) for shape in ((17, 200), (200, 136)))
    a_scale, b_scale = scales(rng, 17, 2), scales(rng, 2, 2)
    theirs = np.zeros((17, 136))
    for k, n in np.ndindex(2, 2):
        inner, columns = slice(128 * k, 128 * k + 128), slice(128 * n, 128 * n + 128)
        sums = torch._int_mm(torch.tensor(a[:, inner]), torch.tensor(b[inner, columns]))
        theirs[:, columns] += sums.numpy() * a_scale[:, k, None] * b_scale[k, n]
    blocks = {"a_block": (1, 128), "b_block": (128, 128)}
    assert_close(
        evaluate("scaled_matmul", a, b, a_scale, b_scale, None, **blocks, to="f32"), theirs
    )


@pytest.mark.parametrize("has_zero_point", [False, True])
def test_int4_matmul_is_onnx_runtimes_matmul_nbits(rng, has_zero_point):
    """Three groups, of which the last is short. Its packing is the one that kernels get."""
    x, scale, bias = drawn(rng, "f32", 2, 3, 40), scales(rng, 5, 3), scales(rng, 5)
    weight, zero_point = (rng.integers(16, size=(5, n), dtype=np.uint8) for n in (48, 3))
    zero_point = zero_point if has_zero_point else None
    zeros = packed(zero_point) if has_zero_point else None
    inputs = [x, packed(weight).reshape(5, 3, 8), scale, zeros, None, bias]
    sizes = {"K": 40, "N": 5, "bits": 4, "block_size": 16}
    theirs = run_node("MatMulNBits", inputs, (2, 3, 5), "com.microsoft", **sizes)
    ours = evaluate("int4_matmul", x, weight[:, :40], scale, zero_point, bias, group_size=16)
    assert_close(ours, theirs)


@pytest.mark.parametrize(("size", "scale_type"), [(32, "f8e8m0"), (16, "f8e4m3")])
def test_block_scaled_matmul_multiplies_what_onnx_runtime_dequantises(rng, size, scale_type):
    a, b = (rng.integers(-4, 5, (rows, 96)).astype(BY_NAME["f4e2m1"]) for rows in (3, 5))
    a_scale, b_scale = (scales(rng, rows, 96 // size, dtype=scale_type) for rows in (3, 5))
    factor = scales(rng, 1)
    theirs = in_blocks_of(size, a, a_scale, 1) @ in_blocks_of(size, b, b_scale, 1).T * factor
    attributes = {"block_size": size, "scale_type": scale_type, "to": "f32"}
    ours = evaluate("block_scaled_matmul", a, b, a_scale, b_scale, factor, **attributes)
    assert_close(ours, theirs)


@pytest.mark.parametrize(("axis", "block", "shape"), [(0, (4, 1), (3, 7)), (1, (1, 4), (9, 2))])
def test_dequantize_cuts_the_last_block_as_onnx_runtime_does(rng, axis, block, shape):
    x, scale = drawn(rng, "i8", 9, 7), scales(rng, *shape)
    assert_close(
        evaluate("dequantize", x, scale, None, block=block), in_blocks_of(4, x, scale, axis)
    )


@pytest.mark.parametrize(("to", "most"), [("i8", 127), ("f8e4m3", 448), ("f8e5m2", 57344)])
def test_dynamic_quantize_by_groups_is_the_recipe_of_serving_libraries(torch, rng, to, most):
    x = drawn(rng, "f32", 3, 64)
    groups = torch.tensor(x).double().view(3, 4, 16)
    scale = groups.abs().amax(-1, keepdim=True) / most
    steps = (groups / scale).view(3, 64)
    ours = results("dynamic_quantize", x, block=(1, 16), to=to)
    assert_close(ours["out"], steps.round() if to == "i8" else steps)
    assert_close(ours["scale"], scale[..., 0])
    assert not ours["zero_point"].any()


BY_ROW = {"M": 5, "K": 96, "N": 7, "a_block": [1, 0], "b_block": [0, 1], "to": "bf16"}
ROWS = {
    "scaled_matmul": BY_ROW | {"a_block": [1, 32], "b_block": [32, 4]},
    "int4_matmul": {"x.shape": [5, 96], "N": 7, "dtype": "bf16", "group_size": 32},
    "block_scaled_matmul": {"M": 5, "K": 96, "N": 7, "to": "bf16"}
    | {"block_size": 16, "scale_type": "f8e4m3"},
    "dequantize": {"shape": [5, 96], "dtype": "i4", "block": [1, 32], "to": "bf16"},
}
# The coarsest that such kernels need, so that no fault hides behind it.
COARSE = {"precision": "fast", "accumulator": 13}


def dropped(scale):
    return np.ones_like(scale)


def swapped_nibbles(pairs):
    return pairs << 4 | pairs >> 4


def of_the_next_group(scale):
    return np.roll(scale, -1, axis=1)


def misreading(operator, tensor, change):
    """The numpy kernel, with one input changed."""
    right = getattr(low_precision, operator)
    place = right.__code__.co_varnames.index(tensor)

    def kernel(*tensors, packed, **attributes):
        tensors = [change(array) if i == place else array for i, array in enumerate(tensors)]
        further = {} if operator == "scaled_matmul" else {"packed": packed}
        right(*tensors, **attributes, **further)

    return kernel


@pytest.mark.parametrize(
    ("operator", "tensor", "change"),
    [
        ("scaled_matmul", "a_scale", dropped),
        ("scaled_matmul", "b_scale", of_the_next_group),
        ("int4_matmul", "scale", dropped),
        ("int4_matmul", "scale", of_the_next_group),
        ("int4_matmul", "weight", swapped_nibbles),
        ("int4_matmul", "zero_point", swapped_nibbles),
        ("block_scaled_matmul", "global_scale", dropped),
        ("block_scaled_matmul", "a_scale", of_the_next_group),
        ("block_scaled_matmul", "b", swapped_nibbles),
        ("dequantize", "scale", of_the_next_group),
        ("dequantize", "x", swapped_nibbles),
    ],
)
def test_a_misread_input_fails(attempt, operator, tensor, change):
    right = attempt(operator, misreading(operator, tensor, np.copy), ROWS[operator], **COARSE)
    wrong = attempt(operator, misreading(operator, tensor, change), ROWS[operator], **COARSE)
    assert (right.status, right.weak) == ("passed", False)
    assert (wrong.check, wrong.severity) == ("values", "wrong")


def with_13_bits(a, b, a_scale, b_scale, bias, out, **_):
    """As Hopper's fp8 units: 32 products and the sum so far, cut to the bits of the largest."""
    products = a.astype(np.float64)[:, :, None] * b.astype(np.float64)
    total = np.zeros((len(a), 1, b.shape[1]))
    for start in range(0, a.shape[1], 32):
        terms = np.concatenate([total, products[:, start : start + 32]], axis=1)
        last_bit = 2.0 ** (np.frexp(np.abs(terms).max(axis=1, keepdims=True))[1] - 14)
        total = (np.trunc(terms / last_bit) * last_bit).sum(axis=1, keepdims=True)
    out[...] = total[:, 0] * a_scale * b_scale + bias


@pytest.mark.parametrize(("depth", "fill"), [(128, "uniform"), (4096, "positive")])
def test_a_short_accumulator_passes_once_it_is_declared(attempt, depth, fill):
    row = BY_ROW | {"K": depth, "to": "f32", "fill": fill}
    assert attempt("scaled_matmul", with_13_bits, row).severity == "imprecise"
    assert attempt("scaled_matmul", with_13_bits, row, accumulator=13).status == "passed"


def quantising(steps_of, rounded=np.rint, most=127, guarded=True):
    def kernel(x, out, scale, zero_point, **_):
        largest = np.abs(x).max(axis=1, keepdims=True)
        scale[...], zero_point[...] = largest / np.float32(most), 0
        with np.errstate(all="ignore"):
            steps = steps_of(x, largest, most)
            out[...] = rounded(np.where(largest > 0, steps, 0) if guarded else steps)

    return kernel


def dividing(x, largest, most):
    return x / (largest / most)


def multiplying(x, largest, most):
    return x * (most / largest)


def half_away(steps):
    return np.trunc(steps + np.copysign(0.5, steps))


TOKENS = {"shape": [32, 67], "block": [1, 0], "to": "i8"}


@pytest.mark.parametrize("steps_of", [dividing, multiplying])
@pytest.mark.parametrize("rounded", [np.rint, half_away])
def test_a_tie_may_go_either_way(attempt, steps_of, rounded):
    record = attempt("dynamic_quantize", quantising(steps_of, rounded), TOKENS | {"fill": "ties"})
    assert (record.status, record.weak) == ("passed", False)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_truncation_fails_even_if_the_kernel_is_fast(attempt, dtype):
    def checked(rounded):
        kernel = quantising(lambda x, *rest: dividing(np.float32(x), *rest), rounded)
        return attempt("dynamic_quantize", kernel, TOKENS | {"dtype": dtype}, precision="fast")

    assert (checked(np.rint).status, checked(np.trunc).check) == ("passed", "values")


def test_a_row_of_zeros_must_not_become_nan(attempt):
    def checked(guarded):
        kernel = quantising(dividing, np.positive, 448, guarded)
        return attempt("dynamic_quantize", kernel, TOKENS | {"to": "f8e4m3", "fill": "sparse"})

    assert (checked(True).status, checked(False).check) == ("passed", "values")


@pytest.mark.parametrize("returns", [False, True])
def test_fp8_results_come_back_from_torch(torch, attempt, returns):
    def function(x, *, to, **_):
        scale = x.abs().amax(1, keepdim=True) / 448
        out = (x / scale).to(getattr(torch, to.name))
        return out, scale, torch.zeros_like(scale, dtype=out.dtype)

    def kernel(x, *outputs, **attributes):
        for output, result in zip(outputs, function(x, **attributes), strict=True):
            output.copy_(result)

    row = TOKENS | {"to": "f8e4m3"} | ({} if returns else {"memory": "padded"})
    options = {"backend": valfw.TorchBackend("mine", device="cpu"), "returns": returns}
    record = attempt("dynamic_quantize", function if returns else kernel, row, **options)
    assert record.status == "passed", record.message


@pytest.mark.parametrize("memory", ["contiguous", "transposed", "offset"])
def test_packed_floats_and_their_scales_reach_torch(torch, attempt, memory):
    sizes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])

    def kernel(a, b, a_scale, b_scale, global_scale, out, *, block_size, **_):
        dtypes = a.dtype, b.dtype, a_scale.dtype
        assert dtypes == (torch.uint8, torch.float8_e4m3fn, torch.float8_e8m0fnu)
        codes = torch.stack([a & 0xF, a >> 4], -1).flatten(1).long()
        a = torch.cat([sizes, -sizes])[codes] * a_scale.float().repeat_interleave(block_size, 1)
        b = b.float() * b_scale.float().repeat_interleave(block_size, 1)
        out.copy_(a @ b.T * global_scale)

    row = ROWS["block_scaled_matmul"] | {"scale_type": "f8e8m0", "b.dtype": "f8e4m3"}
    backend = valfw.TorchBackend("mine", device="cpu")
    record = attempt("block_scaled_matmul", kernel, row | {"memory": memory}, backend=backend)
    assert record.status == "passed", record.message


@pytest.mark.parametrize("dtype", ["f8e8m0", "f8e4m3", "f32"])
@pytest.mark.parametrize("fill", ["sparse", "negative"])
def test_a_value_below_an_open_range_does_not_become_huge(attempt, dtype, fill):
    valfw.operator("scaling", values={"x": valfw.numbers((0.001, np.inf), span=0.1)})(lambda x: x)

    def kernel(x):
        assert 0.001 <= float(x.min()) <= float(x.max()) <= 2**14
        return x

    row = {"shape": [9, 9], "dtype": dtype, "fill": fill}
    assert attempt("scaling", kernel, row, returns=True, finite_only=True).status == "passed"
