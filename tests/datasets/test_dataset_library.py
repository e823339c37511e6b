"""Datasets by name: from a library, from Python and from the command line."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from dataset_files import refusal

import valfw
from valfw import limits
from valfw.cli.rows import rows as rows_command
from valfw.datasets import api, library
from valfw.datasets.library import Library
from valfw.errors import SpecError

MANUAL = Path(__file__).parents[2] / "docs/datasets.md"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files into an empty project, whose built-in folder is builtin/."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(library, "BUILTIN", tmp_path / "builtin")
    monkeypatch.setattr(api, "_folders", (Path("datasets"),))
    monkeypatch.setattr(api, "_seed", 0)

    def write(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")

    return write


def test_lookup_is_by_entry_and_the_project_comes_first(write):
    write("builtin/datasets/sizes.yaml", "small: {m: 1}\nlarge: {m: 9}")
    write("datasets/sizes.yml", "small: {m: 2}\nbroken: 3")
    write("datasets/both.yaml", "all: {concat: [sizes.small, sizes.large]}")
    write("datasets/unread.yaml", "[")
    assert valfw.rows("both.all") == [{"m": 2}, {"m": 9}]
    assert Library([]).entries(Path("datasets/sizes.yml")) == ["small", "broken"]


def test_a_referenced_dataset_reads_the_columns_around_it(write):
    write("datasets/a.yaml", "odd: {n: [1, 2], where: (m + n) % 2}\nx: {combine: [{m: 1}, a.odd]}")
    assert valfw.rows("a.x") == [{"m": 1, "n": 2}]
    assert "unknown name 'm'" in refusal(valfw.rows, "a.odd")


def test_a_file_anywhere_finds_its_neighbours(write):
    write("my données/a.yaml", "x: b.v2.y")
    write("my données/b.v2.yaml", "y: {m: 1}")
    assert valfw.rows("my données/a.yaml:x") == [{"m": 1}]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gemm.tils", "unknown dataset 'gemm.tils'; did you mean 'gemm.tiles'?"),
        ("gem.tiles", "no dataset file is named 'gem'; did you mean 'gemm'?"),
        ("tiles", "a reference is written NAME.entry"),
        ("gemm.lost", "datasets/gemm.yaml:2:17: unknown dataset 'gemm.gone'"),
        ("gemm.a", "datasets/gemm.yaml:4:4: circular reference: gemm.a -> gemm.b -> gemm.a"),
        ("list.x", "datasets/list.yaml:1:1: a dataset file maps entry names to datasets"),
        ("datasets/gemm.yaml:tils", "no entry 'tils'; did you mean 'tiles'?"),
        ("datasets/gemm.yaml", "as in datasets/gemm.yaml:ENTRY; the file has tiles, lost, a, b"),
        ("datasets/empty.yaml:x", "no entry 'x'; the file is empty"),
        ("absent.yaml:x", "absent.yaml:1:1: cannot read the file"),
    ],
)
def test_mistakes(write, name, message):
    write("datasets/gemm.yaml", "tiles: {}\nlost: {concat: [gemm.gone]}\na: gemm.b\nb: gemm.a")
    write("datasets/list.yaml", "- 1")
    write("datasets/empty.yaml", "")
    with pytest.raises(SpecError, match=re.escape(message)):
        valfw.rows(name)


def test_parametrize_follows_the_project_folders_and_seed(write):
    write(
        "data/a.yaml", "x: {m: {range: [999]}, sample: 3}\nnone: {m: []}\nall: {m: {range: [1e9]}}"
    )
    api.configure([Path("data")], seed=5)
    assert valfw.parametrize("a.x").args[1] == list(valfw.rows("a.x", 5)) != list(valfw.rows("a.x"))
    assert "has no rows" in refusal(valfw.parametrize, "a.none")
    assert "2,000,000 cases" in refusal(valfw.parametrize, "a.all")


def test_parametrize_feeds_an_ordinary_test(write):
    write("datasets/a.yaml", "x: {shape: [[2, 3], [4]], dtype: F32}")
    test = "import valfw\n@valfw.parametrize('a.x')\ndef test_rank(row): assert row['shape'][1:]"
    write("test_mine.py", test)
    command = [sys.executable, "-m", "pytest", "-v"]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    assert "test_rank[shape:2x3-dtype:f32] PASSED" in output
    assert "test_rank[shape:4-dtype:f32] FAILED" in output


def test_reading_rows_imports_neither_numpy_nor_pytest(write):
    write("datasets/a.yaml", "x: {m: 1, where: m}")
    code = "import sys, valfw; print(*valfw.rows('a.x'), {'numpy', 'pytest'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'m': 1} set()\n"


def test_the_rows_command(write):
    write("datasets/a.yaml", "x: {zip: {shape: [[2, 3], []], v: [.nan, '1'], dtype: f32}}")
    write("big.yaml", "x: {m: {range: [1e20]}}\ny: {m: {range: [1e20]}, sample: 1}")

    def run(*arguments):
        return CliRunner().invoke(rows_command, arguments, catch_exceptions=False).output

    assert run("a.x") == 'shape=[2, 3]  v="nan"  dtype=f32\nshape=[]  v="1"  dtype=f32\n'
    assert [json.loads(line) for line in run("a.x", "--json").splitlines()] == [
        {"shape": [2, 3], "v": "nan", "dtype": "f32"},
        {"shape": [], "v": "1", "dtype": "f32"},
    ]
    assert run("big.yaml:x", "--count") == f"{10**20}\n"
    assert run("big.yaml:y", "--seed", "1") != run("big.yaml:y")


def test_the_examples_in_the_manual_have_the_rows_that_they_state(write):
    blocks = re.findall(r"```yaml\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    write("datasets/gemm.yaml", "".join(blocks))
    stated = dict(re.findall(r"^(\w+): +# (\d+) rows", "".join(blocks), re.MULTILINE))
    entries = Library([]).entries(Path("datasets/gemm.yaml"))
    assert entries
    assert {name: str(len(list(valfw.rows(f"gemm.{name}")))) for name in entries} == stated


def test_the_manual_states_every_limit():
    table = MANUAL.read_text(encoding="utf-8").partition("## Limits")[2]
    for name, value in vars(limits).items():
        if name.endswith("BYTES"):
            assert f"{value >> 20:,} MiB" in table
        elif name.startswith("MAX_"):
            assert f" {value:,} " in table
