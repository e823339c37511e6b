"""Messages between the parent and a worker. Large arrays cross as they lie, beside the pickle."""

import pickle
import socket
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

_LENGTH = struct.Struct("Q")
# Inside a pickle, an array is copied several times on each side.
_LARGE_BYTES = 1 << 20


class Message(NamedTuple):
    pickled: bytes
    large: tuple[memoryview, ...] = ()

    @property
    def size(self) -> int:
        return len(self.pickled) + sum(buffer.nbytes for buffer in self.large)


def packed(contents: Any) -> Message:
    """Its large arrays must not change before it is sent."""
    large = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _LARGE_BYTES:
            return True
        large.append(buffer.raw())
        return False

    pickled = pickle.dumps(contents, protocol=5, buffer_callback=stays_inside)
    return Message(pickled, tuple(large))


class Channel:
    """It never reads ahead, so its socket can be polled. Raises EOFError and OSError."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(True)
        self._socket = end

    def close(self) -> None:
        self._socket.close()

    def send(self, message: Message) -> None:
        self._socket.sendall(_LENGTH.pack(len(message.pickled)) + message.pickled)
        for buffer in message.large:
            self._socket.sendall(_LENGTH.pack(buffer.nbytes))
            self._socket.sendall(buffer)

    def receive(self) -> Any:
        return pickle.loads(self.receive_pickled(), buffers=self._large())

    def receive_pickled(self) -> memoryview:
        """Of a message without large arrays, to be loaded later."""
        return self._filled(bytearray(self._length()))

    def _large(self) -> Iterator[memoryview]:
        import numpy as np  # only a message with large arrays gets here

        while True:
            # Unlike a bytearray, it is not zeroed, and gets huge pages where the system has them.
            yield self._filled(np.empty(self._length(), np.uint8).data)

    def _length(self) -> int:
        return int(_LENGTH.unpack(self._filled(bytearray(_LENGTH.size)))[0])

    def _filled(self, memory: bytearray | memoryview) -> memoryview:
        whole = rest = memoryview(memory)
        while rest:
            if not (count := self._socket.recv_into(rest)):
                raise EOFError
            rest = rest[count:]
        return whole
