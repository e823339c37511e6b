"""valfw as users get it: a wheel, installed outside the checkout, and run on remote workers."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_the_built_in_suites_in_an_empty_folder(project, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, ROOT], check=True, capture_output=True)
    project.env["PYTHONPATH"] = str(site)
    where = project.shell("python -c 'from valfw.datasets.library import BUILTIN; print(BUILTIN)'")
    assert where.stdout.strip() == str(site / "valfw" / "builtin")
    assert site / "valfw/include/valfw.h" in Path(project.valfw("include").stdout.strip()).iterdir()

    project.kernels("backend.function('exp', dtypes=['f16'])(lambda x: x)")
    done = project.report("valfw run exp --backend kernels.py --backend opencl -k RunSmall")
    assert {(case["backend"], case["status"]) for case in done.cases} == {
        ("mine", "failed"),
        ("opencl", "passed"),
    }
    assert done.failed[0]["id"].startswith("suites/exp.yaml::FP16::RunSmall[mine-")
    assert project.shell(done.failed[0]["repro"]).returncode == 1


@pytest.fixture
def socket_workers(project):
    command = [sys.executable, "-u", "-m", "execnet.script.socketserver", "127.0.0.1:0"]
    options = {"cwd": project.path, "env": project.env, "stdout": subprocess.PIPE, "text": True}
    servers = [subprocess.Popen(command, **options) for _ in range(2)]
    listening = [next(line for line in p.stdout if "127.0.0.1" in line) for p in servers]
    yield [re.search(r"(\d+)\)", line)[1] for line in listening]
    for process in servers:
        process.kill()
        process.communicate()


def test_a_run_on_socket_workers_reports_what_a_local_one_does(project, socket_workers):
    project.write("pytest.ini", "[pytest]\nvalfw_suites = exp\nvalfw_backends = numpy kernels.py")
    project.kernels("backend.function('exp', dtypes=['f32'])(lambda x: np.exp(np.minimum(x, 9)))")
    command = "pytest -m precommit -k 'RunSmall or Sweeps' --valfw-no-shrink"
    local = project.report(command).report
    local["cases"].sort(key=lambda case: case["id"])
    workers = shlex.join(
        f"--tx=socket=127.0.0.1:{port}//chdir={project.path}" for port in socket_workers
    )
    remote = project.report(f"{command} --dist=load {workers}")
    assert remote.failed
    assert remote.report == local | {"started": remote.report["started"]}
