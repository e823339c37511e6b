"""What a kernel prints survives, and its cleanup runs."""

import shutil
import subprocess
import sys

import pytest

# The `run` fixture leaves PYTHONUNBUFFERED out of the worker's environment.
RUN = "valfw run s.yaml --backend kernels.py --no-shrink --junitxml junit.xml"
SPEAKS = """
import ctypes, os, sys, time

@backend.function("exp")
def exp(x):
    ctypes.CDLL(None).printf(b"<C %d>", x.size)  # no newline, and no flush
    print(f"<Python {x.size}>", end="")
    print(f"<stderr {x.size}>", end="", file=sys.stderr)
    if x.size == 2:
        return -x
    if x.size == 3:
        ctypes.string_at(0)
    if x.size == 4:
        os._exit(0)
    if x.size == 6:
        try:
            os.mkdir("lock")
            time.sleep(600)
        finally:
            os.rmdir("lock")
    return np.exp(x)
"""


def test_a_failure_has_all_that_its_kernel_printed_and_no_other_cases(project, run):
    project.suite(sizes=range(1, 7))
    project.kernels(SPEAKS)
    done = run(f"{RUN} --timeout 0.5", worker=True)
    assert done.endings == ["passed", "values", "crash", "crash", "passed", "timeout"]
    for case in done.failed:
        [size], kept = case["params"]["shape"], case["message"] + case.get("output", "")
        words = f"<C {size}><Python {size}><stderr {size}>"
        assert (words in kept, words in done.text) == (True, True)
        assert "<C" not in kept.replace(words, "")
    assert "&lt;C 3&gt;" in (project.path / "junit.xml").read_text()
    assert not (project.path / "lock").exists()  # it was interrupted before it was killed


def test_a_flood_keeps_its_start_and_its_end(project, run):
    project.suite(sizes=[1])
    project.kernels("""
        @backend.function("exp")
        def exp(x):
            print("first words", "." * 1_000_000, "last words")
            raise RuntimeError
    """)
    output = run(RUN, worker=True).failed[0]["output"]
    assert (output.startswith("first words"), output.endswith("last words\n")) == (True, True)
    assert ("bytes left out" in output, len(output) < 100_000) == (True, True)


def test_a_build_that_fails_on_import_shows_the_compilers_words(project, run):
    project.suite()
    project.kernels("""
        import subprocess
        compiler = "echo exp.c:3: expected a $((2 + 2))th argument >&2; false"
        subprocess.run(compiler, shell=True, check=True)
    """)
    done = run(RUN, worker=True)
    assert (done.code, "exp.c:3: expected a 4th argument" in done.text) == (4, True), done.text


def test_a_long_report_below_pythons_own_dump_is_shown_whole(project, run):
    project.suite(sizes=[1])
    project.kernels("""
        import faulthandler, os, signal

        @backend.function("exp")
        def exp(x):
            faulthandler.dump_traceback(all_threads=False)
            for n in range(200):
                os.write(2, b"    #%d in frame_%d\\n" % (n, n))
            os._exit(1)
    """)
    for done in (run(RUN, worker=True), run("valfw report report.json")):
        assert [n for n in range(200) if f"#{n} in frame_{n}\n" not in done.text] == []


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("gcc"), reason="needs Linux's gcc")
def test_address_sanitizers_report_is_shown_from_its_first_line_to_its_last(
    project, run, monkeypatch
):
    project.write(
        "k.c", "#include <stdlib.h>\nint overrun(int n) { return ((int *)malloc(4))[n]; }"
    )
    if project.shell("gcc -g -shared -fPIC -fsanitize=address k.c -o k.so").returncode:
        pytest.skip("AddressSanitizer is not installed")
    monkeypatch.setenv(
        "LD_PRELOAD", project.shell("gcc -print-file-name=libasan.so").stdout.strip()
    )
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    if subprocess.run([sys.executable, "-c", ""], capture_output=True).returncode:
        pytest.skip("AddressSanitizer does not start here")
    project.suite(sizes=[1])
    project.kernels("""
        import ctypes
        backend.function("exp")(lambda x: ctypes.CDLL("./k.so").overrun(1))
    """)
    done = run(RUN, worker=True)
    assert done.endings == ["crash"]
    for words in (
        "heap-buffer-overflow",
        "k.c:2",
        "allocated by",
        "Shadow byte legend",
        "ABORTING",
    ):
        assert words in done.text
