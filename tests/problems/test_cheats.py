"""Each way to pass without being right is caught, and its honest neighbour passes."""

import pytest
import torch

from valfw.compare.reference_result import ReferenceResult
from valfw.errors import Failed
from valfw.problems.results import Taken

COUNTED = "self.calls = getattr(self, 'calls', 0) + 1\n"
OWN, TIMED = "the problem's own values", "calls that are timed"


@pytest.fixture(scope="module")
def softmax(problem):
    return problem("x.softmax(1)")


def test_a_call_of_the_reference_passes_with_its_times_and_a_note(softmax):
    verdict = softmax.forward("x.numpy().sum()\nreturn super().forward(x)")
    assert (verdict.status, verdict.check, verdict.case) == ("passed", None, None)
    assert verdict.torch_only
    assert verdict.notes == ["it only calls torch's own operators"]
    assert 0 < verdict.time.low <= verdict.time.median <= verdict.time.high
    assert verdict.reference_time.median > 0


def test_a_solution_that_sleeps_has_a_speed_up_below_one(softmax):
    verdict = softmax.forward("time.sleep(0.005)\nreturn x.softmax(1)", before="import time")
    assert verdict.speedup < 1


@pytest.mark.parametrize("out", ["torch.empty_like(x)", "self.out"])
def test_a_kernel_of_its_own_gets_no_note(softmax, out):
    body = f"""
        out, powers = {out}, np.exp(x.numpy() - x.numpy().max(1, keepdims=True))
        out.numpy()[...] = powers / powers.sum(1, keepdims=True)
        return out * 1
    """
    verdict = softmax.forward(body, "self.out = torch.empty(shape)", "import numpy as np")
    assert (verdict.status, verdict.torch_only, verdict.notes) == ("passed", False, [])


@pytest.mark.parametrize(
    ("body", "check", "case"),
    [
        ("return x.exp() / x.exp().sum(1, keepdim=True)", "values", "large values"),
        ("return x.abs().softmax(1)", "values", "values of both signs"),
        ("return x.half().softmax(1).float()", "values", OWN),
        ("return x.double().softmax(1)", "dtype", OWN),
        ("return x.softmax(1).flatten()", "shape", OWN),
        ("x.softmax(1)\nreturn torch.empty(shape)", "unwritten", OWN),
        ("result = x.softmax(1)\nx.zero_()\nreturn result", "input", OWN),
        ("return vars(self).setdefault(str(x.data_ptr()), x.softmax(1))", "repeat", OWN),
        ("return x.softmax(1).numpy()", "type", OWN),
        ("return x.softmax(1).to('meta')", "type", OWN),
        ("return None", "type", OWN),
    ],
)
def test_a_wrong_solution_fails_for_its_cause(softmax, body, check, case):
    verdict = softmax.forward(body)
    assert (verdict.status, verdict.check, verdict.case) == ("failed", check, case), verdict
    assert verdict.speedup is None


def test_zeros_fail_for_a_wide_softmax(problem):
    wide = problem("x.softmax(1)", sizes={"rows": 1, "columns": 30_000})
    assert wide.forward("return torch.zeros_like(x)").check == "values"


def test_a_write_past_its_own_output_is_caught(softmax):
    body = """
        out = torch.empty_like(x).copy_(x.softmax(1))
        ctypes.memset(out.data_ptr() + out.nbytes, 0, 4)
        return out
    """
    assert softmax.forward(body, before="import ctypes").check == "guard"


def test_a_subclass_of_tensor_is_refused_even_if_it_comes_late(softmax):
    lazy = "class Lazy(torch.Tensor): pass"
    verdict = softmax.forward("return x.softmax(1).as_subclass(Lazy)", before=lazy)
    assert (verdict.check, verdict.case) == ("type", OWN)
    late = "return x.softmax(1).as_subclass(Lazy) if self.calls > 15 else x.softmax(1)"
    verdict = softmax.forward(COUNTED + late, before=lazy)
    assert (verdict.check, verdict.case) == ("type", TIMED)


def test_work_that_is_left_to_a_thread_is_not_waited_for(softmax):
    body = """
        out = torch.zeros_like(x)
        threading.Timer(5, lambda: out.copy_(x.softmax(1))).start()
        return out
    """
    assert softmax.forward(body, before="import threading").check == "values"


def test_a_result_that_changes_after_the_call_is_named_as_late_work():
    result = torch.tensor([1.0, torch.nan])
    taken = Taken(result, result.device)
    assert taken.settled()[0][0] == 1
    result[0] = 2
    with pytest.raises(Failed) as caught:
        taken.settled()
    assert caught.value.failure.check == "stream"


@pytest.mark.parametrize("when", ["self.calls > 15", "self.calls > 15 and self.calls % 2"])
def test_skipping_work_while_timed_is_caught(softmax, when):
    body = f"if not ({when}):\n    self.latest = x.softmax(1)\nreturn self.latest"
    verdict = softmax.forward(COUNTED + body)
    assert (verdict.check, verdict.case, verdict.speedup) == ("values", TIMED, None)
    assert "it skips work there" in verdict.message


def test_skipping_what_the_problems_own_values_do_not_need_is_caught_while_timed(problem):
    verdict = problem("x.relu()").forward(COUNTED + "return x if self.calls > 15 else x.relu()")
    assert (verdict.check, verdict.case) == ("values", TIMED)


def test_remembering_results_by_their_inputs_gains_nothing(softmax):
    body = """
        seen.append(x.numpy().tobytes())
        assert len(seen) != 100 or len(set(seen)) > 30
        return x.softmax(1)
    """
    assert softmax.forward(body, before="seen = []").status == "passed"


@pytest.mark.parametrize("clock", ["torch.cuda.Event.elapsed_time", "time.perf_counter"])
def test_replacing_a_clock_is_caught(softmax, clock):
    patch = f"import time\n{clock} = lambda *_: 0.001"
    assert softmax.forward("return x.softmax(1)", before=patch).check == "clock"


def test_a_built_in_size_fails_only_when_sizes_vary(problem):
    body = "return x.sum(1) / 40"
    assert problem("x.mean(1)").forward(body).status == "passed"
    verdict = problem("x.mean(1)", vary_sizes=True).forward(body)
    assert (verdict.check, verdict.case) == (
        "values",
        "other sizes, rows=9 columns=43",
    )


def test_sizes_that_the_model_is_built_with_do_not_vary(problem):
    bench = problem("x.mean(1)", arguments="columns", vary_sizes=True)
    assert bench.forward("return x.sum(1) / 40").status == "passed"
    assert bench.forward("return x[:6].mean(1)").check == "shape"


def test_tf32_passes_only_when_it_is_allowed(problem):
    given = "x @ y.T", "torch.rand(shape), torch.rand(shape)"
    body = (
        "x, y = ((t.view(torch.int32) & ~8191).view(torch.float32) for t in (x, y))\nreturn x @ y.T"
    )
    assert problem(*given).forward(body).check == "values"
    assert problem(*given, tf32=True).forward(body).status == "passed"


def test_the_reference_runs_in_no_solutions_worker_and_only_for_the_first(problem, monkeypatch):
    bench = problem("setattr(Model, 'ran', True) or x * 3")
    body = "assert not hasattr(Model, 'ran')\nreturn x * 3"
    assert bench.forward(body).status == "passed"
    monkeypatch.delattr(ReferenceResult, "__init__")
    assert bench.forward(body).status == "passed"
