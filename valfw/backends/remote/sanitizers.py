"""Reads the report of a sanitizer out of what a kernel printed."""

import re
from collections.abc import Mapping

from valfw.model.failure import Frame, Sanitized, Side

_HEADLINE = re.compile(
    r"==\d+==\s*(?:ERROR|WARNING): (?P<tool>\w+Sanitizer): (?P<headline>.*)"
    r"|^(?P<file>.+?):(?P<line>\d+):(?:\d+:)? runtime error: (?P<text>.*)",
    re.MULTILINE,
)
_SUMMARY = re.compile(r"^SUMMARY: \w+Sanitizer: ([\w-]+)", re.MULTILINE)
_ACCESS = re.compile(r"^(READ|WRITE) of size (\d+) at 0x([0-9a-f]+)", re.MULTILINE)
_STACK = re.compile(r"(?:^ +#\d+ 0x.*\n?)+", re.MULTILINE)
_FRAME = re.compile(
    r"#\d+ 0x\w+ +(?:in (?P<function>.+?) )?"
    r"(?:(?P<file>[^\s(][^()]*?):(?P<line>\d+)(?::\d+)?|\(?(?P<module>[^\s()]+)\)?)"
    r"(?: \(BuildId: \w+\))?$",
    re.MULTILINE,
)
# Of a function and its file: the sanitizer's own memcpy, an intrinsic, or the standard library.
_LIBRARY = re.compile(
    r"^__|^valfw_|libsanitizer|compiler-rt|lib(asan|ubsan|c|stdc\+\+)\.so"
    r"|/usr/(lib|include)/|sysdeps/"
)
_RUNNER = re.compile(r"valfw_(invoke|answer|work|start_worker|delegate|supervise)_|valfw_serve")
_NEAR = 16 << 10


def finding(printed: str, tensors: Mapping[str, range]) -> Sanitized | None:
    """The first one, if there is any. `tensors` has the addresses that each of them spans."""
    head = _HEADLINE.search(printed)
    if not head:
        return None
    report = printed[head.start() :]
    summary, frames = _SUMMARY.search(report), _frames(report)
    if not head["tool"]:
        frames = _starting_at(head["file"], int(head["line"]), frames)
        kind = summary[1] if summary else "undefined-behavior"
        return Sanitized("UndefinedBehaviorSanitizer", kind, frames, text=head["text"])
    kind = summary[1] if summary else head["headline"].partition(" on ")[0]
    access = _ACCESS.search(report)
    if not access:
        return Sanitized(head["tool"], kind, frames)
    size, address = int(access[2]), int(access[3], 16)
    tensor, side = _beside(range(address, address + size), tensors)
    writes = access[1] == "WRITE"
    return Sanitized(head["tool"], kind, frames, "", size, writes, tensor, side)


def _frames(report: str) -> list[Frame]:
    """Those of the kernel in the first stack, the innermost first."""
    stack, frames = _STACK.search(report), []
    for frame in _FRAME.finditer(stack[0] if stack else ""):
        function, file = frame["function"] or "", frame["file"] or frame["module"]
        if _RUNNER.match(function):
            break
        if not _LIBRARY.search(f"{function} {file}"):
            frames.append(Frame(file, int(frame["line"] or 0), function))
    return frames


def _starting_at(file: str, line: int, frames: list[Frame]) -> list[Frame]:
    """UBSan knows the line even without debug information, and even in a library's header."""
    if frames and frames[0].line == line:
        return frames
    if frames and not frames[0].line:
        return [Frame(file, line, frames[0].function), *frames[1:]]
    return [Frame(file, line, ""), *frames]


def _beside(access: range, tensors: Mapping[str, range]) -> tuple[str, Side]:
    for name, span in tensors.items():
        if span.start - _NEAR <= access.start < span.stop + _NEAR:
            if access.start < span.start:
                return name, "before"
            return name, "after" if access.stop > span.stop else "gap"
    return "", ""
