"""The one place where a failure is put into words: a first line, then indented details."""

import math
import signal
from decimal import ROUND_UP, Context

from valfw.model.case import Bound
from valfw.model.failure import (
    ChangedInput,
    Death,
    Element,
    Excess,
    Failure,
    Index,
    Likeness,
    Number,
    Place,
    Raised,
    Sanitized,
    Severity,
    StrayWrites,
    WrongDtype,
    WrongElements,
)
from valfw.names import FLOATS, SMALL_FLOATS
from valfw.report.formatting import count, either, options_text

SEVERITIES: dict[Severity, str] = {
    "wrong": "wrong",
    "imprecise": "imprecise",
    "special": "special values only",
}
_KINDS = {
    "wrong": "wrong",
    "unwritten": "unwritten",
    "different": "different on a second run",
    "touched": "changed where the reference changes nothing",
}
_WHY = {
    "returns": "it returns an array: write to the output, or register it with function()",
    "old result": "with new values in the same buffers, it gave its old result",
    "reads output": "the result depends on what the output held before",
    "differs": "the same call gives different results",
    "other buffers": "the same values pass in other buffers: it keeps stale state by their address",
    "surroundings": (
        "an earlier call on the same values was right; only the bytes around them differ"
    ),
    "in bounds": "both results are in bounds; if that is by design, declare deterministic=False",
    "biased": "each is within the tolerance, but they lean one way by more than rounding can",
}
_CIRCUMSTANCES = {
    "side stream": (
        "only on a side stream, behind pending work: launch on the current stream, "
        "or declare default_stream=True"
    ),
    "graph": "only when it is captured in a CUDA graph, and replayed on new values",
    "configuration": "only in the configuration {}",
    "huge": "{}",
    "timed": "only while it was being timed, in calls that follow each other closely",
}
_DOING = {
    "idle": "between cases",
    "load": "while it was being imported",
    "start": "in Backend.start",
}


def message(failure: Failure, bound: Bound) -> str:
    match detail := failure.detail:
        case WrongElements():
            lines = _wrong_elements(detail, bound)
        case StrayWrites():
            lines = [_stray_writes(detail)]
        case ChangedInput():
            lines = _changed_input(detail)
        case Raised():
            lines = _raised(detail)
        case WrongDtype():
            lines = [f"{detail.tensor} is {detail.got}, expected {detail.expected}"]
        case Death():
            lines = [death_text(detail, "the kernel")]
        case Sanitized():
            lines = _sanitized(detail)
        case _:
            lines = [detail.text]
    if when := failure.circumstance:
        lines.append(f"when   {_CIRCUMSTANCES[when.kind].format(when.which)}")
    if failure.severity != "wrong":
        lines.append(_severity(failure))
    if failure.saved:
        lines.append(f"saved  {failure.saved}")
    if failure.unsaved:
        lines.append(f"could not save {failure.unsaved}")
    return "\n  ".join(lines)


def _wrong_elements(detail: WrongElements, bound: Bound) -> list[str]:
    head = _how_many(detail.count, detail.size) + (f" of {detail.tensor}" if detail.several else "")
    head += f" {'is' if detail.count == 1 else 'are'} {_KINDS[detail.kind]}"
    parts = [f"{head} ({100 * detail.count / detail.size:.3g}%)"]
    if detail.place:
        parts.append(f"{'all are' if detail.count > 1 else 'it is'} {place_text(detail.place)}")
    if detail.likeness:
        parts.append(likeness_text(detail.likeness))
    worst = _worst(detail.tensor, detail.worst, typical=detail.excess is not None)
    lines = ["; ".join(parts), f"worst  {worst}"]
    if detail.excess:
        lines.append(f"error  {_excess(detail.excess)}")
    if detail.why:
        lines.append(f"why    {_WHY[detail.why]}")
    if bound.kind == "estimated":
        lines.append(f"bound  estimated, not derived, because of the reference: {bound.untracked}")
    if bound.wraps:
        lines.append(f"note   integers wrap in the reference, at {bound.wraps}")
    return lines


