"""Digests that tell whether a page is still itself, and whether two answers are one page.

A small sample of each body is stored with it. When a later body differs, the sample shows how much
of the page is left, and two fingerprints let the answer be compared with other URLs' answers.
All of it works on bytes, as it must not depend on a parser's verdict or cost a second parse.
"""

import hashlib
import re
import struct
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote
from zlib import crc32

from sitecomb import urls

_SAMPLED_WORDS, _SAMPLED_RUNS, _WORDS_A_RUN = 32, 6, 4
_SAMPLED_WHOLE = 2_048
_RUN_WITHIN = 20_000

_TITLE = re.compile(rb"<title[^<>]*>([^<]{0,300})", re.IGNORECASE)
_TEXT_RUN = re.compile(rb">\s{0,80}+([^<>]{12,80})")
_WORD = re.compile(rb"[\w\x80-\xff]+")
_DIGITS = re.compile(rb"\d+")
_TAG = re.compile(rb"<[^<>]*>")
_CODE = re.compile(rb"<(script|style)\b.*?(?:</\1|\Z)|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)
# A clock, or a token: a long run that mixes letters and digits.
_VOLATILE = re.compile(
    rb"\d\d?:\d\d(?::\d\d)?|(?<![\w+-])(?=[a-zA-Z_+-]*+\d)(?=[\d_+-]*+[a-zA-Z])[\w+-]{8,}+"
)
_PASSWORD = re.compile(rb"""\stype\s*+=\s*+["']?password\b""", re.IGNORECASE)


class Sample(NamedTuple):
    """Checksums of a page's title and of a few words from all over it."""

    title: int = 0
    words: frozenset[int] = frozenset()
    asks_for_password: bool = False
    is_binary: bool = False

    def pack(self) -> bytes:
        flags = self.asks_for_password, self.is_binary
        return struct.pack(f"<??{len(self.words) + 1}I", *flags, self.title, *sorted(self.words))

    @classmethod
    def unpack(cls, packed: bytes) -> "Sample":
        password, binary, title, *words = struct.unpack(f"<??{len(packed) // 4}I", packed)
        return cls(title, frozenset(words), password, binary)

    def overlap(self, other: "Sample") -> float:
        """The share of the two samples' words that both have."""
        either = self.words | other.words
        return len(self.words & other.words) / len(either) if either else 1.0


def sample_page(body: bytes, *, seeks_password: bool) -> Sample:
    """Sample a page, at a cost that does not grow with its size unless `seeks_password`."""
    title = _words(title_of(body))
    if len(body) <= _SAMPLED_WHOLE:
        words = _words(_TAG.sub(b" ", body))
    else:
        step, words = len(body) // _SAMPLED_RUNS + 1, title[: 2 * _WORDS_A_RUN]
        for start in range(step // 2, len(body), step):
            if run := _TEXT_RUN.search(body, start, start + _RUN_WITHIN):
                words += _words(run[1])[:-1][:_WORDS_A_RUN]
    sampled = frozenset(map(crc32, list(dict.fromkeys(words))[:_SAMPLED_WORDS]))
    return Sample(crc32(b" ".join(title)), sampled, seeks_password and asks_for_password(body))


def share_kept(sample: Sample, body: bytes) -> float:
    """How many of the sampled words the body still has."""
    if not sample.words:
        return 1.0
    return len(sample.words.intersection(map(crc32, set(_words(body))))) / len(sample.words)


def fingerprints(body: bytes, url: str, earlier: Sample) -> tuple[str, str]:
    """Digests of the visible text and of all the markup, less what an error page would vary.

    That is the URL, clocks and tokens, and for the text, any number that is new to this URL.
    """
    target, path = url.removeprefix(urls.origin(url)), urls.path(url)
    for echo in (target, path, quote(target, safe=""), quote(path, safe="")):
        # As a whole word, or `/a` would be taken out of `</a>` and `/about`.
        body = re.sub(rb"(?<!<)%b(?![\w/])" % re.escape(echo.encode()), b"/", body)
    own = set(_DIGITS.findall(target.encode()))
    words = _words(_TAG.sub(b" ", _CODE.sub(b" ", body)))
    lasting = [
        word
        for word in words
        if not _DIGITS.search(word) or word in own or crc32(word) in earlier.words
    ]
    # Too little is left of a table of figures, or of a page that only scripts fill, to tell by.
    if 4 * len(lasting) <= len(words):
        return (exact := hashlib.sha256(body).hexdigest()[:16]), exact
    return _digest(lasting), _digest(_words(body))


def title_of(body: bytes) -> bytes:
    title = _TITLE.search(body, 0, _RUN_WITHIN)
    return title[1] if title else b""


def asks_for_password(body: bytes) -> bool:
    return _PASSWORD.search(body) is not None


def _words(text: bytes) -> list[bytes]:
    return _WORD.findall(_VOLATILE.sub(b" ", text))


def _digest(words: Iterable[bytes]) -> str:
    return hashlib.sha256(b" ".join(words)).hexdigest()[:16]
