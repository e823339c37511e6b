"""The adapters for torch and ONNX Runtime, and the library faults that they list as known.

A fault is shown here without valfw's checks. When a library mends one, its test fails: then note
the version in docs/findings.md.
"""

import importlib
import os
from math import exp, inf, nan, sqrt
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import valfw
from valfw.operators.registry import all_operators
from valfw.suites.known import read_known

BACKENDS = Path(valfw.__file__).parent / "kernels"


def need(name):
    return importlib.import_module(name) if os.environ.get("CI") else pytest.importorskip(name)


@pytest.mark.parametrize(
    ("backend", "packages", "missing"),
    [
        ("torch", ["torch"], {"crop_resize"}),
        (
            "onnxruntime",
            ["onnx", "onnxruntime"],
            {"channel_shuffle", "crop_resize", "l2_normalize"},
        ),
    ],
)
def test_an_adapter_passes_but_for_its_known_failures(project, backend, packages, missing):
    for package in packages:
        need(package)
    project.env["VALFW_TORCH_DEVICE"] = "cpu"
    done = project.report(f"valfw run --backend {backend} --shard 1/24 --no-shrink")
    assert done.returncode == 0, done.text
    suites = {case["operator"] for case in done.cases if case["status"] == "passed"}
    assert len(suites | missing) == 22
    assert not suites & missing
    assert any(case["status"] == "xfailed" for case in done.cases)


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
