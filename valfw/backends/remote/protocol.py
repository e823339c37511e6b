"""The bytes of each message. docs/remote.md describes them, and valfw.h is the other side."""

import json
import struct
import zlib
from collections.abc import Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from valfw.backends.base import Placed
from valfw.errors import LinkError
from valfw.operators.parameters import as_row_value
from valfw.tensors.info import TensorInfo
from valfw.tensors.memory import BAND
from valfw.tensors.quant import Quant

# Version 2 added the request `TIME`, and the processor's name in the hello.
VERSIONS = (1, 2)
# A terminal changes the line ending, and so gives itself away.
MAGIC = b"\x01valfw\r\n"
_FIELDS, _SUM = struct.Struct("<8sHHIQI"), struct.Struct("<I")
HEADER_BYTES = _FIELDS.size + _SUM.size
_INT, _REGION = struct.Struct("<q"), struct.Struct("<7q")
_NULL, _INTEGERS, _REALS, _TEXT = range(4)

Kind = IntEnum("Kind", "HELLO RUN VALIDATE REPLY TIME")
Status = IntEnum("Status", "DONE REFUSED SKIPPED FAILED KILLED EXITED TIMED_OUT BROKEN", start=0)
Stage = IntEnum("Stage", "BEFORE_ANY_CALL IN_KERNEL BETWEEN_CALLS", start=0)


class Header(NamedTuple):
    magic: bytes
    version: int
    kind: int
    serial: int
    length: int
    body_sum: int


class Offer(NamedTuple):
    """A kernel that the runner has."""

    operator: str
    options: str
    has_validator: bool


class Hello(NamedTuple):
    target: str
    offers: list[Offer]
    processor: str


class Batch(NamedTuple):
    """Calls to time."""

    calls: int
    # The bytes to read before each, which empties the caches.
    swept: int


class Patch(NamedTuple):
    """Bytes of a region that are no longer what was sent."""

    region: int
    offset: int
    data: memoryview


class Reply(NamedTuple):
    status: Status
    # A signal's number, or an exit status.
    code: int
    stage: Stage
    # How long the kernel took, by the target's clock.
    nanoseconds: int
    message: str
    # Where the elements of each region began, in the target's memory.
    addresses: tuple[int, ...]
    patches: list[Patch]
    printed: str


def frame(version: int, kind: Kind, serial: int, body: bytes) -> bytes:
    fields = _FIELDS.pack(MAGIC, version, kind, serial, len(body), zlib.adler32(body))
    return b"".join((fields, _SUM.pack(zlib.adler32(fields)), body))


def read_header(data: bytearray) -> Header:
    """Raises LinkError."""
    header = Header._make(_FIELDS.unpack_from(data))
    if header.version not in VERSIONS:
        raise LinkError(
            f"speaks version {header.version} of the protocol, and this valfw speaks up to "
            f"{VERSIONS[-1]}: build the runner with the header that `valfw include` finds"
        )
    if zlib.adler32(data[: _FIELDS.size]) != _SUM.unpack_from(data, _FIELDS.size)[0]:
        raise LinkError("sent a header with a wrong checksum")
    return header


def _ints(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}q", *values)


def _reals(*values: float) -> bytes:
    return struct.pack(f"<{len(values)}d", *values)


@lru_cache(maxsize=1024)  # names and dtypes, again and again
def _text(text: str) -> bytes:
    data = text.encode()
    return _INT.pack(len(data)) + data + bytes(8 - len(data) % 8)


def request(operator: str, seconds: float, regions: Sequence[Placed], description: bytes) -> bytes:
    parts: list[Any] = [_text(operator), _ints(int(min(seconds, 1e9) * 1000), len(regions))]
    for tensor, pattern, filled, fence in regions:
        size, start, length = tensor.bytes.size, tensor.start, tensor.length
        # Where it has moved, the wall before the region does the faulting.
        edge = size - BAND if tensor.at_end else 0
        sent = length if filled else 0
        parts.append(_REGION.pack(size, start, length, edge, fence == "after", pattern, sent))
        parts += tensor.bytes.data[start : start + sent], bytes(8 - sent % 8)
    parts.append(description)
    return b"".join(parts)


def time_request(run_request: bytes, batch: Batch) -> bytes:
    return run_request + _ints(*batch)


