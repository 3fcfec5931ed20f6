"""Setting up many files, and judging the requests for them by the server's clock."""

import ssl
import threading
from itertools import pairwise

# A server thread that wakes late stamps one request late, which shortens the gap after it.
JITTER = 0.08


def with_files(site, count, **details):
    """A listing at the root, and that many files in it."""
    names = [f"{n}.zip" for n in range(count)]
    for name in names:
        site.file("/" + name, **details)
    return site.listing("/", *names)


def folder_of_files(folder, count, size=10):
    folder.mkdir()
    for n in range(count):
        (folder / f"{n}.zip").write_bytes(bytes([n % 256]) * size)
    return folder


def gaps(log):
    return [later - earlier for earlier, later in pairwise(sorted(entry.time for entry in log))]


def failing_first(count, answer):
    """A gate that gives `answer` to the first requests for files."""
    left = iter(range(count))
    return lambda h: h.path.endswith(".zip") and next(left, None) is not None and answer(h)


class Overlap:
    """A gate that holds each request for a file, and counts the most held at once."""

    def __init__(self, seconds):
        self._seconds, self._lock, self._now = seconds, threading.Lock(), 0
        self.most = 0

    def __call__(self, handler):
        if handler.path.endswith(".zip"):
            self._add(1)
            handler.stall(self._seconds)
            self._add(-1)

    def _add(self, count):
        with self._lock:
            self._now += count
            self.most = max(self.most, self._now)


def tls(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context
