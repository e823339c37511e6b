"""`valfw audit`, from the command line."""

import re
import subprocess
import sys

import numpy as np
import pytest

from valfw.audit.narrow import with_narrow_sums
from valfw.operators.registry import find_operator

OPERATORS = """
import numpy as np
import valfw

@valfw.operator("weighted_sum")
def weighted_sum(x, weight, *, scale: float = 1.0):
    return scale * np.sum(x * weight, axis=-1)

@valfw.operator("unchecked", check=lambda x, out: not np.isnan(x).any())
def unchecked(x):
    return x + 1

@valfw.operator("impossible", check=lambda x, out: False)
def impossible(x):
    return x
"""


def audit_suite(folder, text, *arguments):
    (folder / "operators.py").write_text(OPERATORS)
    (folder / "suite.yaml").write_text(text)
    command = ["valfw", "audit", "suite.yaml", "--backend", "operators.py", *arguments]
    return subprocess.run(
        [sys.executable, "-m", *command], cwd=folder, capture_output=True, text=True
    )


def faults(done, status):
    """The detail of each fault that has this status."""
    return dict(re.findall(rf"^  {status} +(\S.*?)  +(\S.*)$", done.stdout, re.M))


def advice(done):
    return re.search(r"^tests:\n((?:  .*\n)+)", done.stdout, re.M)[1]


WEAK = "operator: softmax\ntests:\n  Plain: {dataset: {shape: [[8, 16]]}}\n"


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    return audit_suite(tmp_path_factory.mktemp("weak"), WEAK)


def test_one_plain_row_leaves_gaps(weak):
    assert weak.returncode == 1, weak.stderr
    assert faults(weak, "GAP").keys() >= {
        "strides of x ignored",
        "strides of out ignored",
        "offset rounded down to alignment",
        "vector tail lost",
        "innermost axis of size 1",
        "empty tensor divides by zero",
        "launch limit of 65,536",
        "overflow at large values",
        "NaN dropped",
        "attribute axis ignored",
        "stray write after a tail",
        "output cleared, in place",
        "stale plan of the first size",
    }
    assert "vary: [memory]" in advice(weak)
    assert "dataset: shapes.tails" in advice(weak)


def test_the_checks_of_every_case_catch_their_faults(weak):
    caught = faults(weak, "caught")
    for fault, check in {
        "last element unwritten": "unwritten",
        "input changed": "input",
        "stale result replayed": "repeat",
        "race changes a last bit": "repeat",
        "wrong dtype": "dtype",
        "wrong shape": "shape",
        "constant out": "values",
        "stray read": "crash",
        "crash": "crash",
        "hang": "timeout",
    }.items():
        assert caught[fault] == f"Plain ({check})"


def test_what_cannot_apply_is_no_gap(weak):
    assert faults(weak, "n/a").keys() >= {"NHWC output filled in NCHW order", "input not broadcast"}


def test_the_advice_closes_every_gap(weak, tmp_path):
    done = audit_suite(tmp_path, WEAK + advice(weak))
    assert done.returncode == 0, done.stdout + done.stderr
    assert faults(done, "caught").keys() >= faults(weak, "GAP").keys()


def test_a_loose_tolerance_is_found_for_its_dtype_alone(tmp_path):
    done = audit_suite(
        tmp_path,
        "operator: exp\ntests:\n"
        "  Loose: {dataset: {shape: [[4, 9]]}, tolerance: {rel: 1e-5}}\n"
        "  Derived: {dataset: {shape: [[4, 9]], dtype: f64}}\n"
        "  Slack: {dataset: {shape: [[4, 9]], fill: [{uniform: [-9, -8]}]}, tolerance: {abs: 1}}\n",
    )
    assert faults(done, "GAP")["just outside auto, f32"] == "add PrecisionF32"
    assert faults(done, "caught")["just outside auto, f64"] == "Derived (values)"
    assert "tolerance: auto" in advice(done)
    assert "are unspecified: 1 in Slack" in done.stdout


def test_the_advice_fits_a_users_operator_with_two_inputs(tmp_path):
    suite = (
        "operator: weighted_sum\nbackends: [mine]\ntests:\n"
        "  Plain: {dataset: {x.shape: [[8, 16]], weight.shape: [[16]]}}\n"
    )
    before = audit_suite(tmp_path, suite)
    gaps = faults(before, "GAP").keys()
    assert gaps >= {"strides of weight ignored", "attribute scale ignored", "vector tail lost"}
    assert "narrow accumulator, f32" in faults(before, "caught")
    assert "output cleared, in place" in faults(before, "n/a")
    after = audit_suite(tmp_path, suite + advice(before))
    assert after.returncode == 0, after.stdout + after.stderr
    assert faults(after, "caught").keys() >= gaps


def test_a_check_that_ignores_results_and_rejects_nan_leaves_gaps(tmp_path):
    done = audit_suite(tmp_path, "operator: unchecked\ntests: {T: {dataset: {shape: [[4, 9]]}}}")
    assert "check=" in faults(done, "GAP")["constant out"]
    assert "fails its own reference at" in faults(done, "GAP")["NaN dropped"]


def test_the_right_kernel_must_pass_first(tmp_path):
    done = audit_suite(tmp_path, "operator: impossible\ntests: {T: {dataset: {shape: [[4]]}}}")
    assert done.returncode == 2
    assert done.stderr.startswith("suite.yaml:2:")
    assert "fails the reference itself" in done.stderr


def test_a_suite_that_runs_no_kernel_is_a_gap(tmp_path):
    suite = "operator: exp\ntests: {T: {fixture: configure, dataset: shapes.small}}"
    done = audit_suite(tmp_path, suite)
    assert (done.returncode, [*faults(done, "GAP")]) == (1, ["every fault"])


def test_a_mode_without_tests_audits_nothing(tmp_path):
    suite = "operator: exp\ntests: {T: {mode: precommit, dataset: shapes.small}}"
    assert audit_suite(tmp_path, suite, "--mode", "nightly").returncode == 5


def test_a_suite_with_one_layout_misses_the_other(tmp_path):
    row = "{shape: [1, 6, 2, 3], groups: 2}"
    suite = f"operator: channel_shuffle\ntests: {{T: {{dataset: {{table: [{row}]}}}}}}"
    done = audit_suite(tmp_path, suite)
    assert faults(done, "GAP")["NHWC output filled in NCHW order"] == "add NHWC"
    assert "NCHW output filled in NHWC order" in faults(done, "caught")
    assert "narrow accumulator, f32" in faults(done, "n/a")


def test_a_gradient_is_audited_though_one_of_its_outputs_is_absent(tmp_path):
    tests = "{T: {dataset: {shape: [[3, 5]], weight.present: false}, vary: [memory]}}"
    done = audit_suite(tmp_path, f"{{operator: rms_norm.grad, tests: {tests}}}")
    assert "strides of grad_x ignored" in faults(done, "caught"), done.stderr
    assert "strides of grad_weight ignored" not in faults(done, "caught")


def test_a_narrow_accumulator_is_planted_in_a_sum_of_padded_windows():
    x = np.full((1, 1, 4, 4), 1 / 3)
    geometry = {"window": (4, 4), "stride": (1, 1), "padding": (0, 0), "ceil_mode": False}
    attributes = {**geometry, "count_include_pad": True}
    results = with_narrow_sums(find_operator("avg_pool2d"), {"x": x}, attributes, digits=8)
    assert 1e-4 < abs(results["out"].item() - 1 / 3) < 1e-2
