"""Carries TCP connections and commands between a guest and its host, through two shared files.

A guest has no network. Its own address for the API server leads here, and nowhere else.
"""
import contextlib
import socket
import struct
import threading
import time

HEAD = struct.Struct("<II")
COMMANDS = 0
POLL_S = 0.05


class Tunnel:
    """A frame is a stream's number and some bytes. With no bytes, it ends the stream."""

    def __init__(self, inbound, outbound):
        self.inbound = open(inbound, "rb", buffering=0)
        self.outbound = open(outbound, "ab", buffering=0)
        self.lock, self.streams = threading.Lock(), {}

    def send(self, number, data):
        frame = HEAD.pack(number, len(data)) + data
        with self.lock:
            while frame:
                frame = frame[self.outbound.write(frame):]

    def take(self, size):
        data = b""
        while len(data) < size:
            more = self.inbound.read(size - len(data))
            data += more
            time.sleep(0 if more else POLL_S)
        return data

    def carry(self, number, stream):
        def forward():
            with contextlib.suppress(OSError):
                while data := stream.recv(65536):
                    self.send(number, data)
            self.send(number, b"")

        self.streams[number] = stream
        threading.Thread(target=forward, daemon=True).start()

    def serve(self, on_command, connect=None):
        """Never returns. `connect` opens the far end of a stream that the other side has begun."""
        while True:
            number, size = HEAD.unpack(self.take(HEAD.size))
            data = self.take(size)
            if number == COMMANDS:
                on_command(data)
                continue
            try:
                if number not in self.streams:
                    self.streams[number] = socket.socket()
                    self.carry(number, connect())
                if data:
                    self.streams[number].sendall(data)
                else:
                    self.streams[number].shutdown(socket.SHUT_RDWR)
            except OSError:
                if data:
                    self.send(number, b"")
