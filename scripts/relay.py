"""A slow, breakable network between a browser and a server on this machine."""

import queue
import socket
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit


class Relay:
    """Passes TCP on to `target`, which may be changed, and adds `delay` to each round trip."""

    def __init__(self, target: str, delay: float = 0.2) -> None:
        self.target, self.delay, self._is_up = target, delay, True
        self._open: list[socket.socket] = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        self._is_up = False
        while self._open:
            _hang_up(self._open.pop())

    def mend(self) -> None:
        self._is_up = True

    def close(self) -> None:
        self.cut()
        _hang_up(self._listener)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                self._join(self._listener.accept()[0])

    def _join(self, browser: socket.socket) -> None:
        server = socket.socket()
        if not self._is_up or server.connect_ex(("127.0.0.1", urlsplit(self.target).port or 80)):
            browser.close()
            server.close()
            return
        self._open += browser, server
        for source, sink in ((browser, server), (server, browser)):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            on_the_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
            threading.Thread(target=self._take, args=(source, on_the_way), daemon=True).start()
            threading.Thread(target=self._deliver, args=(sink, on_the_way), daemon=True).start()

    def _take(self, source: socket.socket, way: queue.SimpleQueue[tuple[float, bytes]]) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 18):
                way.put((time.monotonic() + self.delay / 2, data))
        way.put((0, b""))

    def _deliver(self, sink: socket.socket, way: queue.SimpleQueue[tuple[float, bytes]]) -> None:
        with suppress(OSError):
            while (packet := way.get())[1]:
                time.sleep(max(0, packet[0] - time.monotonic()))
                sink.sendall(packet[1])
        _hang_up(sink)


def _hang_up(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
