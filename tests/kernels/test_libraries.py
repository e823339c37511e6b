"""The adapters for torch and ONNX Runtime, and the library faults that they list as known.

A fault is shown here without valfw's checks. When a library mends one, its test fails: then note
the version in docs/findings.md.
"""

import importlib
import os
import random
from functools import partial
from math import exp, inf, isnan, nan, pi, sqrt
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

import valfw
from valfw.engine.executor import InProcess
from valfw.engine.recorder import Recorder
from valfw.generation.rows import Rows
from valfw.generation.space import Space
from valfw.generation.start import start_rows
from valfw.model.binding import Binding
from valfw.model.case import Case
from valfw.operators.registry import all_operators
from valfw.planning.matching import takes
from valfw.settings import Settings
from valfw.suites.known import read_known

BACKENDS = Path(valfw.__file__).parent / "kernels"
IN_NEITHER = {
    "block_scaled_matmul",
    "cache_write",
    "crop_resize",
    "gated_activation",
    "paged_attention",
    "varlen_attention",
}
MISSING = {
    "torch": {*IN_NEITHER, "add_rms_norm"},
    "onnxruntime": {
        *IN_NEITHER,
        "channel_shuffle",
        "grouped_matmul",
        "l2_normalize",
        "rsqrt",
        "scaled_matmul",
    },
}


def need(name):
    return importlib.import_module(name) if os.environ.get("CI") else pytest.importorskip(name)


def sample(signature, kernel, infer):
    """The ordinary row of a generated suite, and one with a seeded setting and dtype.

    To generate the whole suites and then sample them would take ten times as long.
    """
    rng = random.Random(signature.name)
    space = Space(signature, kernel.where)
    rows = Rows(space, start_rows(space, {}))
    dtypes = kernel.dtypes.get(signature.lead) or signature.specs[signature.lead].dtypes
    settings = rng.sample(rows.settings, min(1, len(rows.settings)))
    varied = (rows.with_settings(settings) or rows.plain) | {"dtype": rng.choice(dtypes)}
    valid = (row for row in (rows.plain, varied) if space.broken(row) == [])
    return [row for row in valid if takes(kernel, Binding(signature, row), infer)]


@pytest.mark.parametrize(
    ("backend", "packages"), [("torch", ["torch"]), ("onnxruntime", ["onnx", "onnxruntime"])]
)
def test_an_adapter_passes_but_for_its_known_failures(tmp_path, monkeypatch, backend, packages):
    monkeypatch.setenv("VALFW_TORCH_DEVICE", "cpu")
    for package in packages:
        need(package)
    executor = InProcess(Settings(tmp_path, tmp_path, backends=(backend,)))
    catalog = executor.catalog()
    recorder = Recorder(executor, catalog)
    known = read_known(BACKENDS / backend / "known.yaml", catalog, backend)
    kernels = catalog.backends[backend].kernels
    builtin = {name for name, signature in catalog.operators.items() if signature.builtin}
    assert {name for name in builtin - kernels.keys() if "." not in name} == MISSING[backend]

    unexpected = []
    for name, kernel in kernels.items():
        signature = catalog.operators[name]
        rows = sample(signature, kernel, partial(executor.infer, name))
        assert rows, name
        for row in rows:
            case = Case("id", name, backend, "run", row, "auto")
            record = recorder.record(case, executor.run(case))
            names = Binding(signature, row).names
            entries = [e for e in known if e.covers(name, backend) and e.matches(names)]
            is_known = any(entry.expects(record.check) for entry in entries)
            if record.status not in ("passed", "skipped") and not is_known:
                unexpected.append((name, row, record.message))
    assert not unexpected, "\n".join(map(str, unexpected))


def test_a_known_failure_of_an_adapter_fails_no_run(project):
    need("onnx")
    need("onnxruntime")
    project.write("suite.yaml", "{operator: sigmoid, tests: {Some: {dataset: {shape: [[99]]}}}}")
    done = project.report("valfw run suite.yaml --backend onnxruntime --no-shrink")
    assert done.returncode == 0, done.text
    assert [case["status"] for case in done.cases] == ["xfailed"]


