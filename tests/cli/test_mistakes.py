"""Mistakes in suites, as the loader, `valfw lint` and the schema report them."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from valfw.errors import SpecError
from valfw.planning.plan import Plan
from valfw.settings import Settings
from valfw.suites.schema import schema_text
from valfw.worker.worker import Worker

ROOT = Path(__file__).parents[2]


@pytest.fixture
def cases(project, monkeypatch):
    monkeypatch.chdir(project.path)
    settings = Settings(project.path, project.path, backends=("contract", "numpy"))
    worker = Worker(settings)

    def read(content):
        path = project.path / "s.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        plan = Plan(settings, worker.catalog(), worker)
        return [case for _, planned in plan.suite(path) for case, _ in planned]

    return read


@pytest.mark.parametrize(
    ("operator", "test", "message"),
    [
        ("exp", "datset: {}", "4:5: unknown key 'datset'; did you mean 'dataset'?"),
        (
            "exp",
            "dataset: {shape: [[2]], dtpye: f32}",
            "4:29: unknown column 'dtpye' for operator exp; did you mean 'dtype'?",
        ),
        (
            "exp",
            "dataset: {shape: [[2]], dtype: i8}",
            "4:36: exp takes f16, bf16, f32, f64, not i8",
        ),
        ("exp", "dataset: {dtype: f32}", "3:3: a row lacks the column 'shape' or 'x.shape'"),
        ("exp", "dataset: {shape: [[2], [2]]}", "3:3: two rows of T have one id: shape:2"),
        ("exp", "dataset: {shape: [[2]], where: 'False'}", "3:3: the test T has no rows"),
        ("exp", "dataset: {shape: [[2]], inplace: y}", "unknown input 'y'"),
        ("exp", "dataset: {shape: [[2]], out.memory: broadcast}", "only an input can be broadcast"),
        ("exp", "dataset: shapes.smal", "did you mean 'shapes.small'?"),
        ("exp", "mode: nigthly", "4:11: unknown mode 'nigthly'; did you mean 'nightly'?"),
        ("exp", "fixture: valid", "did you mean 'validate'?"),
        ("exp", "vary: [memroy]", "did you mean 'memory'?"),
        ("exp", "tolerance: {rtl: 1e-3}", "did you mean 'rtol'?"),
        ("exp", "tolerance: {rtol: 1e-3, rel: 0}", "rtol is another name for rel"),
        ("exp", "tolerance: {ulp: 1, mismatch: 1}", "4:16: a mismatch of 1 lets every element"),
        ("exp", "tolerance: {f17: exact}", "unknown dtype 'f17'"),
        ("conv2d", "dataset: {layout: HWC}", "4:23: bad layout 'HWC': unknown layout"),
        ("conv2d", "dataset: {layout: null}", "bad layout None"),
        ("matmul", "dataset: {M: 2, K: 3}", "a row lacks the column 'N' or 'b.shape'"),
        ("matmul", "dataset: {shape: [[2, 2]], K: 3}", "K is 3 in this column, but 2 in"),
        ("matmul", "dataset: {M: 2, K: 3, N: -1}", "bad N -1"),
        ("exp", "tolerance: {ulp: -1}", "bad tolerance"),
        ("exp", "tolerance: 1e-3", "tolerance is auto, exact or a mapping"),
        ("exp", "timeout: 0", "timeout must be above 0"),
        ("exp", "tests: []", "tests must map one or more names"),
        ("exp", "{fixture: validate, dataset: {shape: [[2]]}}", "lacks the column 'valid'"),
        ("exp", "dataset: {n: {range: [0, 10000000000]}, let: {shape: '[n]'}}", "add sample"),
        ("softmax", "dataset: {shape: [[2]], axis: last}", "4:35: bad axis 'last'"),
        ("channel_shuffle", "dataset: {shape: [[4, 4, 4]]}", "lacks the column 'groups'"),
        ("transpose", "dataset: {shape: [[2, 3]], perm: [1, 0]}", "as in perm: [[2, 3]]"),
        (
            "pow",
            "{fixture: build, dataset: {table: [{tensors: [], steps: [{biuld: 1}]}]}}",
            "biuld",
        ),
    ],
)
def test_a_mistake_names_its_place_and_cause(cases, operator, test, message):
    with pytest.raises(SpecError, match=r"^s\.yaml:\d+:\d+: ") as caught:
        cases(f"operator: {operator}\ntests:\n  T:\n    {test}\n")
    assert message in str(caught.value)


CLEAN = """operator: channel_shuffle
tests:
  Café:
    mode: nightly
    tolerance: {rel: 0.000001}
    dataset: {shape: [[1, 6, 2, 1000]], dtype: f32, layout: NHWC, groups: 2}
