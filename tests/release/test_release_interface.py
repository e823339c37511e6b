"""The release's names, parameters, flags and settings. A later version may have more.

The options of `kernel` and `function` are in project/kernels.py, and the flags of `valfw report`
in test_release_reports.py.
"""

import inspect
import json
import shutil
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import valfw

NAMES = {
    "Backend",
    "OpenCLBackend",
    "TensorInfo",
    "TorchBackend",
    "Unavailable",
    "Unsupported",
    "ValfwError",
    "View",
    "fixture",
    "operator",
    "parametrize",
    "rows",
}
# Each lambda stands for the released signature.
FUNCTIONS = {
    "Backend": lambda name, *, known=None: ...,
    "OpenCLBackend": lambda name, *, device=None, known=None: ...,
    "TorchBackend": lambda name, *, device=None, known=None: ...,
    "TensorInfo": lambda shape, dtype: ...,
    "TensorInfo.request_padding": lambda self, elements: ...,
    "View": lambda buffer, offset, shape, strides, dtype: ...,
    "fixture": lambda name, *, columns=(): ...,
    "operator": lambda name, *, outputs=("out",), bound=None, check=None: ...,
    "parametrize": lambda name: ...,
    "rows": lambda name, seed=0: ...,
}
BACKEND_METHODS = {
    "kernel": lambda operator: ...,
    "function": lambda operator: ...,
    "start": lambda: ...,
    "upload": lambda data: ...,
    "download": lambda buffer: ...,
    "overwrite": lambda buffer, data: ...,
    "synchronize": lambda: ...,
    "wrap": lambda view: ...,
    "to_numpy": lambda result: ...,
}


