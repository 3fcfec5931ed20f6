"""A small HTTP server on a thread, for sites that are computed and answers that are held back."""

import asyncio
import mimetypes
import selectors
import threading
from array import array
from contextlib import contextmanager
from functools import partial
from time import perf_counter

from tests.support.nginx import free_port


class Server:
    """`content` gives the body at a path, or None."""

    def __init__(self, content, delay):
        self.content, self.delay = content, delay
        self.port = free_port()
        self.asked_at = array("d")
        self.hosts = []  # the address of each request
        self.seconds_held = 0.0

    def url(self, path="/", host="127.0.0.1"):
        return f"http://{host}:{self.port}{path}"


class _Connection(asyncio.Protocol):
    def __init__(self, server, host):
        self._server, self._host, self._unread = server, host, b""

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, data):
        self._unread += data
        if not self._unread.endswith(b"\r\n\r\n"):
            return
        server, now = self._server, perf_counter()
        path, self._unread = self._unread.split(b" ", 2)[1].decode(), b""
        server.asked_at.append(now)
        server.hosts.append(self._host)
        response = _response(path, server.content(path))
        if server.delay:
            left = now + server.delay - perf_counter()
            asyncio.get_running_loop().call_later(left, self._answer, response, now)
        else:
            self._answer(response, now)

    def _answer(self, response, asked_at):
        self._server.seconds_held += perf_counter() - asked_at
        self._transport.write(response)


def _response(path, body):
    status, body = ("404 Not Found", b"") if body is None else ("200 OK", body)
    is_page = path.endswith(("/", ".html"))
    kind = "text/html" if is_page else mimetypes.guess_type(path)[0] or "text/plain"
    head = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


@contextmanager
def serve(content, *, hosts=("127.0.0.1",), delay=0.0):
    server = Server(content, delay)
    # Only `select` waits for less than a whole millisecond, but it cannot watch many sockets.
    loop = asyncio.SelectorEventLoop(selectors.SelectSelector() if delay else None)
    openings = [loop.create_server(partial(_Connection, server, h), h, server.port) for h in hosts]
    listeners = list(map(loop.run_until_complete, openings))
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield server
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        for listener in listeners:
            listener.close()
        loop.close()
