"""Reads checksum files, as coreutils, the BSDs, OpenSSL, GnuPG and Windows tools write them.

A line that is in none of their forms is passed over, which takes care of comments and of a PGP
wrapper. The signature is not checked.
"""

import base64
import codecs
import hashlib
import io
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

# SQL's LIKE finds every name of a checksum file with these, among others.
NAME_PATTERNS = ("%sum%", "%md5%", "%sha%", "%.b2%")

_ALGORITHMS = (
    *("md5", "sha1", "sha224", "sha256", "sha384", "sha512"),
    *("blake2b", "sha3_224", "sha3_256", "sha3_384", "sha3_512"),
)
_DIGITS = {name: 2 * hashlib.new(name, usedforsecurity=False).digest_size for name in _ALGORITHMS}
# Of the algorithms that share a length, the first is the usual one.
_BY_LENGTH = {digits: name for name, digits in reversed(_DIGITS.items())}
_SPELLINGS = {name.replace("_", ""): name for name in _ALGORITHMS}
_SPELLINGS |= {f"sha2{bits}": f"sha{bits}" for bits in (224, 256, 384, 512)}
_SPELLINGS |= {"b2": "blake2b", "blake2b512": "blake2b"}

_ALGORITHM = r"md5|sha-?(?:1|(?:[23][-_])?(?:224|256|384|512))|b2|blake2b"
_SIDECAR = re.compile(rf"(.+)\.(?:{_ALGORITHM}|sha|checksum)(?:sums?)?(?:\.txt)?(?:\.asc)?", re.I)
_LIST = re.compile(
    rf"(?:.*[-_. ])?(?:(?:{_ALGORITHM}|sha)[-_]?(?:check)?sums?\d*|checksums?)(?:[-_. ].*)?"
    rf"|(?:.*[-_ ])?(?:{_ALGORITHM})s?(?:\.txt)?(?:\.asc)?",
    re.I,
)
_HINT = re.compile(rf"(?<![a-z0-9])(?!b2[-_])({_ALGORITHM})(?=s?\b|_|sum|check)", re.I)
_OF_ANOTHER_KIND = re.compile(r"\.(?:sig|sign|gpg|pem|gz|xz|bz2|zst|zip|html?|b3|blake3)\Z", re.I)

_GNU = re.compile(r"(\\?)([0-9a-fA-F]{32,128})(?:[ \t]+\*?(.*))?")
_BSD = re.compile(r"(\\?)([\w-]+) ?\((.*)\) ?= ?([\w+/]+=*)[ \t]*", re.ASCII)
_GROUPED = re.compile(r"(?:[^:]+:)?([0-9a-fA-F\s]+)")
_ESCAPES = {"\\\\": "\\", "\\n": "\n", "\\r": "\r"}
_LONGEST_LINE = 10_000
_LONGEST_SIDECAR = 2_000


class Checksum(NamedTuple):
    """Is the digest that a publisher gives for one file."""

    name: str  # a path from the checksum file's folder, as `normal` spells it
    algorithm: str  # as hashlib names it
    digest: str  # in lower-case hexadecimal


def is_checksum_file(name: str) -> bool:
    """Whether a file of this name is likely to hold checksums."""
    is_named = _SIDECAR.fullmatch(name) or _LIST.fullmatch(name)
    return bool(is_named and not _OF_ANOTHER_KIND.search(name))


def subject_of(name: str) -> str:
    """Return the one file that a name such as `a.iso.sha256` is for, or else nothing."""
    return sidecar[1] if (sidecar := _SIDECAR.fullmatch(name)) else ""


def normal(name: str) -> str:
    """Spell a path so that a checksum file and a URL agree on it."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def read(file: io.BufferedReader, own_name: str) -> Iterator[Checksum]:
    """Yield the checksums in a file. Its name may give the algorithm and the file meant."""
    is_wide = file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    encoding, errors = ("utf-16", "replace") if is_wide else ("utf-8-sig", "surrogateescape")
    hints = _HINT.findall(own_name)
    hint = _algorithm(hints[-1]) if hints else None
    subject = normal(subject_of(own_name))
    with io.TextIOWrapper(file, encoding, errors) as text:
        if subject and len(whole := text.read(_LONGEST_SIDECAR)) < _LONGEST_SIDECAR:
            found = [*filter(None, (_parse(line, hint) for line in whole.split("\n")))]
            yield from _of_one_file(subject, found or _in_groups(whole, hint))
            return
        text.seek(0)
        while line := text.readline(_LONGEST_LINE):
            if (checksum := _parse(line.removesuffix("\n"), hint)) and checksum.name:
                yield checksum


def _of_one_file(subject: str, found: list[Checksum]) -> Iterator[Checksum]:
    """Give `name.sha256` its file, which it may name by its path on the publisher's machine."""
    is_one = len({checksum.name for checksum in found}) == 1
    for checksum in found:
        last = re.split(r"[/\\]", checksum.name)[-1].rstrip()
        is_meant = is_one and last in ("", "-", "stdin", subject)
        yield checksum._replace(name=subject) if is_meant else checksum


def _parse(line: str, hint: str | None) -> Checksum | None:
    # A signed message puts a dash and a space before any line that it likes.
    line = line.removeprefix("- ").lstrip(" \t\ufeff")
    if match := _GNU.fullmatch(line):
        is_escaped, digest, name = match.groups("")
        algorithm = _by_length(digest, hint)
    elif match := _BSD.fullmatch(line):
        is_escaped, tag, name, digest = match.groups()
        algorithm = _algorithm(tag)
        digest = _as_hexadecimal(digest, _DIGITS[algorithm]) if algorithm else ""
    else:
        return None
    if not (algorithm and digest):
        return None
    if is_escaped:
        name = re.sub(r"\\[\\nr]", lambda escape: _ESCAPES[escape[0]], name)
    return Checksum(normal(name.removeprefix("./").removeprefix(".\\")), algorithm, digest.lower())


def _in_groups(text: str, hint: str | None) -> list[Checksum]:
    """Read what `gpg --print-md` writes: a name, and digits in groups over several lines."""
    match = _GROUPED.fullmatch(text)
    digest = "".join(match[1].split()).lower() if match else ""
    algorithm = _by_length(digest, hint)
    return [Checksum("", algorithm, digest)] if algorithm else []


def _algorithm(spelled: str) -> str | None:
    return _SPELLINGS.get(re.sub("[-_]", "", spelled.lower()))


def _by_length(digest: str, hint: str | None) -> str | None:
    return hint if hint and _DIGITS[hint] == len(digest) else _BY_LENGTH.get(len(digest))


def _as_hexadecimal(digest: str, digits: int) -> str:
    """Return a digest of that length, which OpenBSD writes in Base64, or else nothing."""
    try:
        raw = bytes.fromhex(digest) if len(digest) == digits else base64.b64decode(digest)
    except ValueError:
        return ""
    return raw.hex() if 2 * len(raw) == digits else ""
