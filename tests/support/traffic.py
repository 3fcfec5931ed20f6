"""Setting up many files, and judging the requests for them by the server's clock."""

import ssl
import threading
from contextlib import contextmanager
from itertools import pairwise

# A crawler that loses the CPU just as it sends a request shortens the gap after it.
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


@contextmanager
def unanswered(*sites):
    """Their requests wait until the block ends, so a crawl of them cannot finish before that."""
    gates, is_over = {site: site.gate for site in sites}, threading.Event()

    def gate(handler):
        is_over.wait()
        own = gates[handler.server.site]
        return own and own(handler)

    for site in sites:
        site.gate = gate
    try:
        yield
    finally:
        is_over.set()
        for site in sites:
            site.gate = gates[site]


class Overlap:
    """A gate that counts the most requests for files in flight at once.

    It holds them until there are as many as expected, and a moment longer for any beyond that.
    """

    def __init__(self, expected):
        self._expected, self._changed, self._now = expected, threading.Condition(), 0
        self.most = 0

    def __call__(self, handler):
        if handler.path.endswith(".zip"):
            with self._changed:
                self._now += 1
                self.most = max(self.most, self._now)
                self._changed.notify_all()
                self._changed.wait_for(lambda: self.most >= self._expected, 20)
            handler.stall(0.2)
            with self._changed:
                self._now -= 1


def tls(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    return context
