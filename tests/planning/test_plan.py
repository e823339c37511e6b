"""From arguments, suites and what kernels declare, to cases. No kernel runs."""

import json
from unittest import mock

import pytest
from msgspec.structs import replace

import valfw
from valfw.engine.executor import InProcess
from valfw.errors import SpecError, UsageError
from valfw.model.binding import Binding
from valfw.names import CROSSED_FORMS
from valfw.operators import registry
from valfw.planning.plan import Plan
from valfw.settings import Settings

ROW = {"shape": [3]}
TESTS = {
    "Quick": {"mode": "precommit", "dataset": {"shape": [[1], [2]]}},
    "Slow": {"mode": "nightly", "dataset": {"shape": [[3]]}},
    "Group": {
        "tests": {
            "Always": {"dataset": {"shape": [[4]]}},
            "Off": {"mode": "disabled", "dataset": {"shape": [[5]]}},
        }
    },
}


@pytest.fixture
def plan_for(project):
    """Makes the plan for some kernels, each given as its backend's name and its options."""

    def executor_for(name, operator, options):
        backend = valfw.Backend(name)
        backend.kernel(operator, **options)(lambda *tensors, **attributes: None)
        folders = project.path, project.path
        return InProcess(Settings(*folders, backends=(name,), make_backend=lambda: backend))

    def make(kernels=None, operator="exp", **settings):
        kernels = kernels or {"mine": {}}
        executors = [executor_for(name, operator, options) for name, options in kernels.items()]
        backends = {}
        for executor in executors:
            backends |= executor.catalog().backends
        catalog = replace(executor.catalog(), backends=backends, names=tuple(backends))
        return Plan(Settings(project.path, project.path, **settings), catalog, executor)

    with mock.patch.dict(registry._project, clear=True):
        yield make


def write_suite(project, tests, operator="exp", name="suites/s.yaml"):
    project.write(name, json.dumps({"operator": operator, "tests": tests}))


def write_rows(project, rows, operator="exp", **keys):
    write_suite(project, {"T": {"dataset": {"table": rows}, **keys}}, operator)


def planned(plan, *arguments):
    return [
        one
        for path, wanted in plan.select(arguments).wanted.items()
        for _, of_test in plan.suite(path, wanted)
        for one in of_test
    ]


def cases(plan, *arguments):
    return [case for case, _ in planned(plan, *arguments)]


def sizes(plan, *arguments):
    return [case.row["shape"][0] for case in cases(plan, *arguments)]


@pytest.mark.parametrize(
    ("mode", "inside", "expected"),
    [
        ("precommit", [""], [1, 2, 4]),
        ("nightly", [""], [3, 4]),
        ("all", [""], [1, 2, 3, 4, 5]),
        ("precommit", ["::Group"], [4]),
        # A test that is named runs whatever its mode.
        ("precommit", ["::Slow"], [3]),
        ("precommit", ["", "::Slow"], [1, 2, 3, 4]),
        ("precommit", ["::Quick[mine-shape:2]"], [2]),
        ("precommit", ["::Quick", "::Quick[mine-shape:2]"], [1, 2]),
    ],
)
def test_the_mode_and_the_arguments_select_cases(project, plan_for, mode, inside, expected):
    write_suite(project, TESTS)
    assert sizes(plan_for(mode=mode), *(f"suites/s.yaml{part}" for part in inside)) == expected


@pytest.mark.parametrize("name", ["Qui", "Always", "Quick[mine-shape:3]", "Quick[other-shape:1]"])
def test_a_name_that_matches_nothing_is_an_error(project, plan_for, name):
    write_suite(project, TESTS)
    with pytest.raises(UsageError, match="has no test or case"):
        cases(plan_for(), "suites/s.yaml::Slow", f"suites/s.yaml::{name}")


def test_a_bare_name_is_the_projects_suite_before_the_built_in_one(project, plan_for):
    [builtin] = plan_for().select(["exp"]).wanted
    assert not builtin.is_relative_to(project.path)
    write_suite(project, TESTS, name="suites/exp.yaml")
    assert list(plan_for().select(["exp"]).wanted) == [project.path / "suites/exp.yaml"]


def test_an_operator_without_a_suite_gets_a_generated_one(project, plan_for):
    valfw.operator("twice", shapes={"x": "N"})(lambda x: 2 * x)
    write_suite(project, {"T": {"dataset": {"N": [3]}}}, "twice")
    assert [path.name for path in plan_for(operator="twice").select([]).wanted] == ["s.yaml"]
    (project.path / "suites/s.yaml").unlink()
    assert "twice.yaml" in [path.name for path in plan_for(operator="twice").select([]).wanted]


def test_shards_share_out_the_rows_and_keep_their_backends_together(project, plan_for):
    write_rows(project, [{"shape": [n]} for n in range(30)])
    shards = [sizes(plan_for({"a": {}, "b": {}}, shard=(i, 3))) for i in (1, 2, 3)]
    assert sorted(size for shard in shards for size in shard[::2]) == list(range(30))
    for shard in shards:
        assert shard
        assert shard[::2] == shard[1::2]


