"""Digests that tell whether a page is still itself, and whether two answers are one page.

A small sample of each body is stored with it. When a later body differs, the sample shows how much
of the page is left, and two fingerprints let the answer be compared with other URLs' answers.
All of it works on bytes, as it must not depend on a parser's verdict or cost a second parse.
"""

import hashlib
import re
import struct
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote, unquote
from zlib import crc32

from sitecomb import urls

_SAMPLED_WORDS, _SAMPLED_RUNS, _TITLE_WORDS = 32, 4, 4
_SAMPLED_WHOLE = 2_048
_RUN_WITHIN, _FORM_WITHIN = 20_000, 4_000
_BUCKETS, _FEW_WORDS = 64, 12
_SKETCH = struct.Struct(f"<{_BUCKETS}H")

_TITLE = re.compile(rb"<title[^<>]*>([^<]{0,300})", re.IGNORECASE)
_CONTENT = re.compile(rb"<(?:h1|main)")
_TEXT_RUN = re.compile(rb">\s{0,80}+([^<>]{24,160})")
_WORD = re.compile(rb"[\w\x80-\xff]+")
_DIGITS = re.compile(rb"\d+")
_OWN_WORD = re.compile(rb"[a-z\x80-\xff]+|\d+")
_TARGET = re.compile(rb"""(?:<img\s[^<>]{0,300}?src=|;\s?url=)["']?([^"'?\s<>]+)""", re.IGNORECASE)
_TAG = re.compile(rb"<[^<>]*>")
_CODE = re.compile(rb"<(script|style)\b.*?(?:</\1|\Z)|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)
# A clock, or a token: a long run that mixes letters and digits.
_VOLATILE = re.compile(
    rb"\d\d?:\d\d(?::\d\d)?|(?<![\w+-])(?=[a-zA-Z_+-]*+\d)(?=[\d_+-]*+[a-zA-Z])[\w+-]{8,}+"
)
# Each of those has one of these, which is far cheaper to look for.
_MIXED_DIGIT = re.compile(rb"\d(?:[:a-zA-Z_+-]|(?<=[a-zA-Z_+-]\d))")
_PASSWORD = re.compile(rb"""\stype\s*+=\s*+["']?password\b""", re.IGNORECASE)


class Sample(NamedTuple):
    """Checksums of a page's title and of a few words of its content."""

    title: int = 0
    words: frozenset[int] = frozenset()
    asks_for_password: bool = False
    is_binary: bool = False
    offers_logout: bool = False

    def pack(self) -> bytes:
        flags = self.asks_for_password, self.is_binary, self.offers_logout
        return struct.pack(f"<???{len(self.words) + 1}I", *flags, self.title, *sorted(self.words))

    @classmethod
    def unpack(cls, packed: bytes) -> "Sample":
        password, binary, logout, title, *words = struct.unpack(f"<???{len(packed) // 4}I", packed)
        return cls(title, frozenset(words), password, binary, logout)

    def overlap(self, other: "Sample") -> float:
        """The share of the two samples' words that both have."""
        either = self.words | other.words
        return len(self.words & other.words) / len(either) if either else 1.0


def sample_page(body: bytes, *, has_session: bool = False) -> Sample:
    """Sample a page: its title, and the start of its content rather than of its menus."""
    title = _words(title_of(body))
    if len(body) <= _SAMPLED_WHOLE:
        content, words = body, _words(_TAG.sub(b" ", body))
    else:
        heading = _CONTENT.search(body)
        start = heading.start() if heading else len(body) // 3
        content = body if has_session else body[start : start + _FORM_WITHIN]
        runs = islice(_TEXT_RUN.finditer(body, start, start + _RUN_WITHIN), _SAMPLED_RUNS)
        # A run may end in the middle of a word.
        text = b" ".join([run[1].rpartition(b" ")[0] for run in runs])
        words = title[:_TITLE_WORDS] + _words(text)
    sampled = frozenset(map(crc32, list(dict.fromkeys(words))[:_SAMPLED_WORDS]))
    has_logout = has_session and b"logout" in body
    return Sample(crc32(b" ".join(title)), sampled, asks_for_password(content), False, has_logout)


def share_kept(sample: Sample, body: bytes) -> float:
    """How many of the sampled words the body still has."""
    if not sample.words:
        return 1.0
    return len(sample.words.intersection(map(crc32, set(_words(body))))) / len(sample.words)


def fingerprints(body: bytes, url: str, earlier: Sample) -> tuple[str, str]:
    """Digests of the visible text and of all the markup, less what an error page would vary.

    That is the URL, clocks and tokens, and for the text, the URL's words and any number that is
    new to this URL. The text includes the addresses of images, as a photo's page has little else.
    """
    target, path = url.removeprefix(urls.origin(url)), urls.path(url)
    for echo in (target, path, quote(target, safe=""), quote(path, safe="")):
        # As a whole word, or `/a` would be taken out of `</a>` and `/about`.
        body = re.sub(rb"(?<!<)%b(?![\w/])" % re.escape(echo.encode()), b"/", body)
    own = set(_OWN_WORD.findall(unquote(target).lower().encode()))
    words = _words(_TAG.sub(b" ", _CODE.sub(b" ", body)))

    def lasts(word: bytes) -> bool:
        if _DIGITS.search(word):
            return crc32(word) in earlier.words or (word in own and not earlier.words)
        return not own.issuperset(word.lower().split(b"_"))

    lasting = list(filter(lasts, words))
    # Too little is left of a table of figures, or of a page that only scripts fill, to tell by.
    if 4 * len(lasting) <= len(words):
        return (exact := hashlib.sha256(body).hexdigest()[:16]), exact
    lasting += _TARGET.findall(body)
    buckets = [0] * _BUCKETS
    for checksum in set(map(crc32, lasting)):
        buckets[checksum % _BUCKETS] ^= checksum >> 16
    return f"{_digest(lasting)} {_SKETCH.pack(*buckets).hex()}", _digest(_words(body))


def words_apart(text: str, other: str) -> int | None:
    """Count the words that only one of two text fingerprints has. None if they are many.

    A fingerprint ends with a sketch, in which each word changes one of a few numbers.
    """
    if text == other or not (" " in text and " " in other):
        return 0 if text == other else None
    pairs = list(
        zip(*(_SKETCH.unpack(bytes.fromhex(t.split()[1])) for t in (text, other)), strict=True)
    )
    apart = sum(a != b for a, b in pairs)
    return apart if apart <= min(_FEW_WORDS, sum(map(any, pairs)) / 2) else None


def title_of(body: bytes) -> bytes:
    title = _TITLE.search(body, 0, _RUN_WITHIN)
    return title[1] if title else b""


def asks_for_password(body: bytes) -> bool:
    # The first test is many times faster.
    return b"password" in body.lower() and _PASSWORD.search(body) is not None


def _words(text: bytes) -> list[bytes]:
    return _WORD.findall(_VOLATILE.sub(b" ", text) if _MIXED_DIGIT.search(text) else text)


def _digest(words: Iterable[bytes]) -> str:
    return hashlib.sha256(b" ".join(words)).hexdigest()[:16]
