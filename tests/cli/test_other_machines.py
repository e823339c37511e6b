"""What differs on macOS, on Windows and on other kinds of GPU, as far as it can be shown here."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import valfw
from valfw import cli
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