@pytest.mark.parametrize("backend", ["torch", "onnxruntime"])
def test_a_missing_package_is_named_with_its_command(project, backend):
    project.write("hide/sitecustomize.py", f"import sys; sys.modules[{backend!r}] = None")
    project.env["PYTHONPATH"] = str(project.path / "hide")
    done = project.valfw("run", "exp", "--backend", backend)
    assert done.returncode == 4
    assert "pip install" in done.text
    assert "Traceback" not in done.text


def test_the_cuda_list_is_valid_and_each_entry_is_narrow():
    catalog = SimpleNamespace(operators=all_operators())
    entries = read_known(BACKENDS / "torch" / "known_cuda.yaml", catalog, "torch")
    assert entries
    assert all(entry.operators and entry.checks and entry.where for entry in entries)


class TestTorch:
    @pytest.fixture
    def torch(self):
        return need("torch")

    @pytest.fixture
    def nn(self, torch):
        return torch.nn.functional

    def test_gelu_leaves_a_strided_output_unwritten(self, torch, nn):
        out = torch.zeros(4)[::2]
        nn.gelu(torch.ones(2), out=out)
        assert out.tolist() == [0, 0]

    def test_gelu_of_infinity_is_nan_with_avx512_alone(self, torch, nn):
        avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
        assert nn.gelu(torch.tensor([inf, inf])).isnan().all() == avx512

    def test_gelu_loses_the_sign_of_zero(self, torch, nn):
        assert not nn.gelu(torch.tensor([-0.0, -0.0])).signbit().any()

    def test_softmax_rounds_twice_along_an_outer_axis(self, torch):
        x = torch.tensor([[0, 0], [2, 2]]).half()
        assert x.T.contiguous().softmax(1)[0, 0] == np.float16(1 / (1 + exp(2)))
        assert x.softmax(0)[0, 0] == np.float16(0.11926)

    def test_normalize_overflows_its_norm(self, torch, nn):
        assert nn.normalize(torch.tensor([60000, 60000]).half(), dim=0).tolist() == [0, 0]

    def test_cast_rounds_twice(self, torch):
        assert torch.tensor([65519.999], dtype=torch.float64).half() == inf

    @pytest.mark.filterwarnings("ignore:torch.quantize_per_tensor")
    def test_quantize_moves_a_tie(self, torch):
        assert torch.quantize_per_tensor(torch.tensor([45.5]), 7, 0, torch.qint8).int_repr() == 7

    def test_matmul_fails_on_an_output_whose_batch_does_not_fold(self, torch):
        with pytest.raises(RuntimeError, match="must match"):
            torch.matmul(torch.ones(2, 2, 2), torch.ones(2, 2), out=torch.empty(2, 3, 2)[:, :2])

    def test_attention_gives_zeros_for_a_nan_in_a_query(self, torch, nn):
        q, k, v = torch.ones(3, 1, 1, 2, 8)
        q[0, 0, 1, 0] = nan
        assert nn.scaled_dot_product_attention(q, k, v)[0, 0, :, 0].tolist() == [1, 0]

    def test_unfused_attention_lets_a_nan_through_its_mask(self, torch, nn):
        from torch.nn.attention import SDPBackend, sdpa_kernel

        q, k, v = torch.ones(3, 1, 1, 2, 8)
        k[0, 0, 1, 0] = nan
        with sdpa_kernel(SDPBackend.MATH):
            assert nn.scaled_dot_product_attention(q, k, v, is_causal=True)[0, 0, 0].isnan().all()

    def test_conv2d_without_input_channels_has_the_wrong_shape(self, torch, nn):
        empty = torch.ones(1, 0, 1, 1)
        assert nn.conv2d(empty, empty, torch.ones(1)).shape == (1, 0, 1, 1)

    def test_no_channels_are_refused(self, torch, nn):
        with pytest.raises(RuntimeError, match="at least 1"):
            nn.conv2d(torch.ones(1, 1, 1, 1), torch.ones(0, 1, 1, 1))
        with pytest.raises(RuntimeError, match="Expected 3D or 4D"):
            nn.max_pool2d(torch.ones(1, 0, 1, 1), 1)

    def test_max_pool2d_refuses_128_pixels_of_8_bits_in_channels_last(self, torch, nn):
        x = torch.zeros(1, 2, 8, 16, dtype=torch.int8)
        assert nn.max_pool2d(x, 2).shape == (1, 2, 4, 8)
        with pytest.raises(RuntimeError, match="numeric_limits"):
            nn.max_pool2d(x.contiguous(memory_format=torch.channels_last), 2)

    def test_erf_in_16_bits_loses_small_results(self, torch):
        assert torch.tensor([1e-20]).bfloat16().erf() == 0

    def test_log_softmax_rounds_its_sum_along_the_last_axis(self, torch, nn):
        x = torch.tensor([[0, -8], [0, -8]]).bfloat16()
        assert x.T.contiguous().log_softmax(0)[0, 0].item() == pytest.approx(-exp(-8), 0.01)
        assert x.log_softmax(1)[0, 0] == 0
        assert nn.cross_entropy(x, torch.tensor([0, 0])) == 0

    def test_batch_norm_rounds_its_statistics(self, torch, nn):
        x = torch.tensor([[2048], [2050]]).half()
        assert nn.batch_norm(x, None, None, training=True).tolist() == [[0], [2]]
        strided = torch.full((1, 1, 1, 4), 1700).half()[..., ::2]
        statistics = torch.tensor([[0], [3]]).half()
        assert nn.batch_norm(strided.contiguous(), *statistics).max() == 981.5
        assert nn.batch_norm(strided, *statistics).max() == 981

    def test_the_backward_pass_of_batch_norm_misreads_strides(self, torch, nn):
        def passed_on(grad, x, variance):
            out = nn.batch_norm(x.requires_grad_(), torch.zeros(2), variance, eps=1e-30)
            return torch.autograd.grad(out, x, grad)[0]

        grad = torch.tensor([1.0, 3, 2, 4]).as_strided((1, 2, 2, 1), (1, 1, 2, 4))
        assert grad.flatten().tolist() == [1, 2, 3, 4]
        found = passed_on(grad, torch.zeros(1, 2, 2, 1), torch.ones(2))
        assert found.flatten().tolist() == [1, 3, 2, 4]
        ones = torch.ones(2, 2, 2, 2).contiguous(memory_format=torch.channels_last)
        variance = torch.tensor([1.0, 100, 4, 100])[::2]
        assert passed_on(ones, ones.clone(), variance.contiguous())[0, 1, 0, 0] == 0.5
        assert passed_on(ones, ones.clone(), variance)[0, 1, 0, 0] != 0.5

    def test_the_backward_pass_of_group_norm_cancels(self, torch, nn):
        def slope(dtype):
            x = torch.tensor([[[100, 100.0078125]]], dtype=dtype, requires_grad=True)
            return torch.autograd.grad(nn.group_norm(x, 1)[0, 0, 0], x)[0]

        assert (slope(torch.float32) - slope(torch.float64)).abs().max() > 0.005

    def test_linear_rounds_before_the_bias_if_the_batch_has_strides(self, torch, nn):
        x, weight = torch.ones(2, 2, 2).half(), torch.tensor([[2048, 1]]).half()
        assert nn.linear(x.transpose(0, 1), weight, torch.tensor([-2048]).half()).max() == 0

    def test_scatter_add_refuses_expanded_indices_in_i32(self, torch):
        x, indices = torch.ones(1, 19), torch.zeros(1, 1, dtype=torch.int32).expand(1, 19)
        with pytest.raises(RuntimeError):
            torch.scatter_add(x, 0, indices, x)

    def test_group_norm_cancels_with_channels_last(self, torch, nn):
        x = torch.tensor([4096.0, 4097] * 4).view(1, 2, 2, 2)
        assert nn.group_norm(x, 1).max().round() == 1
        assert nn.group_norm(x.contiguous(memory_format=torch.channels_last), 1).max() > 150

    @pytest.mark.filterwarnings("ignore:TF32 acceleration")
    def test_conv_transpose2d_rounds_partial_sums(self, torch, nn):
        x, weight = torch.ones(1, 2, 1, 1).half(), torch.tensor([2048, 1]).half().view(2, 1, 1, 1)
        with torch.backends.mkldnn.flags(enabled=False):
            assert nn.conv_transpose2d(x, weight, torch.tensor([-2048]).half()) == 0

    def test_interpolate_rounds_its_weights_for_a_large_result(self, torch, nn):
        x = torch.tensor([[[[-1000, 1000]]]]).half()
        assert nn.interpolate(x, (1, 100), mode="bilinear")[0, 0, 0, 50] == 20
        assert nn.interpolate(x, (1, 200), mode="bilinear")[0, 0, 0, 100] == 9.765625

    def test_rotary_embedding_rounds_each_product(self, torch):
        x, table = torch.tensor([[[[2047, 2046]]]]).half(), torch.tensor([[0.75]]).half()
        assert torch.onnx.ops.rotary_embedding(x, table, table, torch.tensor([[0]])).min() == 1

    @pytest.fixture
    def gradient(self, torch):
        """That of a function of a vector, in f16."""

        def call(function, x, incoming):
            x = torch.tensor(x).half().requires_grad_()
            function(x).flatten().backward(torch.tensor(incoming).half())
            return x.grad.tolist()

        return call

    def test_the_gradient_of_sigmoid_rounds_each_step(self, torch, gradient):
        assert gradient(torch.sigmoid, [-1] * 32, [3] * 32)[0] == np.float16(0.5903)

    def test_the_gradients_of_norms_use_a_rounded_mean(self, nn, gradient):
        for norm in (lambda x: nn.layer_norm(x, (3,)), lambda x: nn.group_norm(x[None, None], 1)):
            found = gradient(norm, [2048, 2048, 2050], [1, 0, 0])
            assert found == pytest.approx([0.707, -0.354, -0.354], 0.01)

    def test_gradients_are_added_up_in_16_bits(self, nn, gradient):
        def pooled(x):
            return nn.avg_pool2d(x.view(1, 1, 1, 5), (1, 3), 1)

        def attended(v):
            q, k = v.new_ones(1, 3, 1, 1), v.new_ones(1, 1, 1, 1)
            return nn.scaled_dot_product_attention(q, k, v.view(k.shape), enable_gqa=True)

        assert gradient(pooled, [0] * 5, [6144, 3, -6144])[2] == 0
        assert gradient(attended, [0], [2048, 1, -2048]) == [0]

    def test_the_backward_pass_of_group_norm_fails_at_its_edges(self, torch, nn):
        parameter = torch.ones(1, requires_grad=True)
        with pytest.raises(RuntimeError, match="does not have a device"):
            nn.group_norm(torch.ones(1, 1, 2), 1, bias=parameter).sum().backward()
        nn.group_norm(torch.ones(2, 1, 0), 1, weight=parameter).sum().backward()
        assert parameter.grad.isnan()


