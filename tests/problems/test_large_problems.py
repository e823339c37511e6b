"""A large problem gets fewer calls, and one that cannot fit is refused at once."""

import pytest

from valfw.errors import SpecError

COUNTED = "self.calls = getattr(self, 'calls', 0) + 1\n"


@pytest.fixture(scope="module")
def relu(problem):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("valfw.problems.problem.LARGE_ELEMENTS", 100)
        return problem("x.relu()")


def test_right_solutions_pass_one_after_the_other(relu):
    verdicts = [relu.forward("return x.clamp(min=0)") for _ in range(2)]
    assert [(v.status, v.torch_only) for v in verdicts] == [("passed", True)] * 2
    assert not any("proves little" in note for note in verdicts[0].notes)


@pytest.mark.parametrize(
    ("body", "check", "case"),
    [
        ("return x.clone()", "values", "values of both signs"),
        ("return x.clamp(0, 20)", "values", "large values"),
        ("return x.relu_().clone()", "input", "values of both signs"),
        ("return vars(self).setdefault('kept', x.relu())", "repeat", "the problem's own values"),
        (COUNTED + "return x if self.calls > 7 else x.relu()", "values", "calls that are timed"),
    ],
)
def test_cheats_are_still_caught(relu, body, check, case):
    verdict = relu.forward(body)
    assert (verdict.check, verdict.case) == (check, case)


def test_tensors_of_megabytes_reach_a_solution_and_come_back(problem):
    wide = problem("x + y", "torch.rand(shape), torch.rand(shape)", sizes={"columns": 50_000})
    assert wide.forward("return y + x").status == "passed"
    assert wide.forward("y[-1, -1] = 0\nreturn y + x").check == "input"


@pytest.mark.parametrize(
    ("result", "rows", "said"),
    [("x", 1 << 30, "an input of 1073741824x40"), ("x @ x.T", 1 << 16, "a result of 65536x65536")],
)
def test_a_tensor_past_the_limit_is_refused(problem, result, rows, said):
    with pytest.raises(SpecError, match=f"{said} is past the limit .* with --set"):
        problem(result, sizes={"rows": rows})


def test_a_problem_that_memory_cannot_hold_is_refused(problem, monkeypatch):
    monkeypatch.setattr("valfw.problems.room.host_room", lambda dense: 1 << 30)
    with pytest.raises(SpecError, match=r"of memory, and 1\.0 GiB are free"):
        problem("x", sizes={"rows": 1 << 20})
