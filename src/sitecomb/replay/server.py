"""Serves saved results over HTTP, on loopback."""

import logging
import os
import re
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Self

from sitecomb.common import urls
from sitecomb.common.errors import OptionError
from sitecomb.config import options
from sitecomb.net.coding import CodingError
from sitecomb.replay.addresses import Addresses
from sitecomb.replay.catalog import Catalog, load
from sitecomb.replay.responses import BrowserRequest, Responder, plain
from sitecomb.saved.archive.warc import DamageError
from sitecomb.saved.base import Response

_LOOPBACK = "127.0.0.1"
# Under any other name, a site on the web could read the results. A tunnel may change the port.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d{1,5})?", re.IGNORECASE)
_RANGE = re.compile(r"bytes=(?=-?\d)(\d{0,18})-(\d{0,18})")
_UNPRINTABLE = re.compile(r"[^ -~\x80-\xff]")
_MOST_PORTS = 50
_MOST_POSTED = 1_000_000
_MOST_MISSING = 1_000
_UNREADABLE = (OSError, DamageError, CodingError)
_ON_EVERY_ANSWER = {
    "content-security-policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "form-action 'self'; frame-ancestors 'self'",
    # This one covers navigation and WebRTC too, in the browsers that know it.
    "connection-allowlist": "(response-origin);redirects=allow",
    "x-dns-prefetch-control": "off",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Server:
    """Serves saved results in the background until it is closed. `sitecomb.serve` makes one."""

    def __init__(self, catalog: Catalog, port: int, note: Callable[[str], None]) -> None:
        self._catalog, self._note = catalog, note
        self._responder = Responder(catalog, self._own_port, self._on_missing)
        self._missing: set[str] = set()
        self._lock = threading.Lock()
        self._is_closed = False
        home = urls.origin(catalog.start)
        try:
            self._listeners = {home: _Listener(home, port, self._responder, note)}
        except OSError as error:
            raise OptionError("port", f"cannot listen on {port}: {error.strerror}") from None
        self._addresses = self._listeners[home].addresses

    @property
    def url(self) -> str:
        """The address to open, such as `http://127.0.0.1:8000/`."""
        return self._addresses.own + "/"

    @property
    def missing(self) -> list[str]:
        """The URLs that were asked for and are not saved, up to 1,000."""
        with self._lock:
            return sorted(self._missing)

    def address_of(self, url: str) -> str:
        """Return the address at which an original URL is served."""
        if (resolved := urls.resolve(self._catalog.start, url)) is None:
            raise OptionError("url", "expected an http or https URL")
        return self._addresses.of(resolved) + "".join(url.partition("#")[1:])

    def close(self) -> None:
        """Stop serving, and free the port."""
        with self._lock:
            self._is_closed = True
        for listener in self._listeners.values():
            listener.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _own_port(self, origin: str) -> Addresses | None:
        with self._lock:
            has_room = len(self._listeners) < _MOST_PORTS and not self._is_closed
            if origin not in self._listeners and has_room:
                self._listeners[origin] = _Listener(origin, 0, self._responder, self._note)
            return self._listeners[origin].addresses if origin in self._listeners else None

    def _on_missing(self, url: str) -> None:
        with self._lock:
            if url in self._missing or len(self._missing) >= _MOST_MISSING:
                return
            self._missing.add(url)
        self._note(f"not saved: {url}")


def serve(folder: str | os.PathLike[str], *, port: int = 0) -> Server:
    """Serve what `get`, `archive` or a job saved, or a WARC or WACZ file, on loopback.

    It returns at once. With no port, a free one is taken.
    """
    return start(folder, port, logging.getLogger("sitecomb").info)


def start(folder: object, port: object, note: Callable[[str], None]) -> Server:
    """Check the arguments and start a server, which tells `note` what it cannot show."""
    path: Path = options.checked("folder", options.path, folder)
    if type(port) is not int or not 0 <= port <= 65_535:
        raise OptionError("port", "expected a whole number from 0 to 65535")
    return Server(load(path, note), port, note)


class _Listener(ThreadingTCPServer):
    """Listens on one port, for one home origin. `HTTPServer` would look its name up in the DNS."""

    daemon_threads = True
    request_queue_size = 128
    # On Windows it would let two servers share a port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(
        self, home: str, port: int, responder: Responder, note: Callable[[str], None]
    ) -> None:
        super().__init__((_LOOPBACK, port), _Handler)
        self.responder, self.note = responder, note
        self.addresses = Addresses(home, f"http://{_LOOPBACK}:{self.server_address[1]}")
        self.connections: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: _Listener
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
            return plain(403, f"This server answers only at {self.server.addresses.own}/")
        if not re.fullmatch("[0-9]{1,9}", length) or int(length) > _MOST_POSTED:
            self.close_connection = True
            return plain(413, "The request is too large.")
        body = self.rfile.read(int(length))
        # `self.path` has lost any second slash at its start.
        target = self.requestline.split()[1].encode("latin-1").decode(errors="replace")
        posted = body if self.command == "POST" else None
        request = BrowserRequest(
            target, posted, header("Referer", ""), header("Sec-Fetch-Dest", "")
        )
        addresses = self.server.addresses._replace(own=f"http://{host.lower()}")
        return self.server.responder.answer(request, addresses)

    def _send_head(self, response: Response, length: int) -> None:
        self.send_response_only(response.status)
        for name, value in (response.fields | _ON_EVERY_ANSWER).items():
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
        return Response(416, {"content-range": f"bytes */{size}"}), range(0)
    fields["content-range"] = f"bytes {part.start}-{part[-1]}/{size}"
    return Response(206, fields, response.body), part
