"""A TCP relay to the API server, which a test can cut, and which counts what passes."""
import contextlib
import socket
import threading


class Wire:
    def __init__(self, port):
        self.port, self.is_open = port, True
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = "%s:%d" % self.listener.getsockname()
        self.ends, self.bytes = [], {"up": 0, "down": 0}
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                self.join(self.listener.accept()[0])

    def join(self, near):
        far = socket.socket()
        if not self.is_open or far.connect_ex(("127.0.0.1", self.port)):
            near.close()
            return far.close()
        self.ends += [near, far]
        for way in ((near, far, "up"), (far, near, "down")):
            threading.Thread(target=self.carry, args=way, daemon=True).start()

    def carry(self, source, sink, way):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self.bytes[way] += len(data)
                if sink in self.ends:
                    sink.sendall(data)
        if sink in self.ends:
            self.end(sink)

    @staticmethod
    def end(each):
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)

    def stall(self):
        """The connections that are open carry nothing more, and neither end is told."""
        self.ends = []

    def cut(self):
        for each in self.ends:
            self.end(each)

    @contextlib.contextmanager
    def down(self):
        self.is_open = False
        self.cut()
        try:
            yield
        finally:
            self.is_open = True

    def close(self):
        self.end(self.listener)
        self.listener.close()
        self.cut()
