"""A scriptable web server on a real socket, which records every request with its own clock."""

import contextlib
import hashlib
import socket
import ssl
import struct
import sys
import threading
import time
from dataclasses import dataclass
from email.message import Message
from html import escape
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import quote

_SO_TIMESTAMP = 29  # Linux's, which Python does not name
_BOOT = time.time() - time.monotonic()


@dataclass
class Request:
    method: str
    path: str  # exactly as sent, with the query
    headers: Message
    time: float
    status: int | None = None


def etag(body):
    return f'"{hashlib.sha256(body).hexdigest()[:16]}"'


def _next_arrival(connection):
    """By the kernel's stamp. A thread that woke late would shorten the gap to the next request."""
    _, notes, *_ = socket.socket.recvmsg(connection, 1, 64, socket.MSG_PEEK)
    if not notes:
        return time.monotonic()
    seconds, microseconds = struct.unpack("ll", notes[0][2])
    return seconds + microseconds / 1e6 - _BOOT


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        self.record = Request(
            self.command, self.requestline.split(" ")[1], self.headers, self.began
        )
        site.log.append(self.record)
        if site.gate and site.gate(self):
            return
        site.routes.get(self.record.path, site.fallback)(self)

    do_HEAD = do_GET

    def handle_one_request(self):
        self.began = _next_arrival(self.connection)
        super().handle_one_request()

    def handle(self):
        with contextlib.suppress(OSError):
            if isinstance(self.connection, ssl.SSLSocket):
                self.connection.do_handshake()
            super().handle()

    def log_message(self, *_):
        pass

    def begin(self, status, headers):
        """Send the head alone; the caller writes to `wfile`."""
        self.record.status = status
        self.send_response(status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()

    def reply(self, body=b"", status=200, type="text/html", headers=None):
        body = body.encode() if isinstance(body, str) else body
        self.begin(status, {"Content-Type": type, "Content-Length": len(body), **(headers or {})})
        if self.command != "HEAD":
            self.wfile.write(body)
        return True

    def reply_like_a_file_server(self, body, type, headers=None):
        """With an ETag, answering If-None-Match and Range."""
        tag = etag(body)
        headers = {"ETag": tag, **(headers or {})}
        wanted = self.headers["Range"]
        if self.headers["If-None-Match"] == tag:
            self.begin(304, headers)
        elif wanted and self.headers["If-Range"] in (None, tag):
            start = int(wanted.removeprefix("bytes=").partition("-")[0])
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            self.reply(body[start:], 206, type, headers)
        else:
            self.reply(body, 200, type, headers)

    def hang_up(self):
        self.close_connection = True
        self.connection.shutdown(socket.SHUT_RDWR)
        return True

    def stall(self, seconds=600):
        """Sleep, but no longer than the site lives. False once it is closed."""
        return not self.server.site.closed.wait(seconds)


class Server(ThreadingTCPServer):
    """Not HTTPServer, which looks its own name up in the DNS."""

    request_queue_size = 1024
    daemon_threads = True
    timeout = 0.2  # for which `handle_request` waits


class Site:
    """`routes` maps a path as sent to a function of the handler; `gate` may answer before it."""

    def __init__(self, host="127.0.0.1", tls=None):
        self.routes = {}
        self.log = []
        self.gate = None
        self.fallback = lambda handler: handler.reply("not found", 404)
        self.closed = threading.Event()
        self._server = Server((host, 0), Handler)
        self._server.site = self
        if sys.platform == "linux":
            self._server.socket.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
        if tls:
            # A handshake in the accepting thread would let a silent client hold up `close`.
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.authority = f"{host}:{self._server.server_address[1]}"
        self.origin = f"{'https' if tls else 'http'}://{self.authority}"
        # The folder that `get` gives this site.
        self.folder = self.authority.replace(":", "_")
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def _accept(self):
        while not self.closed.is_set():
            self._server.handle_request()

    def close(self):
        self.closed.set()
        # On Linux this wakes the accepting thread at once.
        with contextlib.suppress(OSError):
            self._server.socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._server.server_close()

    def url(self, path="/"):
        return self.origin + path

    def route(self, path, answer):
        self.routes[path] = answer
        return self

    def file(self, path, body=None, type="application/octet-stream", headers=None, delay=0):
        body = f"content of {path}" if body is None else body
        body = body.encode() if isinstance(body, str) else body

        def answer(handler):
            handler.stall(delay)
            handler.reply_like_a_file_server(body, type, headers)

        return self.route(path, answer)

    def html(self, path, markup, **details):
        return self.file(path, markup, "text/html; charset=utf-8", **details)

    def page(self, path, *links, **details):
        anchors = "".join(f'<p><a href="{escape(link)}">a link</a>' for link in links)
        return self.html(path, f"<title>Page {escape(path)}</title>{anchors}", **details)

    def listing(self, path, *names, size=10):
        """A directory listing as nginx writes it."""
        rows = "".join(
            f'<a href="{quote(name)}">{escape(name)}</a>      04-May-2021 21:37    '
            f"{'-' if name.endswith('/') else size}\n"
            for name in names
        )
        title = f"Index of {escape(path)}"
        head = f"<html><head><title>{title}</title></head><body><h1>{title}</h1><hr><pre>"
        return self.html(path, f'{head}<a href="../">../</a>\n{rows}</pre><hr></body></html>')

    def redirect(self, path, target, status=302, headers=None):
        headers = {"Location": target, **(headers or {})}
        return self.route(path, lambda handler: handler.reply("", status, headers=headers))

    def status(self, path, status, headers=None):
        return self.route(path, lambda handler: handler.reply("error", status, headers=headers))

    def robots(self, text):
        return self.file("/robots.txt", text, "text/plain")

    @property
    def requested(self):
        """Paths in the order asked for, without robots.txt."""
        return [request.path for request in self.log if request.path != "/robots.txt"]

    def requests_for(self, path):
        return [request for request in self.log if request.path == path]
