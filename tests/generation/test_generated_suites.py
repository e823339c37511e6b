"""What the suite that is made from an operator's dimensions holds."""

import sys
from contextlib import contextmanager
from typing import Literal
from unittest import mock

import numpy as np
import pytest

import valfw
from valfw import cli
from valfw.engine.executor import InProcess
from valfw.errors import SpecError
from valfw.model.binding import Binding
from valfw.names import CROSSED_FORMS, FLOATS, VARIED_FILLS
from valfw.operators import registry
from valfw.planning.plan import Plan
from valfw.settings import Settings


def scale(x, weight, bias=None, *, negate: bool = False, then: Literal["id", "abs"] = "id"):
    y = x * weight if bias is None else x * weight + bias
    y = np.abs(y) if then == "abs" else y
    return -y if negate else y


def twice(x):
    return 2 * x


class Subject:
    """An operator and one kernel of it."""

    def __init__(self, folder, name, kernel, mode, options):
        self.name, backend = name, valfw.Backend("mine")
        backend.function(name, **options)(kernel)
        settings = Settings(
            folder, folder, backends=("mine",), mode=mode, make_backend=lambda: backend
        )
        self.executor = InProcess(settings)
        self.plan = Plan(settings, self.executor.catalog(), self.executor)

    def cases(self, argument=None):
        [path] = self.plan.select([argument or self.name]).wanted
        return [case for _, planned in self.plan.suite(path) for case, _ in planned]

    def bindings(self):
        signature = self.plan.catalog.operators[self.name]
        return [Binding(signature, case.row) for case in self.cases()]


@contextmanager
def defined(folder, reference, kernel=None, declares=None, mode="precommit", **options):
    with mock.patch.dict(registry._project, clear=True):
        valfw.operator(reference.__name__, **options)(reference)
        yield Subject(folder, reference.__name__, kernel or reference, mode, declares or {})


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    shapes = {"x": "B N", "weight": "N", "bias": "N"}
    with defined(tmp_path_factory.mktemp("project"), scale, shapes=shapes) as subject:
        return subject.bindings()


def sizes(bindings, dimension):
    return {binding.dimensions[dimension] for binding in bindings}


def test_the_innermost_dimension_has_every_tail(rows):
    assert sizes(rows, "N") >= {*range(34), 63, 64, 65, 255, 256, 257, 4097}


@pytest.mark.parametrize("dimension", ["B", "N"])
def test_each_dimension_is_0_and_1_and_past_a_launch_grid(rows, dimension):
    assert sizes(rows, dimension) >= {0, 1, 65537}


@pytest.mark.parametrize("dtype", FLOATS)
def test_each_dtype_meets_the_edge_sizes_and_each_fill(rows, dtype):
    typed = [row for row in rows if row.dtype("x") == dtype]
    assert sizes(typed, "N") >= {0, 1, 17, 257}
    assert {row.fill("x") for row in typed} >= set(VARIED_FILLS)


@pytest.mark.parametrize("tensor", ["x", "weight", "bias"])
def test_each_input_has_each_memory_form(rows, tensor):
    assert {row.memory(tensor) for row in rows if tensor in row.inputs} >= set(CROSSED_FORMS)


def test_an_optional_input_is_left_out_in_each_dtype_and_at_the_edges(rows):
    without = [row for row in rows if "bias" not in row.inputs]
    assert {row.dtype("x") for row in without} == set(FLOATS)
    assert sizes(without, "N") >= {0, 1, 67}


def test_each_value_of_a_bool_meets_each_value_of_a_literal(rows):
    pairs = {(row.attributes["negate"], row.attributes["then"]) for row in rows}
    assert pairs == {(False, "id"), (False, "abs"), (True, "id"), (True, "abs")}


def test_only_the_operators_dtypes_are_used(tmp_path):
    with defined(tmp_path, twice, shapes={"x": "N"}, dtypes=["f16", "i32"]) as subject:
        assert {row.dtype("x") for row in subject.bindings()} == {"f16", "i32"}


