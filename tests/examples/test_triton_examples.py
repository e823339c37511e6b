"""The Triton examples, on the CPU under Triton's interpreter. It is slow, so the cases are few."""

import os
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
# The kernel's block has 128 elements.
SOFTMAX_SUITE = """
operator: softmax
tests:
  Blocks:
    dataset:
      table:
        - {shape: [2, 128], axis: -1, dtype: f32}
        - {shape: [2, 129], axis: -1, dtype: f32, memory: offset}
        - {shape: [5, 2], axis: 0, dtype: f16}
"""

pytestmark = pytest.mark.skipif(
    not find_spec("triton") and not os.environ.get("CI"), reason="Triton is not installed"
)


def interpret(project, arguments):
    """The exit code, and for each shape `passed` or the check that it failed."""
    project.env |= {"TRITON_INTERPRET": "1", "VALFW_TORCH_DEVICE": "cpu"}
    done = project.report(f"valfw run {arguments} --no-shrink")
    verdicts = {
        tuple(case["params"]["shape"]): case.get("check") or case["status"] for case in done.cases
    }
    return done.returncode, verdicts


@pytest.mark.parametrize(
    ("version", "code", "tail"), [("buggy", 1, "guard"), ("fixed", 0, "passed")]
)
def test_only_the_buggy_softmax_writes_past_a_partial_block(project, version, code, tail):
    project.write("suite.yaml", SOFTMAX_SUITE)
    result = interpret(project, f"suite.yaml --backend {EXAMPLES}/triton_softmax/{version}.py")
    assert result == (code, {(2, 128): "passed", (2, 129): tail, (5, 2): tail})


@pytest.mark.parametrize(
    ("version", "code", "several_blocks"), [("buggy", 1, "values"), ("fixed", 0, "passed")]
)
def test_only_the_buggy_attention_is_wrong_after_one_block(project, version, code, several_blocks):
    folder = EXAMPLES / "triton_attention"
    rows = "-k '3x17x40 or 3x65x40'"
    result = interpret(project, f"{folder}/suite.yaml --backend {folder}/{version}.py {rows}")
    assert result == (code, {(3, 17, 40): "passed", (3, 65, 40): several_blocks})