def scalar(value, dtype=np.float32):
    return np.array(value, dtype)


class TestOnnxRuntime:
    @pytest.fixture
    def node(self):
        """Runs a node into an output that holds 7s."""
        need("onnx")
        need("onnxruntime")
        from valfw.kernels.onnxruntime.session import run

        def call(op, *inputs, shape=1, dtype=None, **attributes):
            out = np.full(shape, 7, dtype or inputs[0].dtype)
            run(op, inputs, out, **attributes)
            return out.ravel().tolist()

        return call

    def test_sigmoid_loses_small_results(self, node):
        assert node("Sigmoid", np.float32([-17.7]))[0] != pytest.approx(exp(-17.7), 0.1, abs=0)
        assert node("Sigmoid", np.float64([-40])) == [0]

    def test_tanh_underflows(self, node):
        assert node("Tanh", np.float32([1e-42]))[0] < 0.9e-42

    def test_tanh_leaves_its_range(self, node):
        x = np.linspace(8, 9, 4096, dtype=np.float32)
        assert max(node("Tanh", x, shape=x.shape)) > 1

    def test_layer_norm_rounds_epsilon_to_f32(self, node):
        inputs = np.array([[-1e-3, 1e-3], [1, 1], [0, 0]])
        _, result = node("LayerNormalization", *inputs, shape=2, epsilon=1e-5)
        assert result == pytest.approx(1e-3 / sqrt(1e-6 + float(np.float32(1e-5))), 1e-14, abs=0)

    def test_argmax_passes_over_nan(self, node):
        assert node("ArgMax", np.float32([3, nan, 1, 5]), dtype=np.int64) == [3]

    @pytest.mark.parametrize(
        ("window", "result"), [([nan, 1], 1), ([-inf, -inf], np.finfo(np.float32).min)]
    )
    def test_max_pool_loses_special_values(self, node, window, result):
        x = np.float32([[[window]]])
        assert node("MaxPool", x, shape=(1, 1, 1, 1), kernel_shape=(1, 2)) == [result]

    def test_an_empty_integer_product_is_unwritten(self, node):
        a = np.ones((1, 0), np.int8)
        assert node("MatMulInteger", a, a.T, shape=(1, 1), dtype=np.int32) == [7]

    def test_cast_rounds_twice(self, node):
        assert node("Cast", np.float64([65519.999]), dtype=np.float16, to=10) == [inf]

    def test_empty_axes_are_refused(self, node):
        with pytest.raises(RuntimeError, match="at least 1"):
            node("LayerNormalization", *np.ones((3, 0), np.float32), shape=0)
        x = np.ones((1, 0, 1, 1), np.float32)
        with pytest.raises(RuntimeError, match="MaxPool"):
            node("MaxPool", x, shape=x.shape, kernel_shape=(1, 1))

    def test_silu_loses_small_results(self, node):
        [result] = node("com.microsoft.QuickGelu", np.float32([-17.7]), alpha=1.0)
        assert result != pytest.approx(-17.7 * exp(-17.7), 0.1, abs=0)

    def test_sin_in_f64_loses_small_results(self, node):
        assert node("Sin", np.full(8, pi), shape=8)[0] == 0

    def test_clip_without_a_limit_has_a_finite_one(self, node):
        assert node("Clip", np.float32([-inf]), None, scalar(5)) == [np.finfo(np.float32).min]

    def test_where_loses_the_sign_of_a_zero(self, node):
        inputs = np.array([True]), np.float32([-0.0]), np.float32([1])
        assert not np.signbit(node("Where", *inputs, dtype=np.float32))

    def test_the_other_extremes_pass_over_nan(self, node):
        x = np.float32([3, nan, 1])
        assert node("ReduceMax", x) == [3]
        assert node("ReduceMin", x) == [1]
        assert node("ArgMin", x, dtype=np.int64) == [2]

    def test_log_softmax_in_f64_does_not_spread_nan(self, node):
        assert node("LogSoftmax", np.float64([0, nan]), shape=2)[0] == pytest.approx(46.05, 0.001)

    def test_group_norm_cancels(self, node):
        inputs = np.float32([[[4096, 4097]]]), np.float32([1]), np.float32([0])
        assert node("GroupNormalization", *inputs, shape=(1, 1, 2), num_groups=1)[1] > 150

    def test_cast_without_saturation_makes_nan_of_numbers(self, node):
        e5m2 = {"dtype": ml_dtypes.float8_e5m2, "to": 19}
        e8m0 = {"dtype": ml_dtypes.float8_e8m0fnu, "to": 24, "opset": 24, "round_mode": "nearest"}
        assert isnan(*node("Cast", np.float32([61440]), saturate=0, **e5m2))
        assert isnan(*node("Cast", np.float32([1.25 * 2**127]), saturate=0, **e8m0))

    def test_cast_gives_numbers_for_nan_and_infinity_for_numbers(self, node):
        e4m3, e5m2 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
        assert node("Cast", np.float16([480]), saturate=0, dtype=e4m3, to=17) == [448]
        assert node("Cast", np.array([inf], e5m2), saturate=1, dtype=e5m2, to=19) == [inf]

    def test_attention_rounds_its_scores_to_f16(self, node):
        q, k, v = (np.float16([[x]]) for x in ([[1, 1]], [[2048, 1], [2048, 0]], [[1], [0]]))
        assert node("Attention", q, k, v, shape=(1, 1, 1, 1), opset=24, scale=1.0) == [0.5]

    def test_attention_with_a_window_takes_nan_for_a_hidden_key(self, node):
        q, k = np.ones((1, 1, 1, 1), np.float32), np.ones((1, 1, 2, 1), np.float32)
        inputs = q, k, k, np.float32([[-inf, nan]])
        assert node("Attention", *inputs, shape=q.shape, opset=25, left_window_size=1) == [0]

    def test_a_quantised_average_counts_what_overhangs(self, node):
        x, scaling = np.full((1, 1, 3), 100, np.uint8), (scalar(1), scalar(0, np.uint8))
        windows = {"kernel_shape": (2,), "strides": (2,), "ceil_mode": 1, "count_include_pad": 1}
        op = "com.microsoft.QLinearAveragePool"
        assert node(op, x, *scaling, *scaling, shape=(1, 1, 2), **windows) == [100, 50]
