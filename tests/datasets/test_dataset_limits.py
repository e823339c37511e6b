"""Each input here would take far more time or memory than there is, were it not refused."""

import subprocess
import sys

import pytest
from dataset_files import refusal, rows

from valfw import limits

HUGE = ", ".join(f"{name}: {{range: [1000]}}" for name in "abcd")
CAPPED = """
import resource, sys
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
import valfw
try:
    next(iter(valfw.rows("data.x")))
except valfw.ValfwError as error:
    print(error)
"""


def chain(first, step, length):
    """A file in which each entry is built from the one before, and x is the last."""
    lines = [step.format(this=f"e{i + 1}", last=f"e{i}") for i in range(length)]
    return "\n".join([first, *lines, f"x: data.e{length}"])


def lets(step, length):
    lines = [f"    v{i + 1}: '{step.format(f'v{i}')}'" for i in reversed(range(length))]
    return "\n".join(["x:", "  v0: 3", "  let:", *lines])


def columns(count, size):
    return ", ".join(f"c{index}: {{range: [{size}]}}" for index in range(count))


INPUTS = {
    "size": ("#" * (limits.MAX_FILE_BYTES + 1), "8 MiB"),
    "brackets": ("x: " + "[" * 1_000_000, "nesting"),
    "dashes": ("- " * 1_000_000, "64 levels"),
    "aliases": (chain("e0: &e0 [1]", "{this}: &{this} [*{last}, *{last}]", 50), "1,000,000 values"),
    "deep aliases": (chain("e0: &e0 [1]", "{this}: &{this} [*{last}]", 5000), "64 levels"),
    "merges": (chain("e0: &e0 {}", "{this}: &{this} {{<<: [*{last}, *{last}]}}", 28), "values"),
    "references": (
        chain("e0: {}", "{this}: {{concat: [data.{last}, data.{last}]}}", 28),
        "50,000 columns and forms",
    ),
    "deep references": (chain("e0: {}", "{this}: data.{last}", 5000), "64 levels"),
    "doubling lets": (lets("[{0}, {0}]", 40), "200,000 steps"),
    "squaring lets": (lets("{0} * {0}", 40), "1,023 bits"),
    "deep lets": (lets("{0}", 2000), "nested too deeply"),
    "scan": (f"x: {{{HUGE}, where: a < b}}", "5,000,000 rows scanned"),
    "outer rows": (
        f"x: {{combine: [{{{HUGE}}}, {{k: [1], where: a, sample: 1}}]}}",
        "5,000,000 rows scanned",
    ),
    "sample": (f"x: {{{HUGE}, sample: 1e9}}", "2,000,000 rows"),
    "levels": (f"x: {{pairwise: [{{{HUGE}}}, {{k: 1}}]}}", "20,000 rows in its datasets"),
    "pairs": (f"x: {{pairwise: {{{HUGE}}}}}", "2,000,000 pairs"),
    "factors": (f"x: {{pairwise: {{{columns(300, 1)}}}}}", "256 datasets"),
}


@pytest.mark.parametrize("name", INPUTS)
def test_refused_under_a_memory_cap(name, tmp_path):
    text, cause = INPUTS[name]
    (tmp_path / "datasets").mkdir()
    (tmp_path / "datasets/data.yaml").write_text(text)
    command = [sys.executable, "-c", CAPPED]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.stdout.startswith("datasets/data.yaml:"), result.stderr
    assert cause in result.stdout


def test_a_sample_gives_up_on_a_filter_that_keeps_nothing(monkeypatch):
    monkeypatch.setattr("valfw.datasets.sampling.MAX_DRAWS", 1000)
    message = refusal(rows, f"{{{HUGE}, where: a < 0, sample: 5}}")
    assert "sample found 0 of 5 rows within the limit of 1,000 draws" in message


def test_pairwise_gives_up_on_a_constraint_that_needs_the_product(monkeypatch):
    monkeypatch.setattr("valfw.datasets.covering.constraints.MAX_CONSTRAINT_STEPS", 1000)
    total = " + ".join(f"c{index}" for index in range(20))
    message = refusal(rows, f"{{pairwise: {{{columns(20, 9)}}}, where: {total} < 0}}")
    assert "past the limit of 1,000 steps" in message


def test_many_columns_are_no_trouble():
    assert len(rows(f"{{{columns(3000, 1)}}}")[0]) == 3000