def _excess(excess: Excess) -> str:
    where = {
        "tensor": "over the whole tensor",
        "scale": "as a mean, towards or away from zero",
        "offset": "as a mean",
    }.get(excess.scope)
    noun = {"matrix": "slice", "run": "short run"}.get(excess.scope, excess.scope)
    if not where and excess.groups > 1:
        where = f"in the worst of {count(excess.groups, noun)}"
    elif not where:
        where = f"in one {noun}"
    if not math.isfinite(excess.ratio):
        return f"no rounding explains it, {where}"
    ratio, limit = (
        f"{x:,.0f}" if 10 <= x < 1e9 else f"{x:.2g}" for x in (excess.ratio, excess.limit)
    )
    return f"{ratio} times the typical error {where}; about {limit} would pass"


def _severity(failure: Failure) -> str:
    what = SEVERITIES[failure.severity]
    if not failure.declaration:
        return what
    return f"{what}: this case passes if the kernel declares {options_text(failure.declaration)}"


def place_text(place: Place) -> str:
    axis = "the innermost axis" if place.axis is None else f"axis {place.axis}"
    return {
        "end": f"in the last {place.extent:,} of the whole tensor",
        "last": f"in the last {place.extent:,} of {axis}",
        "first": f"in the first {place.extent:,} of {axis}",
        "at": f"at index {place.extent:,} of {axis}",
        "edge": "on the edge of the last two axes",
    }[place.kind]


def likeness_text(likeness: Likeness) -> str:
    if likeness.kind == "scaled":
        # At least enough digits to tell it from 1.
        digits = max(likeness.steps, 1 - math.floor(math.log10(abs(likeness.amount - 1))))
        return f"each is {likeness.amount:.{digits}g} times the expected value"
    if likeness.kind == "close" and likeness.amount < 1e-5:
        return f"all are close: at most {likeness.steps:,} ULP off"
    if likeness.kind == "close":
        percent = Context(2, ROUND_UP).create_decimal(100 * likeness.amount)
        return f"each is within {percent:f}%, and at most {likeness.steps:,} ULP off"
    return {
        "sign of zero": "only the sign of zero differs",
        "transposed": "the result is the expected one, transposed",
        "at special inputs": f"only where an input is {either(likeness.specials)}",
        "at special results": "only where NaN or an infinity is expected",
        "each": f"each is {either(likeness.specials)}",
        "off by one": "each is off by 1",
        "truncated": "each is truncated, and not rounded to nearest",
        "clamped": f"each is clamped at {likeness.amount:.0f}, short of the least value",
        "out of range": f"each lies beyond {likeness.amount:g}, where the function's range ends",
        "wrapped": "each should have saturated",
        "without zero point": "each lacks the output's zero point",
    }[likeness.kind]


def _worst(tensor: str, worst: Element, typical: bool) -> str:
    got, expected = worst.got.value, worst.expected.value
    text = f"{_element(tensor, worst.index)} = {_number(worst.got)}"
    text += f", expected {_number(worst.expected)}"
    if worst.inputs:
        text += f" ({', '.join(f'{name} = {_number(n)}' for name, n in worst.inputs.items())})"
    if got == 0 and expected == 0 and math.copysign(1, got) != math.copysign(1, expected):
        return f"{text}, and the sign of zero counts"
    is_float = worst.expected.dtype in (*FLOATS, *SMALL_FLOATS)
    if typical:
        error = max((worst.high - worst.low) / 2, worst.ulp / 4)
        return f"{text}, where an error of {error:.2g} is typical"
    if not worst.low < worst.high:
        beyond = " beyond that rounding" if worst.rounded and is_float else ""
        return f"{text}, allowed no error{beyond}"
    reach = max(worst.high - expected, expected - worst.low)
    if not math.isfinite(reach):
        return f"{text}, allowed {worst.low:.8g} to {worst.high:.8g}"
    steps = reach / worst.ulp
    in_ulp = f" ({steps:,.0f} ULP)" if is_float and steps < 1e6 else ""
    return f"{text}, allowed an error of {reach:.2g}{in_ulp}"


