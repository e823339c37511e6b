"""A kernel in a runner meets the same checks as one in Python, and gets the same messages."""

import numpy as np
import pytest
from targets import STRICT, build

import valfw
from valfw.errors import CannotStart, RegistrationError
from valfw.names import CROSSED_FORMS

BY_CHANNEL = {"weight.quant": {"axis": 0}}
LINEAR = {"x.shape": [3, 7], "weight.shape": [5, 7]}


def test_right_kernels_pass(target, runner):
    rows = [
        *(("relu", {"shape": [3, 5, 7], "x.memory": form}) for form in CROSSED_FORMS),
        *(("relu", {"shape": [3, 5], "out.memory": f}) for f in ("padded", "reversed", "offset")),
        ("relu", {"shape": [3, 5], "inplace": "x", "memory": "stepped"}),
        ("relu", {"shape": []}),
        ("relu", {"shape": [4, 0]}),
        ("relu", {"shape": [300, 301]}),  # more than a pipe holds
        ("clamp", {"shape": [33], "low": -0.25, "high": None}),
        ("clamp", {"shape": [33], "low": None, "high": 0}),
        ("transpose", {"shape": [2, 3, 4], "perm": [2, 0, 1]}),
        ("channel_shuffle", {"shape": [2, 6, 3, 5], "groups": 2, "layout": "NCHW"}),
        ("channel_shuffle", {"shape": [2, 6, 3, 5], "groups": 3, "layout": "NHWC"}),
        ("linear", LINEAR | {"bias.present": True}),
        ("linear", LINEAR | {"bias.present": False}),
        ("linear", LINEAR | {"dtype": "qi8", "bias.present": True}),
        ("linear", LINEAR | {"dtype": "qi8", "bias.present": True} | BY_CHANNEL),
        ("cast", {"shape": [3, 7], "dtype": "u4", "to": "f32"}),
    ]
    mine = target(runner)
    records = [mine.run(row, operator) for operator, row in rows]
    assert [(r.params, r.message) for r in records if r.status != "passed"] == []


def test_the_runner_declares_its_kernels(target, runner, capsys):
    mine = target(runner)
    kernels = mine.catalog.backends["mine"].kernels
    assert (kernels["relu"].inplace, kernels["relu"].dtypes) == (True, {"x": ("f32",)})
    assert kernels["relu"].memory["x"] == CROSSED_FORMS
    assert [name for name in kernels if "quant" in kernels[name].opted_in] == ["linear"]
    mine.run({"shape": [3], "dtype": "u4", "to": "f32", "saturate": True}, "cast")
    assert "saturate=1" in capsys.readouterr().out


def beside(array, elements):
    address = array.ctypes.data + elements * array.itemsize
    return np.ctypeslib.as_array((np.ctypeslib.ctypes.c_float * 1).from_address(address))


IN_PYTHON = {
    "wrong": lambda x, out: np.add.at(out, 2, 1),
    "writes after": lambda x, out: beside(out, 9).fill(1),
    "writes before": lambda x, out: beside(out, -2).fill(1),
    "writes gap": lambda x, out: beside(out, 1).fill(out[0]),
    "changes input": lambda x, out: x[1:2].fill(7),
}


@pytest.mark.parametrize(
    ("fault", "check"),
    [*zip(IN_PYTHON, ["values", "guard", "guard", "guard", "input"], strict=True)],
)
def test_a_fault_reads_as_it_does_in_python(target, runner, attempt, fault, check):
    def relu(x, out):
        np.maximum(x, 0, out=out)
        IN_PYTHON[fault](x, out)

    row = {"shape": [9], "memory": "stepped" if fault == "writes gap" else "contiguous"}
    remote, local = target(runner, fault).run(row), attempt("relu", relu, row)
    assert (remote.check, remote.message) == (check, local.message)


