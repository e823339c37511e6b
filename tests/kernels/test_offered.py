"""What each of valfw's own backends must offer."""

import importlib

import pytest

from valfw.operators.registry import all_operators

REQUIRED = """
    exp log sqrt tanh sigmoid gelu pow add mul cast quantize softmax layer_norm l2_normalize
    reduce_sum argmax matmul conv2d max_pool2d transpose channel_shuffle crop_resize
    rms_norm attention avg_pool2d
"""


@pytest.fixture(params=["numpy", "numba", "opencl"])
def kernels(request):
    return importlib.import_module(f"valfw.kernels.{request.param}").backend._kernels


def test_the_required_operators_and_every_elementwise_one_are_offered(kernels):
    elementwise = {
        name
        for name, operator in all_operators().items()
        if operator.signature.builtin and operator.signature.elementwise and not operator.forward
    }
    assert {"relu", "sub", "compare", "where"} <= elementwise
    assert (elementwise | set(REQUIRED.split())) - set(kernels) == set()


@pytest.mark.parametrize(("operator", "lead"), [("add", "a"), ("conv2d", "x")])
def test_add_and_conv2d_take_quantised_tensors(kernels, operator, lead):
    capabilities = kernels[operator].capabilities
    assert "quant" in capabilities.opted_in
    # A kernel that names `quant` and lists no dtypes takes them all.
    assert {"qu8", "qi8"} <= set(capabilities.dtypes.get(lead, ["qu8", "qi8"]))
