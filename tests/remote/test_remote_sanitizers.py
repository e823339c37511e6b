"""Sanitizers need only their compiler flag."""

import pytest
from targets import SOURCE, build

from valfw.backends.remote.sanitizers import finding
from valfw.model.case import Bound
from valfw.model.failure import Failure
from valfw.names import CROSSED_FORMS
from valfw.report.messages import message


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    return build(tmp_path_factory.mktemp("sanitized"), "cc", "-g", "-fsanitize=address,undefined")


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    monkeypatch.delenv("ASAN_OPTIONS", raising=False)
    monkeypatch.delenv("UBSAN_OPTIONS", raising=False)


def place(mark):
    lines = SOURCE.read_text().splitlines()
    [number] = [n for n, line in enumerate(lines, 1) if f"/* line: {mark} */" in line]
    return f"runner.c:{number} in misbehave"


def test_a_right_kernel_passes_in_every_form(target, sanitized):
    mine = target(sanitized)
    rows = [{"shape": [3, 5], "x.memory": form} for form in CROSSED_FORMS]
    rows += [{"shape": [0]}, {"shape": []}, {"shape": [5], "inplace": "x", "memory": "stepped"}]
    assert {mine.run(row).status for row in rows} == {"passed"}
    row = {"x.shape": [3, 7], "weight.shape": [5, 7], "dtype": "qi8", "memory": "stepped"}
    assert mine.run(row, "linear").status == "passed"


@pytest.mark.parametrize("form", CROSSED_FORMS)
def test_a_read_of_x_n_is_caught_in_every_form(target, sanitized, form):
    # Along a broadcast axis x[n] is x[0], so there the rows must be what is repeated.
    shape = [7, 1] if form == "broadcast" else [7] if form == "reversed" else [3, 7]
    record = target(sanitized, "reads after").run({"shape": shape, "x.memory": form})
    side = "before the start" if form == "reversed" else "past the end"
    first, second = record.message.splitlines()[:2]
    assert first == f"AddressSanitizer: use-after-poison: a read of 4 bytes {side} of x"
    assert (record.check, second.endswith(place("read"))) == ("crash", True)


@pytest.mark.parametrize(
    ("fault", "form", "words", "mark"),
    [
        ("reads gap", "stepped", "a read of 4 bytes in the gaps of x", None),
        ("writes after", "contiguous", "a write of 4 bytes past the end of out", None),
        ("copies too much", "contiguous", "a read of 29 bytes past the end of x", "copy"),
        ("overflows", "contiguous", "Sanitizer: signed-integer-overflow: signed int", "overflow"),
        ("follows null", "contiguous", "Sanitizer: null-pointer-use: store to null", "null"),
    ],
)
def test_a_finding_fails_each_case_that_has_it(target, sanitized, fault, form, words, mark):
    mine = target(sanitized, fault)
    first, again = (mine.run({"shape": [7], "memory": form}) for _ in range(2))
    assert (first.check, words in first.message) == ("crash", True), first.message
    assert not mark or first.message.splitlines()[1].endswith(place(mark))
    assert (again.message, again.cause) == (first.message, first.cause)
    assert mine.run({"shape": [4]}).status == "passed"


def test_ubsan_needs_neither_debug_information_nor_options(target, tmp_path_factory):
    flags = ["-fsanitize=signed-integer-overflow", "-DVALFW_NO_SANITIZER_DEFAULTS"]
    mine = target(build(tmp_path_factory.mktemp("ubsan"), "cc", *flags), "overflows")
    for _ in range(2):
        first, second = mine.run({"shape": [7]}).message.splitlines()
        assert first.startswith("UndefinedBehaviorSanitizer: undefined-behavior: signed integer")
        assert second.endswith(place("overflow").removesuffix(" in misbehave"))


REPORT = """
==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x602000000018 at pc 0x55 bp 0x7f
WRITE of size 8 at 0x602000000018 thread T0
    #0 0x55d1 in __asan_memcpy (/home/me/runner+0xa3) (BuildId: 51af)
    #1 0x55d2 in {}
    #2 0x55d3 in valfw_invoke_(valfw_call*, void (*)(valfw_call*)) /opt/valfw.h:700:9
    #3 0x55d4 in main /home/me/runner.cc:20:12

SUMMARY: AddressSanitizer: heap-buffer-overflow (/home/me/runner+0xa3) in __asan_memcpy
"""


@pytest.mark.parametrize(
    ("frame", "shown"),
    [
        (
            "void pack<4>(float const*, int) /home/me/my kernels/pack.cc:12:7",
            ["at /home/me/my kernels/pack.cc:12 in void pack<4>(float const*, int)"],
        ),
        ("void pack<4>(int, int) pack.cc:12", ["at pack.cc:12 in void pack<4>(int, int)"]),
        (
            "pack (/home/me/runner+0x12f4)",
            ["at /home/me/runner+0x12f4 in pack", "note   for the file and line, compile with -g"],
        ),
    ],
)
def test_frames_of_cxx_and_those_without_lines(frame, shown):
    text = message(Failure("crash", finding(REPORT.format(frame), {})), Bound())
    assert text.split("\n  ") == [
        "AddressSanitizer: heap-buffer-overflow: a write of 8 bytes",
        *shown,
    ]