def test_a_run_of_axes_has_several_ranks(tmp_path):
    with defined(tmp_path, twice, shapes={"x": "... N"}) as subject:
        assert {len(row.shapes["x"]) for row in subject.bindings()} >= {1, 2, 3, 5}


@pytest.mark.parametrize("owner", ["operator", "kernel"])
def test_sizes_are_moved_to_meet_where_and_not_dropped(tmp_path, owner):
    where = {"where": "N % 24 == 0"}
    options = where if owner == "operator" else {"declares": where}
    with defined(tmp_path, twice, shapes={"x": "N"}, **options) as subject:
        found = sizes(subject.bindings(), "N")
    assert {size % 24 for size in found} == {0}
    assert found >= {0, 24, 48, 264, 4104}


def test_a_kernel_may_need_an_input_absent_and_an_attribute_set(tmp_path):
    shapes = {"x": "N", "weight": "N", "bias": "N"}
    declares = {"where": "not bias.present and negate"}
    with defined(tmp_path, scale, declares=declares, shapes=shapes) as subject:
        found = subject.bindings()
    assert all("bias" not in row.inputs and row.attributes["negate"] for row in found)
    assert sizes(found, "N") >= {0, 1, 17, 4097}


def test_a_kernel_may_need_two_dimensions_equal_and_of_a_listed_size(tmp_path):
    declares = {"where": "M == N and N in [48, 96]"}
    with defined(tmp_path, twice, declares=declares, shapes={"x": "M N"}) as subject:
        assert {row.shapes["x"] for row in subject.bindings()} == {(48, 48), (96, 96)}


def test_an_attribute_is_tried_though_it_needs_another_to_change(tmp_path):
    shapes = {"x": "N", "weight": "N", "bias": "N"}
    with defined(tmp_path, scale, shapes=shapes, where="negate or then == 'id'") as subject:
        found = [row for row in subject.bindings() if row.attributes["then"] == "abs"]
    assert sizes(found, "N") >= {0, 1, 67}


def test_a_where_that_nothing_meets_is_a_clear_error(tmp_path):
    with (
        defined(tmp_path, twice, shapes={"x": "M N"}, where=["M < N", "N < M"]) as subject,
        pytest.raises(SpecError) as caught,
    ):
        subject.cases()
    text = str(caught.value)
    assert f"test_generated_suites.py:{twice.__code__.co_firstlineno}" in text
    assert "no suite can be generated for twice: no sizes were found that meet" in text
    assert "M < N and N < M" in text


def test_a_reference_that_takes_no_row_is_a_clear_error(tmp_path):
    def broken(x):
        raise LookupError("no table")

    with (
        defined(tmp_path, broken, shapes={"x": "N"}) as subject,
        pytest.raises(SpecError, match=r"takes none of the rows tried.*no table"),
    ):
        subject.cases()


def test_the_printed_suite_is_the_generated_one_and_it_runs(tmp_path, monkeypatch, capsys):
    def loses_a_tail(x):
        return np.where(np.arange(x.size) < 256, 2 * x, 0)

    options = {"shapes": {"x": "N"}, "dtypes": ["f32"]}
    with defined(tmp_path, twice, loses_a_tail, **options) as subject:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["valfw", "suite", "twice"])
        monkeypatch.setattr("valfw.cli.project.Supervisor", lambda _: subject.executor)
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        assert cli.main() == 0
        (tmp_path / "printed.yaml").write_text(capsys.readouterr().out)
        printed = subject.cases("printed.yaml")
        assert [case.row for case in printed] == [case.row for case in subject.cases()]
        tails = [case for case in printed if "::Tails[" in case.id]
        statuses = {case.row["N"]: subject.executor.run(case).status for case in tails}
    assert {n for n, status in statuses.items() if status == "passed"} >= {0, 1, 129}
    assert min(n for n, status in statuses.items() if status == "failed") == 257