def description(
    tensors: Mapping[str, Placed | TensorInfo | None],
    regions: Sequence[Placed],
    keywords: Mapping[str, Any],
) -> bytes:
    """The tensors and attributes, from what a Python kernel or its `validate` would get."""
    attributes = dict(keywords)
    quant, packed = _by_tensor(attributes, "quant"), _by_tensor(attributes, "packed")
    parts = [_INT.pack(len(tensors))]
    for name, tensor in tensors.items():
        parts += _text(name), _tensor(tensor, regions, packed.get(name)), _quant(quant.get(name))
    parts.append(_INT.pack(len(attributes)))
    for name, value in attributes.items():
        parts += _text(name), _attribute(as_row_value(value))
    return b"".join(parts)


def _by_tensor(keywords: dict[str, Any], name: str) -> Any:
    """Takes out that keyword, unless the operator has an attribute of the same name."""
    return keywords.pop(name) if isinstance(keywords.get(name), dict) else {}


def _tensor(
    tensor: Placed | TensorInfo | None, regions: Sequence[Placed], unpacked: TensorInfo | None
) -> bytes:
    if tensor is None:
        return _text("") + _ints(-1, 0, 0, 0, 0)
    if isinstance(tensor, Placed):
        info, strides = tensor.tensor.info, tensor.tensor.layout.strides
        place = regions.index(tensor), tensor.tensor.offset - tensor.tensor.start
    else:
        info, strides, place = tensor, (0,) * tensor.ndim, (-1, 0)
    length = (1, *unpacked.shape)[-1] if unpacked else 0
    numbers = *place, info.dtype.itemsize, length, info.ndim, *info.shape, *strides
    return _text((unpacked or info).dtype_name) + _ints(*numbers)


def _quant(quant: Quant | None) -> bytes:
    if quant is None:
        return _ints(-1, 0)
    if quant.axis is None:
        return _ints(-1, 1) + _reals(quant.scale) + _ints(quant.zero_point)
    return _ints(quant.axis, len(quant.scale)) + _reals(*quant.scale) + _ints(*quant.zero_point)


def _attribute(value: Any) -> bytes:
    if value is None:
        return _text("") + _ints(_NULL, 0)
    numbers = _flattened(value)
    if not all(isinstance(number, Real | np.bool_) for number in numbers):
        text = value if isinstance(value, str) else json.dumps(value, default=str)
        return _text(text) + _ints(_TEXT, 0)
    whole = all(-(2**63) <= number < 2**63 and number % 1 == 0 for number in numbers)
    integers = [int(number) if whole else 0 for number in numbers]
    kind = _INTEGERS if whole else _REALS
    return _text("") + _ints(kind, len(numbers), *integers) + _reals(*numbers)


def _flattened(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [number for item in value for number in _flattened(item)]
    return [value]


class _Reader:
    """Raises LinkError where the body is not as the protocol says."""

    def __init__(self, body: memoryview) -> None:
        self._body, self._position = body, 0

    def _take(self, count: int) -> int:
        start = self._position
        self._position += count
        if count < 0 or self._position > len(self._body):
            raise LinkError("sent a message that is cut short")
        return start

    def integer(self) -> int:
        value: int = _INT.unpack_from(self._body, self._take(8))[0]
        return value

    def integers(self, count: int) -> tuple[int, ...]:
        start = self._take(8 * count)
        return struct.unpack_from(f"<{count}q", self._body, start)

    def data(self) -> memoryview:
        length = self.integer()
        start = self._take(length + 8 - length % 8 if length >= 0 else -1)
        return self._body[start : start + length]

    def text(self) -> str:
        return str(self.data(), "utf-8", "backslashreplace")


def read_hello(body: memoryview, version: int) -> Hello:
    reader = _Reader(body)
    target, count = reader.text(), reader.integer()
    offers = [Offer(reader.text(), reader.text(), bool(reader.integer())) for _ in range(count)]
    return Hello(target, offers, reader.text() if version > 1 else "")


def read_reply(body: memoryview, regions: Sequence[Placed]) -> Reply:
    reader = _Reader(body)
    status, code, stage, nanoseconds = reader.integers(4)
    if not (0 <= status < len(Status) and 0 <= stage < len(Stage)):
        raise LinkError(f"answered with the unknown status {status} or stage {stage}")
    message, addresses = reader.text(), reader.integers(reader.integer())
    patches = []
    for _ in range(reader.integer()):
        region, offset = reader.integers(2)
        data = reader.data()
        size = regions[region].tensor.bytes.size if 0 <= region < len(regions) else -1
        if not 0 <= offset <= size - len(data):
            raise LinkError("sent back bytes that belong to no tensor")
        patches.append(Patch(region, offset, data))
    return Reply(
        Status(status), code, Stage(stage), nanoseconds, message, addresses, patches, reader.text()
    )
