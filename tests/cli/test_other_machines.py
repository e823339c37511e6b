"""What differs on other systems, accounts and kinds of GPU, as far as it can be shown here."""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import valfw
from valfw import caches, cli
from valfw.backends import torch_backend
from valfw.engine import process
from valfw.engine.supervisor import Supervisor
from valfw.model.case import Case
from valfw.settings import Settings


@pytest.mark.timeout(120)
def test_many_failures_pass_through_a_socket_of_8_kib(project, monkeypatch):
    monkeypatch.setattr(process, "_SOCKET_BYTES", 4096 if sys.platform == "linux" else 8192)
    path = project.kernels("backend.function('exp')(lambda x: x)")
    cases = [Case(f"{n}", "exp", "mine", "run", {"shape": [40, 60 + n]}) for n in range(100)]
    with Supervisor(Settings(project.path, project.path, backends=(str(path),))) as supervisor:
        supervisor.catalog()
        for i, case in enumerate(cases):
            assert supervisor.run(case, lambda i=i: cases[i + 1 : i + 65]).check == "values"


def test_windows_gets_one_line(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "win32")
    assert cli.main() == 4
    [line] = capsys.readouterr().err.splitlines()
    assert "WSL" in line
    with pytest.raises(valfw.ValfwError, match="WSL"):
        _ = valfw.check


@pytest.mark.parametrize("kind", ["cuda", "xpu", "mps"])
def test_a_gpu_of_any_kind_is_chosen_and_waited_for(monkeypatch, kind):
    monkeypatch.delenv("VALFW_TORCH_DEVICE", raising=False)
    waits = []
    for other in ("cuda", "xpu", "mps"):
        monkeypatch.setattr(getattr(torch, other), "is_available", lambda o=other: o == kind)
    monkeypatch.setattr(getattr(torch, kind), "synchronize", lambda *device: waits.append(device))
    device = torch.device(kind, 0)
    trial = SimpleNamespace(device=device, cpu=lambda: None)
    monkeypatch.setattr(torch, "ones", lambda _, device: trial if device == kind else None)
    valfw.TorchBackend("mine").synchronize()
    assert waits == [() if kind == "mps" else (device,)]


def test_a_dtype_that_the_device_lacks_is_skipped(monkeypatch):
    monkeypatch.setattr(torch_backend, "choose_device", lambda _: torch.device("mps"))
    view = valfw.View(torch.zeros(8, dtype=torch.uint8), 0, (1,), (8,), np.dtype(np.float64))
    with pytest.raises(valfw.Unsupported, match="mps has no f64"):
        valfw.TorchBackend("mine").wrap(view)


CACHING_KERNELS = """
import numba

device = valfw.OpenCLBackend("device")
program = device.program("neg.cl")

@numba.njit(cache=True)
def negated(value):
    return -value

@backend.kernel("neg")
def on_host(x, out):
    out.flat = [negated(value) for value in x.flat]

@device.kernel("neg")
def on_device(x, out):
    program.launch("neg", x.size, None, x, out)
"""
NEG = """
__kernel void neg(__global float *x, long x_at, __global float *out, long out_at) {
    out[out_at + get_global_id(0)] = -x[x_at + get_global_id(0)];
}
"""


def test_a_user_who_can_write_neither_here_nor_at_home_has_caches(project, tmp_path_factory):
    # Without this capability, root too obeys the modes of files.
    limited = "setpriv --bounding-set=-dac_override --inh-caps=-all" if os.getuid() == 0 else ""
    project.kernels(CACHING_KERNELS)
    project.write("neg.cl", NEG)
    project.write("neg.yaml", "operator: neg\ntests:\n  One:\n    dataset: {shape: [[3]]}\n")
    temporary = tmp_path_factory.mktemp("temporary")
    project.env = {name: value for name, value in project.env.items() if "CACHE" not in name}
    project.env |= {"HOME": str(project.path / "nowhere"), "TMPDIR": str(temporary)}
    project.path.chmod(0o555)
    done = project.shell(f"{limited} valfw run neg.yaml --backend kernels.py")
    project.path.chmod(0o755)
    assert "2 passed in" in done.text, done.text
    assert not (project.path / "nowhere").exists()
    [private] = temporary.glob("valfw-cache-*")
    assert {"numba", "pytest"} <= {folder.name for folder in private.iterdir()}


@pytest.mark.parametrize("planted", ["open folder", "link"])
def test_no_cache_goes_where_others_could_write(tmp_path, monkeypatch, planted):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    usual = caches.private_folder.__wrapped__()
    assert caches.private_folder.__wrapped__() == usual
    if planted == "link":
        usual.symlink_to(usual.rename(tmp_path / "elsewhere"))
    else:
        usual.chmod(0o777)
    other = caches.private_folder.__wrapped__()
    assert other.resolve() != usual.resolve()
    assert other.stat().st_mode & 0o777 == 0o700


# It answers `-c` as Python would at that version. Its venvs hold copies of it, and install nothing.
PYTHON = """
#!/bin/sh
case "$1 $2" in
    "--version ") echo "Python 3.{minor}.0" ;;
    "-m pip") ;;
    "-m venv")
        mkdir -p "$3/bin" && touch "$3/pyvenv.cfg"
        for name in python pip; do cp "$0" "$3/bin/$name"; done
        printf '#!/bin/sh\\n' >"$3/bin/valfw" && chmod +x "$3/bin/valfw" ;;
    *) exec "{real}" -Sc "import sys; sys.version_info = 3, {minor}; sys.executable = '$0'; $2" ;;
esac
"""


@pytest.fixture
def clone(project):
    """./run, a venv of Python 3.9, and the interpreters python3.9 and python3.12."""
    for name in ("run", "pyproject.toml"):
        shutil.copy(Path(__file__).parents[2] / name, project.path)
    for minor in (9, 12):
        script = PYTHON.format(minor=minor, real=sys.executable)
        project.write(f"python3.{minor}", script).chmod(0o755)
    project.shell("./python3.9 -m venv .venv && cp pyproject.toml .venv/installed-all")
    return project


def test_run_replaces_a_venv_of_too_old_a_python_and_keeps_any_other(clone):
    first = clone.shell("PYTHON=./python3.12 ./run python --version")
    assert "replacing .venv" in first.stderr
    assert "installing valfw" in first.stderr
    assert first.stdout == "Python 3.12.0\n"
    assert clone.shell("PYTHON=./python3.9 ./run python --version").text == "Python 3.12.0\n"


@pytest.mark.parametrize(
    ("python", "said"), [("./python3.9", "is Python 3.9.0"), ("./absent", "does not run")]
)
def test_run_names_a_python_that_will_not_do_and_deletes_nothing(clone, python, said):
    done = clone.shell(f"PYTHON={python} ./run python --version")
    assert done.returncode == 4
    assert f"needs Python 3.11 or later, but '{python}' {said}" in done.stderr
    assert (clone.path / ".venv/installed-all").exists()
