"""A solution's failure in words. Unlike a backend's kernel, it has no way to declare anything."""

from msgspec.structs import replace

from valfw.errors import is_library
from valfw.model.case import Bound, printable
from valfw.model.failure import Death, Failure, Raised
from valfw.report.messages import death_text, message

# Of a message and of what a solution printed, so many characters are kept from each end.
_KEPT = 4000
_WHEN = {
    "side stream": "only behind pending work: it uses a stream that does not wait for its inputs",
    "timed": "only among the timed calls: it skips work there, or does not wait for its inputs",
}


def failure_text(failure: Failure, bound: Bound, subject: str = "the solution") -> str:
    if isinstance(death := failure.detail, Death):
        return death_text(replace(death, printed=""), subject)
    if isinstance(raised := failure.detail, Raised):
        frames = [frame for frame in raised.frames if not is_library(frame.file)] or raised.frames
        failure = replace(failure, detail=replace(raised, frames=frames))
    text = message(replace(failure, severity="wrong", circumstance=None), bound)
    if failure.circumstance:
        return f"{text}\n  when   {_WHEN[failure.circumstance.kind]}"
    if failure.declaration.get("matmul_inputs") == "tf32":
        return f"{text}\n  why    its products are as coarse as TF32 or f16; --tf32 allows that"
    if failure.severity == "imprecise":
        return f"{text}\n  why    it seems to multiply or add in lower precision"
    return text


def shortened(text: str) -> str:
    if len(text) > 2 * _KEPT:
        text = f"{text[:_KEPT]}\n...\n{text[-_KEPT:]}"
    return printable(text)
