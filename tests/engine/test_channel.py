"""Messages between the parent and a worker."""

import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

from valfw.worker.channel import Channel, packed

LARGE = np.arange(1 << 20, dtype="f4").reshape(1024, 1024)


@pytest.fixture
def ends():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        yield ours, theirs


def test_arrays_of_each_size_order_and_dtype_arrive_and_the_next_message_too(ends):
    sender, receiver = map(Channel, ends)
    arrays = [LARGE, LARGE[:0], LARGE.T, LARGE[0], LARGE[::2], LARGE.astype(ml_dtypes.bfloat16)]
    with ThreadPoolExecutor(1) as pool:
        pool.submit(sender.send, packed(arrays))
        pool.submit(sender.send, packed("next"))
        received, following = receiver.receive(), receiver.receive()
    for got, sent in zip(received, arrays, strict=True):
        np.testing.assert_array_equal(got, sent, strict=True)
        assert got.flags.writeable
    assert following == "next"


def test_a_large_array_is_not_copied_into_the_pickle():
    message = packed({"x": LARGE})
    assert len(message.pickled) < 1000 < LARGE.nbytes < message.size


def test_a_sender_that_dies_within_an_array_is_an_end_of_file(ends):
    pickled = packed(LARGE).pickled
    ends[0].sendall(
        struct.pack("Q", len(pickled)) + pickled + struct.pack("Q", LARGE.nbytes) + b"x"
    )
    ends[0].close()
    with pytest.raises(EOFError):
        Channel(ends[1]).receive()