@pytest.mark.parametrize(
    ("options", "taken", "left"),
    [
        ({"dtypes": ["f16"]}, {"dtype": "f16"}, {}),
        ({"dtypes": {"out": ["f16"]}}, {"dtype": "f16"}, {"dtype": "f64"}),
        ({"memory": ["contiguous"]}, {}, {"memory": "padded"}),
        ({"memory": {"out": ["contiguous"]}}, {"x.memory": "padded"}, {"out.memory": "padded"}),
        ({"inplace": False}, {}, {"inplace": "x"}),
        ({"where": "x.size % 4 == 0"}, {"shape": [8]}, {"shape": [9]}),
    ],
)
def test_a_kernel_gets_only_the_rows_that_it_declares(project, plan_for, options, taken, left):
    write_rows(project, [ROW | taken, ROW | left])
    plan = plan_for({"picky": options, "any": {"inplace": True}})
    assert [(case.backend, case.row) for case in cases(plan)] == [
        ("picky", ROW | taken),
        ("any", ROW | taken),
        ("any", ROW | left),
    ]
    assert plan.not_offered == {("exp", "picky"): 1}


def test_a_kernel_that_takes_only_empty_rows_is_not_checked(project, plan_for):
    write_rows(project, [{"shape": [0]}, {"shape": [3]}])
    plan = plan_for({"picky": {"where": "x.size % 4 == 0"}, "any": {}})
    assert sizes(plan) == [0, 0, 3]
    assert plan.coverage.unchecked() == ["exp on picky takes none of the rows that have elements"]


def test_a_test_may_be_for_some_backends(project, plan_for):
    write_rows(project, [ROW], backends=["b"])
    assert [case.backend for case in cases(plan_for({"a": {}, "b": {}}))] == ["b"]


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        (["f32", "f16"], [None, "f16"]),
        (["f16", "bf16"], ["f16", "bf16"]),
        (["f16", "bf16", "f32", "f64"], [None]),
    ],
)
def test_retype_runs_a_row_in_the_dtypes_of_a_kernel_that_has_few(
    project, plan_for, declared, expected
):
    write_rows(project, [ROW], retype=True)
    plan = plan_for({"mine": {"dtypes": declared}})
    assert [case.row.get("dtype") for case in cases(plan)] == expected


def test_a_kernel_gets_the_part_of_a_variation_that_it_takes_and_no_case_twice(project, plan_for):
    write_rows(project, [ROW], vary=["memory", "fill"])
    plan = plan_for({"mine": {"memory": {"out": ["contiguous"]}}})
    found = cases(plan)
    bindings = [Binding(plan.catalog.operators["exp"], case.row) for case in found]
    assert {binding.memory("out") for binding in bindings} == {"contiguous"}
    pairs = {(binding.memory("x"), binding.fill("x")) for binding in bindings}
    assert {form for form, fill in pairs if fill == "special"} == set(CROSSED_FORMS)
    assert len({case.id for case in found}) == len(found)


def test_only_an_input_of_the_outputs_shape_is_overwritten(project, plan_for):
    write_rows(project, [{"a.shape": [3], "b.shape": [2, 3]}], "add", vary=["inplace"])
    plan = plan_for({"mine": {"inplace": True}}, "add")
    assert [case.row.get("inplace") for case in cases(plan)] == [None, "b"]


def test_a_case_has_its_tests_keys_and_the_runs_seed(project, plan_for):
    write_rows(project, [ROW | {"dtype": "f16"}], timeout=7, tolerance="exact")
    [case] = cases(plan_for(seed=5, timeout=1))
    assert case.id == "suites/s.yaml::T[mine-shape:3-dtype:f16]"
    assert (case.seed, case.timeout, case.tolerance) == (5, 7, "exact")


def test_known_failures_read_the_defaults_of_a_row(project, plan_for):
    write_rows(project, [ROW, ROW | {"dtype": "f16"}])
    known = project.write(
        "known.yaml",
        """
        - {where: dtype == "f32", reason: this}
        - {where: dtype == "f64", reason: neither}
        """,
    )
    plan = plan_for(known=(known,))
    assert [[entry.reason for entry in entries] for _, entries in planned(plan)] == [["this"], []]
    [warning] = plan.warnings()
    assert warning.endswith("matches no case: neither")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([ROW, ROW | {"note": "again"}], "two rows of T have one id: shape:3"),
        ([ROW | {"dtype": "i32"}], "exp takes .*, not i32"),
        ([ROW | {"memory": "broadcast", "inplace": "x"}], "cannot be inplace"),
        ([{"dtype": "f32"}], "lacks the column 'shape'"),
    ],
)
def test_a_bad_row_is_an_error_and_not_left_out(project, plan_for, rows, words):
    write_rows(project, rows)
    with pytest.raises(SpecError, match=rf"s\.yaml:1.*{words}"):
        cases(plan_for())


def test_retype_leaves_out_rows_that_a_rule_refuses_in_that_dtype(project):
    project.kernels("backend.function('clamp', dtypes=['i8'])(lambda x, *, low, high: x)")
    listed = project.valfw("list", "clamp", "--backend", "kernels.py").stdout.splitlines()
    assert any("dtype:i8" in case for case in listed)
    assert [case for case in listed if "low:-0.3" in case] == []


def test_a_built_in_test_that_names_other_floats_still_reaches_a_kernel(project):
    project.kernels("backend.function('resize', dtypes=['bf16'])(lambda x, **attributes: x)")
    listed = project.valfw("list", "resize", "--backend", "kernels.py").stdout.splitlines()
    assert len(listed) == len(set(listed))
    assert sum("LargeResults" in case and "dtype:bf16" in case for case in listed) == 4
