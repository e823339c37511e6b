"""A sample of each benchmark that runs on the CPU. What it finds is checked, and never a time."""

import os
import re
import shutil
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
ALL, NONE = "1 of 1 (100.0%)", "0 of 1 (0.0%)"
PROBLEM = """
import torch

class Model(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        self.linear = torch.nn.Linear(features, features)

    def forward(self, x):
        return self.linear(x).relu()

batch_size = 1024
features = 4096 * 2

def get_inputs():
    return [torch.rand(batch_size, features)]

def get_init_inputs():
    return [features]
"""


def test_the_readme_lists_every_driver():
    listed = re.findall(r"^\| `([\w.]+)` \|", (BENCHMARKS / "README.md").read_text(), re.M)
    drivers = {path.stem for path in BENCHMARKS.glob("[a-z]*.py")}
    drivers |= {path.parent.name for path in BENCHMARKS.glob("*/__main__.py")}
    drivers |= {f"gpu.{path.stem}" for path in BENCHMARKS.glob("gpu/[a-z]*.py")}
    assert drivers - set(listed) == set()


def test_catch_counts_for_valfw_and_for_each_peer(sample, table):
    # Two in this process, one that needs its own, and one of a user's operator.
    checks = {
        "sqrt_from_rsqrt": "values",
        "gelu_tanh_form": "values",
        "neg_stores_whole_pairs": "guard",
        "rms_mean_over_padded_width": "values",
    }
    text = sample(f"catch --only {' '.join(checks)}")
    assert {name: check for check, name in re.findall(r"^(\w+) +(\w+)$", text, re.M)} == checks
    assert table(text)["built-in"] == ["3 of 3 (100.0%)", "1 of 3 (33.3%)"]
    assert table(text)["users'"] == [ALL, NONE]
    assert "blames 0 twins" in text


def test_twins_runs_a_fixed_kernel_and_does_not_blame_it(sample):
    text = sample("twins --only sqrt_from_rsqrt --seeds 1")
    assert "'twins that ran': 1" in text
    assert "BLAMED" not in text


def test_a_misspelt_fault_is_refused_and_does_not_count_as_none():
    from benchmarks.kernels.faults import Fault, select

    fault = Fault("sqrt_from_rsqrt", "sqrt", "special", print, {})
    assert select([fault], ["sqrt"]) == [fault]
    with pytest.raises(SystemExit, match="no fault, operator or family is called 'sqr'"):
        select([fault], ["sqrt", "sqr"])


def test_hidden_finds_a_result_outside_the_range(sample, table):
    text = sample("hidden --only rational_erf_passes_one --stages nightly")
    assert "where the function's range ends" in text
    assert table(text)["range"] == ["1", "0", "0", "0", "0"]


def test_fuzz_finds_a_narrow_fault_with_each_guided_search(sample, table):
    text = sample("fuzz --families python --every 100 --searches branches both --seeds 1")
    assert [cell.partition(",")[0] for cell in table(text)["python"]] == ["1 of 1", "1 of 1"]


def test_tolerances_blames_no_correct_kernel_and_sees_what_one_percent_misses(sample, table, needs):
    needs("torch", "onnxruntime")
    text = sample("tolerances --only exp_40_ulp_off --seeds 1 --shards 50")
    rows = table(text)
    assert rows.keys() >= {"torch", "onnxruntime", "high"}
    assert rows["all"][rows["kernels"].index("auto")] == "0"
    assert f"auto fails {ALL} subtle faults; 1 twins pass" in text
    assert f"0.01 fails {NONE} subtle faults" in text


def test_typical_blames_no_right_result_and_rejects_a_scaled_one(sample):
    text = sample("typical --seeds 3")
    assert "right kernels blamed: 0 of 21" in text
    assert f"wrongly scaled results caught: {ALL}" in text


def test_explain_reruns_a_failure_shrinks_it_and_checks_its_diagnosis(sample):
    text = sample("explain --only sqrt_from_rsqrt")
    assert f"repro fails again for {ALL}" in text
    assert f"{ALL} size-independent faults shrink" in text
    assert "diagnoses: 1 true" in text


def test_kernelbench_makes_a_problem_small_and_derives_its_bound(sample, checkout, needs):
    needs("torch")
    checkout.write("clone/KernelBench/level1/1_Linear_ReLU.py", PROBLEM)
    assert f"derived: {ALL}" in sample("kernelbench clone")


def test_large_passes_torchs_attention(sample, needs):
    needs("torch")
    assert "attention 8x32x64, numpy:" in sample("large numpy --length 32")


def test_datasets_covers_every_pair(sample, table):
    rows = table(sample("datasets --repeats 1"))
    assert rows.keys() >= {"count", "one row", "sample: 1000"}
    assert rows["3^4"][:4] == ["9", "9", "1.00", "True"]


@pytest.mark.skipif(not shutil.which("cc") and not os.environ.get("CI"), reason="no C compiler")
def test_remote_passes_each_shape_on_both_sides(sample):
    # It asserts that each case passes. It exits with 1 if the runner was slow.
    text = sample("remote --turns 1", exit_codes=(0, 1))
    shapes = [line.split()[0] for line in text.splitlines()[2:]]
    assert shapes == ["7", "3x5x67", "256x256", "1024x1024"]


def test_timing_gives_a_verdict_on_each_case_of_three_runs(sample, table):
    text = sample("timing --only changes --seconds 0")
    assert "2 runs of unchanged kernels, and 1 with a quarter more work" in text
    operators = [case.split()[0] for case in table(text)]
    assert operators == ["case", "exp", "exp", "softmax", "softmax", "neg"]


def test_timing_gives_timeit_the_buffers_that_valfw_used():
    from benchmarks import timing

    case = "neg", {"shape": [256]}, "warm"
    line = timing.in_turn(timing.backend, *case, lambda: timing.by_timeit(*case))
    x, out = timing.LATEST
    assert line[:2] == ["neg shape=256", "warm"]
    assert out.shape == (256,)
    assert (out == -x).all()


def test_speed_gives_valfw_and_its_peer_the_same_cases(checkout):
    from benchmarks.speed.__main__ import project
    from benchmarks.speed.measure import pytest_cost

    folder = project(["exp", "softmax", "add"], [2], [3, 17], ["numpy"])
    for tests in ("suites", "test_peer.py"):
        report = checkout.path / "junit.xml"
        cost = pytest_cost(folder, tests, f"--junitxml={report}", repeats=1)
        assert 'failures="0" skipped="0" tests="6"' in report.read_text()
        assert cost.mebibytes > 0