def _number(number: Number) -> str:
    """The shortest text that tells it from its neighbours."""
    if number.dtype == "f32":
        import numpy as np  # imported late: only failures need it in this process

        return str(np.float32(number.value))
    is_short = number.dtype in ("f16", "bf16", *SMALL_FLOATS)
    return f"{number.value:.5g}" if is_short else str(number.value)


def _how_many(some: int, size: int) -> str:
    return f"{some:,} of {count(size, 'element')}"


def _element(tensor: str, index: Index) -> str:
    return f"{tensor}[{', '.join(map(str, index))}]" if index else tensor


def _stray_writes(strays: StrayWrites) -> str:
    parts = []
    if strays.before:
        parts.append(f"{strays.before:,} before its start (as far as {strays.reach_before:,} back)")
    if strays.gaps:
        parts.append(f"{strays.gaps:,} in the gaps between its elements")
    if strays.after:
        parts.append(f"{strays.after:,} past its end (as far as {strays.reach_after:,} on)")
    return f"the kernel wrote to elements outside {strays.tensor}: {', '.join(parts)}"


def _changed_input(change: ChangedInput) -> list[str]:
    first = _element(change.tensor, change.index)
    return [
        f"the kernel changed {_how_many(change.count, change.size)} of its input {change.tensor}",
        f"first  {first} was {_number(change.was)}, and is now {_number(change.now)}",
    ]


def _raised(raised: Raised) -> list[str]:
    lead = "only ValueError is a refusal, not " if raised.as_refusal else ""
    lines = f"{lead}{raised.type}: {raised.text}".strip().splitlines()
    outermost, *inner = raised.frames
    frames = [outermost, *inner[-2:]]
    return lines + [f"at {f.file}:{f.line} in {f.function}: {f.code}" for f in frames]


def _sanitized(found: Sanitized) -> list[str]:
    text = found.text
    if found.size:
        text = f"a {'write' if found.writes else 'read'} of {count(found.size, 'byte')}"
    if found.tensor:
        side = {"before": "before the start", "gap": "in the gaps", "after": "past the end"}
        text += f" {side[found.side]} of {found.tensor}"
    lines = [": ".join(filter(None, [found.tool, found.kind, text]))]
    for frame in found.frames[:3]:
        place = f"{frame.file}:{frame.line}" if frame.line else frame.file
        lines.append(f"at {place} in {frame.function}" if frame.function else f"at {place}")
    if not any(frame.line for frame in found.frames):
        lines.append("note   for the file and line, compile with -g")
    return lines


def manner(death: Death) -> str:
    """How a process ended by itself."""
    if death.code is None:
        return "stopped answering"
    if death.code >= 0:
        return f"exited with status {death.code}"
    name = next((s.name for s in signal.Signals if s == -death.code), f"signal {-death.code}")
    return f"was killed by {name} ({signal.strsignal(-death.code)})"


def death_text(death: Death, subject: str) -> str:
    """`subject` is the code that was running, such as "the kernel"."""
    doing = f" {_DOING[death.phase]}" if death.phase in _DOING else ""
    if death.limit is not None:
        lines = [f"{subject} did not return within the limit of {death.limit:g} s{doing}"]
        if death.first_call:
            why = "a first call may be compiling; if so, allow it more with --timeout"
            lines.append(f"why    {why}")
        elif death.phase not in ("kernel", "load"):
            lines.append("why    if it is only slow, a longer --timeout raises this limit too")
    elif subject == "the kernel":
        where = "in" if death.phase == "kernel" else "between calls of"
        lines = [f"the process {manner(death)} {where} the kernel"]
    else:
        lines = [f"{subject} ended its process{doing}: it {manner(death)}"]
    if death.fence and death.code in (-signal.SIGSEGV, -signal.SIGBUS):
        lines.append(
            f"why    a protected page lay right {death.fence} each tensor, and the call "
            "without one survived: look for a stray read"
        )
    lines += [f"at {f.file}:{f.line} in {f.function}" for f in death.frames[:3]]
    if printed := death.printed.strip():
        lines += ["it printed:", *(f"  {line}" for line in printed.splitlines())]
    return "\n  ".join(lines)
