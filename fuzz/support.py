import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sitecomb.common import urls


def assert_is_canonical(url):
    """An http(s) URL as the frontier keeps them, which fits on a line of stored links."""
    assert urls.resolve("about:blank", url) == url, url
    assert url.isascii(), url
    assert url.isprintable(), url


@contextmanager
def saved(content) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "input")).write_bytes(content)
        yield path


def as_windows_saves(content):
    """With a byte-order mark and CRLF, or None for what is not plain ASCII text to begin with."""
    if not content.replace(b"\n", b"").replace(b"\t", b"").decode("latin-1").isprintable():
        return None
    return b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n") if content.isascii() else None