"""
TYPED = """---
operator: Channel_Shuffle

tests:
  Café:
    mode: NIGHTLY
    tolerance: {rel: 1e-6}
    dataset: {groups: "2", layout: nhwc, dtype: Float32, shape: [[1, "6", 2, 1_000]]}
""".replace("\n", "\r\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_type_it_reads_like_a_clean_one(cases, encoding):
    [typed], [clean] = cases(TYPED.encode(encoding)), cases(CLEAN)
    assert (typed.id, typed.row, typed.tolerance) == (clean.id, clean.row, clean.tolerance)


def test_lint_reports_every_mistake_in_every_file(project):
    project.write("pytest.ini", "[pytest]\nvalfw_suites = suites\nvalfw_known = known.yaml")
    project.write("known.yaml", "- {operator: epx, reason: r}")
    project.write("datasets/d.yaml", "a: {zip: {m: [1], n: [1, 2]}}\nb: d.b\n")
    project.write("suites/syntax.yml", "operator: [exp\n")
    project.write(
        "suites/s.yaml",
        """
        operator: softmax
        tests:
          A: {mode: nigthly, tolerance: loose}
          B: {dataset: {shpae: [[2]], axes: [[0]]}}
          C: {mode: nightly, dataset: {shape: [[2]], axis: 3}}
    """,
    )
    done = project.valfw("lint")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (2, "9 mistakes in 4 files"), (
        done.text
    )
    assert project.valfw("lint", "datasets/d.yaml").stdout.endswith("2 mistakes in 1 file\n")


def test_the_schema_is_current_and_fits_the_built_in_files():
    assert (ROOT / "docs/schema.json").read_text() == schema_text()
    validator = jsonschema.Draft202012Validator(json.loads(schema_text()))
    for path in [*ROOT.glob("suites/*.yaml"), *ROOT.glob("datasets/*.yaml")]:
        assert path.read_text().startswith("# yaml-language-server: $schema=../docs/schema.json")
        validator.validate(yaml.safe_load(path.read_text()))
    for test in ({"mode": "weekly"}, {"datset": "a.b"}, {"dataset": {"dtype": ["f23"]}}):
        assert not validator.is_valid({"operator": "exp", "tests": {"T": test}})


def test_operators_shows_a_contract(project):
    text = project.valfw("operators", "channel_shuffle").stdout
    assert "(x, out, *, groups: int, layout: str)" in text
    assert "C % groups == 0" in text


UNRUNNABLE = {
    "exp": "{dataset: {table: [{shape: [2], fill: {values: [1, 2, 3]}}]}}",
    "neg": "{dataset: {table: [{shape: [2], dtype: i8, fill: {choice: [300]}}]}}",
    "relu": "{dataset: {table: [{shape: [2], dtype: qu8, quant: {scale: 1, zero_point: -1}}]}}",
    "add": "{dataset: {table: [{a.shape: [1], b.shape: [2], inplace: a}]}}",
    "softmax": "{fixture: validate, dataset: {table: [{shape: [2], valid: false, error: axes}]}}",
}


@pytest.mark.parametrize("operator", UNRUNNABLE)
def test_lint_refuses_what_run_would(project, operator):
    project.write("s.yaml", f"operator: {operator}\ntests:\n  A: {UNRUNNABLE[operator]}")
    ran = project.valfw("run", "s.yaml", "--backend", "numpy", "--backend", "contract")
    linted = project.valfw("lint", "s.yaml")
    assert (ran.returncode, linted.returncode) == (2, 2), linted.text
    mistake, total = linted.stdout.splitlines()
    assert mistake.rpartition("cannot run: ")[2] in ran.text
    assert total == "1 mistake in 1 file"
