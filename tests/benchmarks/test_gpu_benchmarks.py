"""What can be checked of the GPU's benchmarks on the CPU, and under Triton's interpreter."""

import ast
import json
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

ALL, NONE = "1 of 1 (100.0%)", "0 of 1 (0.0%)"


@pytest.fixture(autouse=True)
def _torch_with_one_thread(needs):
    needs("torch")
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def test_verdicts_tells_a_planted_triton_fault_from_its_fix(sample, table, checkout, needs):
    needs("triton")
    text = sample("gpu.verdicts held_out --only 'epilogue casts' --small --device cpu --log log")
    rows = table(text)
    # The judges are valfw, assert_close, 1e-2 and twice PyTorch's error.
    assert rows["faults caught"] == [ALL, ALL, NONE, ALL]
    assert rows["their fixed versions blamed"][0] == NONE
    lines = map(json.loads, (checkout.path / "log").read_text().splitlines())
    assert [line["kind"] for line in lines] == ["fixed", "fault"]


def test_verdicts_passes_torchs_matmul_and_its_gradients():
    import torch

    from benchmarks.gpu.verdicts import Job, lines_of

    lines = lines_of(Job("torch", "cublas matmul", torch.float32, "cpu", small=True))
    assert {line["kind"]: line["valfw"] for line in lines} == {"small": False, "made up": False}


def source_of(module):
    """Without importing it, since FlagGems looks for a GPU. None if it is not installed."""
    package, *path = module.split(".")
    if spec := find_spec(package):
        return Path(spec.origin).parent.joinpath(*path).with_suffix(".py").read_text()
    return None


def test_each_planted_edit_applies_where_its_module_is_installed():
    from benchmarks.kernels.gpu.faults import SETS
    from benchmarks.kernels.gpu.workloads import WORKS

    faults = [fault for faults in SETS.values() for fault in faults]
    assert {fault.work for fault in faults} <= WORKS.keys()
    applied = set()
    for module, edit in (fault.planted for fault in faults if fault.planted):
        assert edit.new != edit.old
        assert edit.new.count("\n") == edit.old.count("\n"), edit
        if source := source_of(module):
            ast.parse(edit.apply(source, module))
            applied.add(module.partition(".")[0])
    assert "benchmarks" in applied


def test_an_edit_whose_text_is_gone_is_refused():
    from benchmarks.kernels.gpu.faults.edit import Edit

    with pytest.raises(ValueError, match="library has 'x - m' 0 times, not 1"):
        Edit("x - m", "x").apply("e = exp(x - top)", "library")


def test_every_kernel_imports_and_fits_its_operator(checkout, needs):
    needs("triton", "numba", "pyopencl")
    checkout.write(
        "register.py",
        """
        import sys
        from importlib import import_module
        from pkgutil import walk_packages
        from types import SimpleNamespace

        from benchmarks import kernels
        from benchmarks.kernels.faults import load


        class Absent(SimpleNamespace):
            "Stands in for a library whose kernels are registered here and never called."

            def __getattr__(self, name):
                if name.startswith("_"):
                    raise AttributeError(name)
                return lambda x: None


        works = ("rms_norm", "layer_norm", "swiglu", "rope", "cross_entropy")
        for name in ("flag_gems", *(f"liger_kernel.ops.{work}" for work in works)):
            sys.modules[name] = Absent()
        for module in walk_packages(kernels.__path__, f"{kernels.__name__}."):
            import_module(module.name)
        for fault in load():
            fault.backend(bug=True)
        print(*{fault.family for fault in load()})
        """,
    )
    done = checkout.shell("FAULTS= python register.py")
    assert done.returncode == 0, done.text
    assert set(done.stdout.split()) >= {"catalogue", "hidden", "in_numba", "in_opencl", "own"}


def test_hidden_finds_a_stray_write_of_a_triton_kernel(sample, table, needs):
    needs("triton")
    text = sample("hidden --gpu --only triton_row_means_stored_without_mask --stages nightly")
    assert "wrote to elements outside" in text
    assert table(text)["stray write"] == ["1", "0", "0", "0", "0"]


def test_low_precision_rejects_a_dropped_scale(sample):
    text = sample("gpu.low_precision --device cpu --only 'a dropped scale in _int_mm'")
    assert "passes 0 of 4" in text
    assert "1 of 1 are as they should be" in text


def test_low_precision_passes_each_right_kernel_and_fails_each_faulty_one():
    from benchmarks.gpu.low_precision import KERNELS, Job, judge

    verdicts = {name: judge(Job(name, "cpu", side=128)) for name in KERNELS}
    assert {name: v.text for name, v in verdicts.items() if not v.as_it_should_be} == {}


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("cumsum_in_16_bits", "expected 2050, got 2050.0"),
        ("avg_pool_backward_channels_last", "torch.channels_last [2.5, 3.5, 4.5]"),
    ],
)
def test_a_reproducer_shows_the_right_answer_on_the_cpu(name, answer, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["reproduce", name, "--device", "cpu"])
    import_module("benchmarks.gpu.reproduce").main()
    assert answer in capsys.readouterr().out