def assert_takes_the_calls_of(released, function):
    old, new = inspect.signature(released).parameters, inspect.signature(function)
    positional = [name for name, p in old.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
    assert list(new.parameters)[: len(positional)] == positional
    new.bind(*positional, **{name: name for name in old if name not in positional})
    new.bind(**dict.fromkeys(old))
    new.bind(*(name for name, p in old.items() if p.default is p.empty))


def test_the_names_are_public():
    assert set(valfw.__all__) >= NAMES
    assert [name for name in NAMES if not hasattr(valfw, name)] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_parameters(name):
    assert_takes_the_calls_of(FUNCTIONS[name], attrgetter(name)(valfw))


@pytest.mark.parametrize("kind", ["Backend", "OpenCLBackend", "TorchBackend"])
def test_the_members_of_a_backend(kind):
    backend = getattr(valfw, kind)("mine")
    assert isinstance(backend, valfw.Backend)
    assert backend.name == "mine"
    assert {"contiguous", "offset", "padded", "stepped"} <= set(backend.memory_forms)
    for name, released in BACKEND_METHODS.items():
        assert_takes_the_calls_of(released, getattr(backend, name))


def test_the_members_for_devices(project):
    # `dir`, because reading one of them opens a device.
    assert "device" in dir(valfw.TorchBackend("mine"))
    backend = valfw.OpenCLBackend("mine")
    assert {"context", "device", "queue"} <= set(dir(backend))
    program = backend.program(project.write("a.cl", ""), project.write("b.cl", ""))
    assert_takes_the_calls_of(lambda name, global_size, local_size: ..., program.launch)
    inspect.signature(program.launch).bind("name", 64, None, "x", "out", defines={})


def test_the_members_of_tensors():
    info = valfw.TensorInfo([2, 3], "f16")
    assert (info.shape, info.dtype, info.ndim, info.size) == ((2, 3), np.float16, 2, 6)
    assert (info.valid_region, info.resizable) == ((2, 3), True)

    view = valfw.View("buffer", 64, (2, 3), (24, -4), np.dtype(np.float32))
    assert (view.buffer, view.offset, view.strides) == ("buffer", 64, (24, -4))
    assert (view.shape, view.dtype, view.ndim, view.size) == ((2, 3), np.float32, 2, 6)
    assert (view.element_offset, view.element_strides) == (16, (6, -1))


@pytest.mark.parametrize("name", ["Unavailable", "Unsupported"])
def test_the_errors_share_a_base(name):
    with pytest.raises(valfw.ValfwError, match="why"):
        raise getattr(valfw, name)("why")


@pytest.fixture
def unconfigured(project):
    """The project of the stored reports without its settings, so that each must be given."""
    shutil.copytree(Path(__file__).parent / "reports/project", project.path, dirs_exist_ok=True)
    (project.path / "pytest.ini").unlink()
    return project


RUN_OPTIONS = {
    "backend": "kernels.py",
    "known": "known.yaml",
    "mode": "nightly",
    "seed": "7",
    "shard": "1/1",
    "timeout": "60",
    "report-json": "out.json",
    "save": "saved",
}
SETTINGS = """
[tool.pytest.ini_options]
valfw_suites = ["suite.yaml"]
valfw_datasets = ["datasets"]
valfw_modules = ["kernels.py"]
valfw_backends = ["mine"]
valfw_known = ["known.yaml"]
valfw_mode = "nightly"
valfw_seed = "7"
valfw_shard = "1/1"
valfw_timeout = "60"
valfw_report_json = "out.json"
valfw_save = "saved"
"""


def assert_the_options_take_effect(project, command):
    done = project.shell(command)
    assert done.returncode == 1, done.text
    report = json.loads((project.path / "out.json").read_text(encoding="utf-8"))
    assert (report["mode"], report["seed"]) == ("nightly", 7)
    assert (report["shard"]["index"], report["shard"]["count"]) == (1, 1)
    assert {case["backend"] for case in report["cases"]} == {"mine"}
    assert "xfailed" in {case["status"] for case in report["cases"]}
    assert not any(case.get("shrunk") for case in report["cases"])
    with np.load(min((project.path / "saved").glob("*.npz"))) as saved:
        assert {"x", "out", "out_expected"} <= set(saved)


def test_the_flags_of_run(unconfigured):
    flags = " ".join(f"--{name} {value}" for name, value in RUN_OPTIONS.items())
    assert_the_options_take_effect(unconfigured, f"valfw run suite.yaml {flags} --no-shrink")


def test_the_flags_of_pytest(unconfigured):
    unconfigured.write("pytest.ini", "[pytest]\nvalfw_suites = suite.yaml")
    flags = " ".join(f"--valfw-{name}={value}" for name, value in RUN_OPTIONS.items())
    assert_the_options_take_effect(unconfigured, f"pytest {flags} --valfw-no-shrink")


def test_the_settings(unconfigured):
    unconfigured.write("pyproject.toml", SETTINGS)
    assert_the_options_take_effect(unconfigured, "pytest --valfw-no-shrink")


@pytest.mark.parametrize(
    "arguments",
    [
        "--version",
        "--help",
        "run -h",
        "list softmax --backend numpy --mode precommit --seed random --count",
        "lint suite.yaml --backend kernels.py --known known.yaml",
        "doctor --backend kernels.py",
        "operators exp softmax --backend kernels.py",
        "schema",
        # An audit takes long. An unknown flag is refused even beside --help.
        "audit suite.yaml --backend kernels.py --mode all --seed 7 --help",
    ],
)
def test_the_other_commands(unconfigured, arguments):
    done = unconfigured.shell(f"valfw {arguments}")
    assert done.returncode == 0, done.text
    assert done.stdout


def test_list_gives_json_by_shard(unconfigured):
    command = "valfw list suite.yaml::Half --backend kernels.py --seed 7 --shard 1/1 --json"
    first = json.loads(unconfigured.shell(command).stdout.splitlines()[0])
    released = {
        "id": "suite.yaml::Half[mine-shape:3-dtype:f16]",
        "operator": "exp",
        "backend": "mine",
        "fixture": "run",
        "params": {"shape": [3], "dtype": "f16"},
    }
    assert first.items() >= released.items()


def test_init_starts_a_project(project):
    assert project.valfw("init", "new").returncode == 0
    done = project.shell("cd new && valfw list --count")
    assert int(done.stdout) > 0, done.text
