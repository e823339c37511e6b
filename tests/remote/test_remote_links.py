"""A link that misbehaves blames no kernel, costs one result, and leaves no process behind."""

import getpass
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from targets import require, running_in, soon

from valfw.errors import CannotStart

RELAY = [sys.executable, "-S", Path(__file__).with_name("relay.py")]
ROW = {"shape": [16]}


def test_a_banner_is_skipped(target, runner):
    script = f"echo 'Welcome to the board'; echo 'Last login: never' >&2; exec {runner}"
    assert target("sh", "-c", script).run(ROW).status == "passed"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo 'no route to it' >&2; exit 255", "status 255\n  it printed:\n    no route to it"),
        ("printf 'password: '; read _", "said no hello in 1 s\n  it printed:\n    password:"),
        ("exec yes", "but not the hello of a runner"),
        ("printf '\\001valfw\\r\\r\\n'", "runs in a terminal"),
        ("printf '\\001valfw\\r\\n\\003\\000%040d'", "speaks version 3 of the protocol"),
    ],
)
def test_what_is_no_runner_cannot_start(target, script, words):
    with pytest.raises(CannotStart) as caught:
        target("sh", "-c", script, patience=1 if "password" in script else 15)
    assert words in str(caught.value)


def test_a_missing_program_cannot_start(target):
    with pytest.raises(CannotStart, match=r"`\./runner` cannot be run in .*: No such file"):
        target("./runner")


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        ("disconnects", "exited with status 255\n  it printed:\n    Connection to board closed."),
        ("stalls", "was silent for"),
        ("chatters", "answer was due\n  it printed:\n    Broadcast message from root?[2J"),
        ("flips a value", "an answer with a wrong checksum"),
        ("flips the length", "a header with a wrong checksum"),
        ("flips a request", "a request was garbled"),
        ("repeats itself", "answered out of turn"),
        ("cuts it short", "cut short"),
        ("invents a status", "unknown status 99"),
        ("patches nowhere", "bytes that belong to no tensor"),
    ],
)
def test_a_mishap_is_an_error_of_one_case(target, runner, mishap, words):
    mine = target(*RELAY, mishap, runner)
    if mishap == "stalls":
        mine.backend._link._patience = 0.5
    record = mine.run(ROW, timeout=0.5)
    assert (record.check, words in record.message) == ("error", True), record.message
    assert record.message.startswith("the kernel was not judged, because `")
    assert mine.run(ROW).status == "passed"


def test_a_target_that_stays_away_is_not_waited_for_by_each_case(target, runner, tmp_path):
    script = f"echo >> attempts; [ -e off ] || exec {runner}; sleep 0.2; exit 255"
    mine = target("sh", "-c", script)
    (tmp_path / "off").touch()
    mine.backend._link._process.kill()
    assert {mine.run(ROW).check for _ in range(12)} == {"error"}
    assert len((tmp_path / "attempts").read_text()) < 8
    (tmp_path / "off").unlink()
    assert soon(lambda: mine.run(ROW).status == "passed")


def test_a_worker_that_is_killed_from_outside_is_not_the_kernels_fault(target, runner, tmp_path):
    mine = target(runner)
    mine.run(ROW)
    [worker] = [p for p in running_in(tmp_path) if p.ppid() == mine.backend._link._process.pid]
    worker.kill()
    record = mine.run(ROW)
    assert (record.check, "it was killed by SIGKILL" in record.message) == ("error", True)
    assert mine.run(ROW).status == "passed"


def write(project, command, sizes, more=""):
    project.write(
        "kernels.py", f"import valfw\nmine = valfw.RemoteBackend('mine', {command!r})\n{more}"
    )
    shapes = [[size] for size in sizes]
    project.write("s.yaml", f"operator: relu\ntests:\n  T: {{dataset: {{shape: {shapes}}}}}")
    return "valfw run s.yaml --backend kernels.py"


def test_a_failure_is_shrunk_and_shown_with_what_the_kernel_printed(project, runner):
    done = project.report(write(project, [str(runner), "prints and is wrong"], [4, 100]))
    [failed] = done.failed
    assert (failed["check"], failed["shrunk"]) == ("values", {"shape": [5]})
    assert "<100 elements>" in done.text


