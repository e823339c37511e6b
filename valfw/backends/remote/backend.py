"""A backend whose kernels run in another program, which may be on another machine."""

import inspect
import math
import os
import shlex
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import indent
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

import yaml

from valfw.backends.base import Backend, Placed
from valfw.backends.kernel import Code
from valfw.backends.remote import protocol, sanitizers
from valfw.backends.remote.link import Link
from valfw.backends.remote.protocol import Hello, Kind, Offer, Reply, Stage, Status
from valfw.backends.remote.timing import RemoteStopwatch
from valfw.errors import Failed, LinkError, RegistrationError, Unavailable, Unsupported, suggest
from valfw.model.case import Cache
from valfw.model.failure import Death, Failure, Remark, Sanitized
from valfw.model.signature import Signature
from valfw.names import ERROR
from valfw.operators.options import listed
from valfw.operators.registry import find_operator
from valfw.syntax.scalars import resolve
from valfw.tensors.memory import Guarded
from valfw.timing.stopwatch import Stopwatch

# After so many faults of the link in a row, it is tried only now and then.
_FAULTS_IN_A_ROW = 3
# The pause is so many times as long as the last attempt took.
_PAUSE = 4


class RemoteBackend(Backend):
    """A backend for C and C++ kernels in another program, on this machine or on a board.

    Its kernels, and their options, are those that the runner behind `command` registers.
    The command runs in the folder of the calling file. `patience` is for how many seconds the
    runner may be silent when it starts, or beyond the time limit of a call.
    """

    # The folder of valfw.h.
    include_dir = Path(__file__).parents[2] / "include"
    _is_remote = True

    def __init__(
        self,
        name: str,
        command: Sequence[str | os.PathLike[str]],
        *,
        patience: float = 15.0,
        known: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(name, known=known)
        words = command if isinstance(command, list | tuple) else []
        if not words or not all(isinstance(word, str | os.PathLike) for word in words):
            raise RegistrationError(
                f"backend {name!r}: command is a list such as ['ssh', 'board', './runner'], "
                f"not {command!r:.60}"
            )
        if not isinstance(patience, int | float) or not 0 < patience <= 86400:
            raise RegistrationError(f"backend {name!r}: patience is in seconds, not {patience!r}")
        self._command, self._patience = [*map(os.fspath, words)], patience
        self._folder = Path(sys._getframe(1).f_globals.get("__file__", "")).parent.absolute()
        self._link: Link | None = None
        self._limit = math.inf
        # By the first allocation. The calls on one set of them differ only in bytes and places.
        self._descriptions: WeakKeyDictionary[Guarded, bytes] = WeakKeyDictionary()
        self._faults, self._last_fault, self._paused_until = 0, "", 0.0
        self._version, self._processor = 0, ""
        self._timer = RemoteStopwatch("warm")

    def kernel(self, operator: str, **options: Any) -> NoReturn:
        raise RegistrationError(
            f"backend {self.name!r}: the runner registers its kernels, with valfw_kernel()"
        )

    function = kernel

    def start(self) -> str:
        began = time.monotonic()
        try:
            hello = self._connect()
        except LinkError as error:
            raise Unavailable(self._fault(error, began)) from None
        if not hello.offers:
            raise Unavailable(f"`{shlex.join(self._command)}` registers no kernel")
        for offer in hello.offers:
            if offer.operator not in self._kernels:
                self._adopt(offer)
        return hello.target

    def _keep_time(self, limit: float) -> bool:
        self._limit = limit
        return True

    def _stopwatch(self, cache: Cache | None) -> Stopwatch:
        if self._version < 2:
            raise Unsupported(
                "the runner speaks version 1 of the protocol, which cannot time a kernel: "
                "build it with the header that `valfw include` finds"
            )
        self._timer = RemoteStopwatch(cache or "warm")
        return self._timer

    def _hardware(self, started: str) -> str:
        return f"{started}; {self._processor}" if self._processor else started

    def _room(self, dense: bool = False) -> float:
        if dense:
            raise Unsupported("huge tensors are not sent to a runner")
        return 0  # nor is it offered the form `far`

    def _adopt(self, offer: Offer) -> None:
        """Register stand-ins that look like Python kernels, and so pass the same checks."""
        try:
            signature = find_operator(offer.operator).signature
            options = _read_options(offer.options)
            opt_in = listed(options.pop("opt_in", ()))
            for name in opt_in:
                if name not in signature.opt_in:
                    raise ValueError(f"unknown opt_in {name!r}{suggest(name, signature.opt_in)}")
        except ValueError as error:
            where = f"backend {self.name!r}, kernel for {offer.operator!r}"
            raise RegistrationError(f"{where}: {error}") from None
        if offer.has_validator:
            options["validate"] = self._stand_in(Kind.VALIDATE, signature, opt_in)
        kernel = self._stand_in(Kind.RUN, signature, opt_in)
        self._register(offer.operator, options, returns=False)(kernel)

    def _stand_in(self, kind: Kind, signature: Signature, opt_in: Sequence[str]) -> Code:
        def stand_in(*tensors: Any, **keywords: Any) -> None:
            named = dict(zip(signature.tensors, tensors, strict=True))
            self._call(kind, signature.name, named, keywords)

        # `quant` comes with a quantised dtype in the options, and must not be asked for without.
        asked = [name for name in signature.optional_keywords if name in (*opt_in, "packed")]
        parameter = inspect.Parameter
        vars(stand_in)["__signature__"] = inspect.Signature(
            [parameter(name, parameter.POSITIONAL_ONLY) for name in signature.tensors]
            + [parameter(name, parameter.KEYWORD_ONLY) for name in asked]
            + [parameter("_others", parameter.VAR_KEYWORD)]
        )
        return stand_in

    def _call(
        self, kind: Kind, operator: str, tensors: dict[str, Any], keywords: dict[str, Any]
    ) -> None:
        """Leaves each allocation as the kernel left its copy, or raises what a kernel would."""
        placed = {name: tensor for name, tensor in tensors.items() if isinstance(tensor, Placed)}
        regions = list(dict.fromkeys(placed.values()))
        description = self._descriptions.get(regions[0].tensor) if regions else None
        if not description:
            description = protocol.description(tensors, regions, keywords)
            if regions:
                self._descriptions[regions[0].tensor] = description
        if batch := self._timer.batch:
            self._limit *= 2  # the runner first makes a call that it does not time
        request = protocol.request(operator, self._limit, regions, description)
        if batch:
            kind, request = Kind.TIME, protocol.time_request(request, batch)
        reply = self._exchange(kind, request, regions)
        if reply.status != Status.DONE or reply.printed:
            self._judge(reply, placed, regions)
        for region, offset, data in reply.patches:
            regions[region].tensor.bytes.data[offset : offset + len(data)] = data
        self._timer.nanoseconds = reply.nanoseconds

    def _exchange(self, kind: Kind, request: bytes, regions: Sequence[Placed]) -> Reply:
        began = time.monotonic()
        try:
            if not self._link:
                self._connect()
            assert self._link
            reply = protocol.read_reply(self._link.exchange(kind, request, self._limit), regions)
        except LinkError as error:
            raise _unjudged(self._fault(error, began)) from None
        except BaseException:  # such as Ctrl-C: the reply would be taken for the next one
            self._disconnect()
            raise
        self._faults = 0
        return reply

    def _connect(self) -> Hello:
        self._disconnect()
        if time.monotonic() < self._paused_until:
            raise LinkError("")
        self._link = Link(self._command, self._folder, self._patience)
        hello = protocol.read_hello(self._link.hello(), self._link.version)
        self._version, self._processor = self._link.version, hello.processor
        return hello

    def _disconnect(self) -> str:
        link, self._link = self._link, None
        return link.close() if link else ""

    def _fault(self, error: LinkError, began: float) -> str:
        """Drop the link, and say what went wrong. The next call makes a new one."""
        if began < self._paused_until:
            return self._last_fault
        self._last_fault = f"`{shlex.join(self._command)}` {error}{_quoted(self._disconnect())}"
        self._faults += 1
        if self._faults >= _FAULTS_IN_A_ROW:  # or each case would wait for a board that is off
            now = time.monotonic()
            self._paused_until = now + _PAUSE * (now - began)
        return self._last_fault

    def _judge(self, reply: Reply, placed: Mapping[str, Placed], regions: list[Placed]) -> None:
        """Raises what the reply amounts to, unless the kernel merely printed."""
        spans = {
            name: range(address, address + region.tensor.length)
            for region, address in zip(regions, reply.addresses, strict=False)
            for name in placed
            if placed[name] is region
        }
        found = sanitizers.finding(reply.printed, spans)
        died = reply.status in (Status.KILLED, Status.EXITED, Status.TIMED_OUT)
        if reply.status == Status.BROKEN or (died and _outside_any_kernel(reply)):
            why = reply.message if reply.status == Status.BROKEN else f"it {_ending(reply)}"
            raise _unjudged(f"the runner failed by itself: {why}{_quoted(reply.printed)}")
        if died and not found:
            check = "timeout" if reply.status == Status.TIMED_OUT else "crash"
            raise Failed(Failure(check, self._death(reply, regions), _ending(reply)))
        sys.stdout.write(reply.printed)  # where a Python kernel's own print would go
        if found:
            raise Failed(Failure("crash", found, _cause(found)))
        if reply.status == Status.REFUSED:
            raise ValueError(reply.message)
        if reply.status == Status.SKIPPED:
            raise Unsupported(reply.message)
        if reply.status == Status.FAILED:
            raise Failed(Failure("exception", Remark(f"the kernel failed: {reply.message}")))

    def _death(self, reply: Reply, regions: list[Placed]) -> Death:
        if reply.status == Status.TIMED_OUT:
            return Death("kernel", None, self._limit, printed=reply.printed)
        code = reply.code
        if reply.status == Status.KILLED:
            code = -signal.Signals.__members__.get(reply.message, code)
        if reply.stage != Stage.IN_KERNEL:
            return Death("between", code, printed=reply.printed)
        return Death(
            "kernel", code, fence=regions[0].fence if regions else "", printed=reply.printed
        )


def _outside_any_kernel(reply: Reply) -> bool:
    """A kernel can leave a thread or a broken heap behind, but SIGKILL then comes from outside."""
    if reply.stage == Stage.BETWEEN_CALLS:
        return reply.message == "SIGKILL"
    return reply.stage == Stage.BEFORE_ANY_CALL


def _ending(reply: Reply) -> str:
    if reply.status == Status.KILLED:
        return f"was killed by {reply.message or f'signal {reply.code}'}"
    return f"exited with status {reply.code}" if reply.status == Status.EXITED else ""


def _cause(found: Sanitized) -> str:
    """One kind and one place are one cause."""
    if not found.frames:
        return found.kind
    frame = found.frames[0]
    if not frame.line:
        return f"{found.kind} in {frame.function or Path(frame.file).name}"
    return f"{found.kind} at {Path(frame.file).name}:{frame.line}"


def _unjudged(why: str) -> Failed:
    return Failed(Failure(ERROR, Remark(f"the kernel was not judged, because {why}")))


def _quoted(printed: str) -> str:
    return f"\n  it printed:\n{indent(printed.strip(), '    ')}" if printed.strip() else ""


def _read_options(text: str) -> Any:
    """The inside of a YAML mapping, with scalars as suites have them. Raises ValueError."""
    try:
        options = _resolved(yaml.load(f"{{{text}}}", yaml.BaseLoader))
    except yaml.YAMLError:
        raise ValueError(f'options are like "dtypes: [f32], inplace: true", not {text!r}') from None
    for name in ("infer", "builder", "grad"):
        if name in options:
            raise ValueError(f"the option {name} is for Python kernels")
    return options


def _resolved(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _resolved(item) for key, item in value.items()}
    return [*map(_resolved, value)] if isinstance(value, list) else resolve(value)