@pytest.mark.parametrize(
    ("fault", "row", "check", "words"),
    [
        ("leaves one", {}, "unwritten", "1 of 16 elements is unwritten"),
        ("caches", {}, "unwritten", "16 of 16 elements are unwritten"),
        ("clears first", {"inplace": "x"}, "values", "each is 0"),
        ("reads after", {}, "crash", "a protected page lay right after each tensor"),
        ("reads after", {"shape": [7], "memory": "offset"}, "crash", "right after each"),
        ("reads before", {}, "crash", "a protected page lay right before each tensor"),
        ("prints and crashes", {}, "crash", "in the kernel\n  it printed:\n    <16 elements>"),
        ("exits", {}, "crash", "the process exited with status 0 in the kernel"),
        ("validator aborts", {}, "crash", "killed by SIGABRT"),
        ("fails", {}, "exception", "the kernel failed: status -3"),
        ("misspells", {}, "exception", "the operator has no tensor named y"),
        ("skips", {}, None, "16 is too many"),
    ],
)
def test_a_fault_costs_its_own_case_alone(target, runner, fault, row, check, words):
    mine = target(runner, fault)
    record = mine.run({"shape": [16]} | row)
    assert (record.check, words in record.message) == (check, True), record.message
    assert mine.run({"shape": [2, 3], "perm": [1, 0]}, "transpose").status == "passed"


def test_a_hang_is_ended_on_the_target(target, runner):
    mine = target(runner, "prints and hangs")
    record = mine.run({"shape": [9]}, timeout=0.2)
    assert record.check == "timeout"
    assert record.message == (
        "the kernel did not return within the limit of 0.2 s\n  it printed:\n    <9 elements>"
    )
    assert mine.run({"shape": [4]}).status == "passed"


@pytest.mark.parametrize("habit", ["prints", "reads stdin", "forks", "greets"])
def test_a_kernel_cannot_reach_the_protocol(target, runner, habit):
    assert target(runner, habit).run({"shape": [9]}).status == "passed"


def test_a_flood_keeps_its_start_and_its_end(target, runner):
    message = target(runner, "floods").run({"shape": [9]}).message
    assert ("line 0 of" in message, "line 20000 of" in message) == (True, True)
    assert ("left out" in message, len(message) < 150_000) == (True, True)


@pytest.mark.parametrize(
    ("fault", "operator", "dtype", "valid", "check"),
    [
        ("", "relu", "f32", True, None),
        ("", "relu", "u8", False, None),
        ("", "relu", "i8", True, "verdict"),
        ("accepts all", "relu", "u8", False, "verdict"),
        ("", "clamp", "f32", True, None),
        ("", "clamp", "i8", True, "verdict"),
    ],
)
def test_validation(target, runner, fault, operator, dtype, valid, check):
    row = {"shape": [3], "dtype": dtype, "valid": valid}
    limits = {"low": 0, "high": 1} if operator == "clamp" else {}
    record = target(runner, fault).run(row | limits, operator, "validate")
    assert (record.status, record.check) == ("failed" if check else "passed", check)


def test_the_reply_has_the_duration_of_the_call(target, runner):
    mine = target(runner, "sleeps")
    mine.run({"shape": [9]})
    assert mine.backend._timer.nanoseconds >= 20_000_000


def test_the_header_is_also_cxx_where_exceptions_are_verdicts(target, tmp_path_factory):
    runner = build(tmp_path_factory.mktemp("cxx"), "c++", "-x", "c++", "-std=c++11", *STRICT)
    assert target(runner).run({"shape": [9]}).status == "passed"
    thrown = target(runner, "throws").run({"shape": [9]})
    assert (thrown.check, "out of scratch" in thrown.message) == ("exception", True)
    refused = target(runner, "throws refusal").run({"shape": [9]})
    assert refused.message.startswith("ValueError: too long")


@pytest.mark.parametrize(
    ("operator", "options", "words"),
    [
        ("rleu", "", "unknown operator 'rleu'; did you mean 'relu'?"),
        ("exp", "dtype: [f32]", "unknown option 'dtype'; did you mean 'dtypes'?"),
        ("exp", "dtypes: [f32", "options are like"),
        ("exp", "infer: true", "the option infer is for Python kernels"),
        ("exp", "opt_in: [fast]", "unknown opt_in 'fast'"),
    ],
)
def test_a_bad_registration_is_named(target, runner, operator, options, words):
    with pytest.raises(valfw.ValfwError) as caught:
        target(runner, "", operator, options)
    assert f"kernel for {operator!r}: {words}" in str(caught.value)


def test_mistakes_in_setting_up_are_named(target, runner):
    with pytest.raises(CannotStart, match="two kernels are registered for relu"):
        target(runner, "", "relu", "")
    with pytest.raises(CannotStart, match="registers no kernel"):
        target(runner, "has none")
    with pytest.raises(RegistrationError, match="command is a list"):
        valfw.RemoteBackend("mine", "ssh board ./runner")
    with pytest.raises(RegistrationError, match="the runner registers its kernels"):
        valfw.RemoteBackend("mine", ["./runner"]).kernel("relu")