def test_a_kernel_that_keeps_hanging_is_given_up(project, runner):
    command = write(project, [str(runner), "hangs"], range(5, 45))
    suite = project.path / "s.yaml"
    suite.write_text(f"{suite.read_text()}\n  U: {{dataset: {{shape: [[3]]}}, backends: [numpy]}}")
    done = project.report(f"{command} --backend numpy --timeout 0.2 --no-shrink")
    assert [(case["backend"], case["check"]) for case in done.failed] == [("mine", "timeout")] * 3
    assert len([*project.path.glob("*.hangs")]) < 10
    assert soon(lambda: not running_in(project.path))


def test_a_target_that_is_gone_when_the_worker_is_replaced_stops_no_other_backend(project, runner):
    other = """
import os
other = valfw.Backend('other')

@other.function('relu')
def relu(x):
    if x.size == 2:
        open('off', 'w').close()
        os.abort()
    return x.clip(0)
"""
    command = ["sh", "-c", f"[ -e off ] || exec {runner}"]
    done = project.report(f"{write(project, command, [2, 3], other)} --no-shrink")
    endings = [(case["backend"], case.get("check")) for case in done.cases]
    assert endings == [("mine", None), ("other", "crash"), ("mine", "error"), ("other", None)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_in_a_hang_leaves_no_process(project, runner, number):
    command = shlex.split(write(project, [str(runner), "hangs"], [9]))
    with subprocess.Popen(
        [*command, "--timeout", "600"],
        cwd=project.path,
        env=project.env,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert soon(lambda: [*project.path.glob("*.hangs")], seconds=120)
        finally:
            process.send_signal(number)
    assert soon(lambda: not running_in(project.path))


@pytest.fixture
def ssh(tmp_path_factory, monkeypatch):
    """The command that logs in to a server of this test's own, on loopback."""
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    require("ssh", "ssh-keygen", "sshd")
    folder = tmp_path_factory.mktemp("ssh")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "banner").write_text("Authorised use only.\n")
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "server").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {folder}/host
        AuthorizedKeysFile {folder}/user.pub
        AuthenticationMethods publickey
        Banner {folder}/banner
        PidFile none
        StrictModes no
        PermitUserRC no
        SetEnv HOME={folder}
    """)
    (folder / "client").write_text(f"""
        Host board
        HostName 127.0.0.1
        Port {port}
        User {getpass.getuser()}
        IdentityFile {folder}/user
        IdentitiesOnly yes
        IdentityAgent none
        UserKnownHostsFile {folder}/known
        KexAlgorithms curve25519-sha256
        BatchMode yes
    """)
    if os.getuid() == 0:  # as root, sshd insists on the empty folder that its service would make
        os.makedirs("/run/sshd", 0o755, exist_ok=True)
    log = folder / "log"
    log.touch()
    sshd = [shutil.which("sshd"), "-D", "-f", folder / "server", "-E", log]
    with subprocess.Popen(sshd) as server:
        try:
            soon(lambda: "listening" in log.read_text() or server.poll() is not None)
            assert server.poll() is None, log.read_text()
            yield ["ssh", "-F", folder / "client", "-T", "board"]
        finally:
            server.terminate()


def test_over_ssh(target, runner, ssh, tmp_path):
    def board(fault):
        return target(*ssh, f"echo Welcome; cd {tmp_path} && {runner} {shlex.quote(fault)}")

    mine = board("reads after")
    assert "a protected page lay right after" in mine.run(ROW).message
    assert mine.run({"shape": [300, 301], "perm": [1, 0]}, "transpose").status == "passed"
    mine.backend._disconnect()

    # The connection drops while a kernel hangs.
    mine = board("hangs")
    client = mine.backend._link._process
    cut = threading.Thread(
        target=lambda: soon(lambda: [*tmp_path.glob("*.hangs")]) and client.kill()
    )
    cut.start()
    record = mine.run(ROW, timeout=60)
    cut.join()
    assert (record.check, "disconnected" in record.message) == ("error", True)
    assert soon(lambda: not running_in(tmp_path))
    assert mine.run({"shape": [4]}).status == "passed"
