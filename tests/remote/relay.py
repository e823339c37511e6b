"""relay.py MISHAP COMMAND...: stands between valfw and a runner, and spoils the third reply.

It does so only once, which the file `spoiled` remembers.
"""

import os
import struct
import subprocess
import sys
import threading
import time
import zlib

mishap, *command = sys.argv[1:]
runner = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def first_time(name):
    if mishap != name or os.path.exists("spoiled"):
        return False
    open("spoiled", "w").close()
    return True


def forward_requests():
    while request := os.read(0, 1 << 16):
        if len(request) > 200 and first_time("flips a request"):
            request = request[:150] + bytes([request[150] ^ 1]) + request[151:]
        runner.stdin.write(request)
        runner.stdin.flush()
    runner.stdin.close()


def with_body(header, body):
    fields = header[:16] + struct.pack("<QI", len(body), zlib.adler32(body))
    return fields + struct.pack("<I", zlib.adler32(fields)) + body


def spoiled(header, body):
    if first_time("disconnects"):
        os.write(1, header + body[:20])
        print("Connection to board closed.", file=sys.stderr)
        os._exit(255)
    if first_time("stalls"):
        time.sleep(600)
    if first_time("chatters"):
        return b"Broadcast message from root\x1b[2J\n" + header + body
    if first_time("flips a value"):
        return header + body[:-40] + bytes([body[-40] ^ 1]) + body[-39:]
    if first_time("flips the length"):
        return header[:20] + b"\x01" + header[21:] + body
    if first_time("repeats itself"):
        return previous
    if first_time("cuts it short"):
        return with_body(header, body[:-24])
    if first_time("invents a status"):
        return with_body(header, struct.pack("<q", 99) + body[8:])
    if first_time("patches nowhere"):
        return with_body(
            header, struct.pack("<14q", 0, 0, 2, 0, 0, 0, 0, 1, 0, 1 << 40, 1, 7, 0, 0)
        )
    return header + body


threading.Thread(target=forward_requests, daemon=True).start()
previous = b""
while header := runner.stdout.read(32):
    serial, length = struct.unpack_from("<IQ", header, 12)
    body = runner.stdout.read(length)
    previous = spoiled(header, body) if serial == 3 else header + body
    os.write(1, previous)
os._exit(runner.wait())
