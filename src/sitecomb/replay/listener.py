"""Speaks HTTP on one port of loopback."""

import re
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import NamedTuple

from sitecomb.net.coding import CodingError
from sitecomb.replay.rendering import plain
from sitecomb.saved.archive.warc import DamageError
from sitecomb.saved.base import Response

LOOPBACK = "127.0.0.1"
# Under any other name, a site on the web could read the results. A tunnel may change the port.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d{1,5})?", re.IGNORECASE)
_RANGE = re.compile(r"bytes=(?=-?\d)(\d{0,18})-(\d{0,18})")
_UNPRINTABLE = re.compile(r"[^ -~\x80-\xff]")
_MOST_POSTED = 1_000_000
_UNREADABLE = (OSError, DamageError, CodingError)
_WINDOWS = ("document", "iframe", "frame", "embed", "object")


class BrowserRequest(NamedTuple):
    """Holds what the answer depends on."""

    authority: str  # the server's host and port, as the browser names them
    target: str  # the path and query
    posted: bytes | None
    referrer: str
    # What a browser wants it for, as in Sec-Fetch-Dest, which no script can set.
    destination: str  # empty from other clients
    is_cross_site: bool  # a page that is not on this machine has asked for it

    @property
    def is_for_a_window(self) -> bool:
        return self.destination in _WINDOWS

    @property
    def is_load(self) -> bool:
        """Whether a page loads it for itself, and nobody has opened it."""
        return bool(self.destination) and not self.is_for_a_window


class PortListener(ThreadingTCPServer):
    """Takes a connection when it is told to. `HTTPServer` would look its name up in the DNS."""

    daemon_threads = True
    request_queue_size = 128
    timeout = 0
    # On Windows it would let two servers share a port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(
        self, port: int, answer: Callable[[BrowserRequest], Response], note: Callable[[str], None]
    ) -> None:
        super().__init__((LOOPBACK, port), _Handler)
        self.answer, self.note, self.port = answer, note, self.server_address[1]
        self.connections: set[socket.socket] = set()

    def close(self) -> None:
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: PortListener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        # A browser hangs up on a video whenever it has enough.
        with suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def log_message(self, format: str, *arguments: object) -> None:
        pass

    def do_GET(self) -> None:
        has_begun = False
        try:
            response, part = _ranged(self._answer(), self.headers.get("Range", ""))
            pieces = response.body.read_from(part.start)
            piece, left = next(pieces, b""), 0 if self.command == "HEAD" else len(part)
            has_begun = True
            self._send_head(response, len(part))
            while left and piece:
                self.wfile.write(piece[:left])
                left -= min(left, len(piece))
                piece = next(pieces, b"") if left else b""
            # A file that has shrunk meanwhile must not leave the browser waiting.
            self.close_connection |= left > 0
        except ConnectionError:
            raise
        except _UNREADABLE as error:
            problem = f"cannot read {self.path}: {getattr(error, 'strerror', None) or error}"
            self.server.note(problem)
            self.close_connection = True
            if not has_begun:
                response = plain(500, problem)
                self._send_head(response, response.body.size)
                self.wfile.write(response.body.read())

    do_HEAD = do_POST = do_GET

    def _answer(self) -> Response:
        header = self.headers.get
        host, length = header("Host", ""), header("Content-Length", "0")
        if not (_OWN_HOST.fullmatch(host) and self.path.startswith("/")):
            self.close_connection = True
            return plain(403, f"This server answers only at http://{LOOPBACK}:{self.server.port}/")
        if not re.fullmatch("[0-9]{1,9}", length) or int(length) > _MOST_POSTED:
            self.close_connection = True
            return plain(413, "The request is too large.")
        body = self.rfile.read(int(length))
        # `self.path` has lost any second slash at its start.
        target = self.requestline.split()[1].encode("latin-1").decode(errors="replace")
        posted = body if self.command == "POST" else None
        # An older browser says only by this header that it opens a page.
        guess = "document" if header("Accept", "").startswith("text/html") else ""
        destination = header("Sec-Fetch-Dest", guess)
        context = header("Referer", ""), destination, header("Sec-Fetch-Site") == "cross-site"
        return self.server.answer(BrowserRequest(host.lower(), target, posted, *context))

    def _send_head(self, response: Response, length: int) -> None:
        self.send_response_only(response.status)
        for name, value in response.fields.items():
            self.send_header(name.title(), _UNPRINTABLE.sub(" ", value))
        self.send_header("Content-Length", str(length))
        self.end_headers()


def _ranged(response: Response, wanted: str) -> tuple[Response, range]:
    """Return the answer to a Range header, and the part of the body that goes with it."""
    size, asked = response.body.size, _RANGE.fullmatch(wanted)
    if response.status != 200:
        return response, range(size)
    fields = response.fields | {"accept-ranges": "bytes"}
    if not asked:
        return response._replace(fields=fields), range(size)
    first, last = asked.groups()
    if first:
        part = range(int(first), min(int(last) + 1, size) if last else size)
    else:
        part = range(max(0, size - int(last)), size)
    if not part:
        return Response(416, fields | {"content-range": f"bytes */{size}"}), range(0)
    fields["content-range"] = f"bytes {part.start}-{part[-1]}/{size}"
    return Response(206, fields, response.body), part
