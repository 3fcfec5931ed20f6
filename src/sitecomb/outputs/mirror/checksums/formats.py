"""Reads checksum files, as coreutils, the BSDs, OpenSSL, GnuPG and Windows tools write them.

A line that is in none of their forms is passed over, which takes care of comments and of a PGP
wrapper. The signature is not checked.
"""

import base64
import codecs
import io
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from sitecomb.common.patterns import lazy_regex
from sitecomb.outputs.mirror.checksums import algorithms

# SQL's LIKE finds every name of a checksum file with these, among others.
NAME_PATTERNS = ("%sum%", "%md5%", "%sha%", "%.b2%", "%.b3%", "%blake%")

_ALGORITHM = algorithms.PATTERN
_SIDECAR = lazy_regex(rf"(.+)\.(?:{_ALGORITHM}|sha|checksum)(?:sums?)?(?:\.txt)?(?:\.asc)?", re.I)
_LIST = lazy_regex(
    rf"(?:.*[-_. ])?(?:(?:{_ALGORITHM}|sha)[-_]?(?:check)?sums?\d*|checksums?)(?:[-_. ].*)?"
    rf"|(?:.*[-_ ])?(?:{_ALGORITHM})s?(?:\.txt)?(?:\.asc)?",
    re.I,
)
_HINT = lazy_regex(rf"(?<![a-z0-9])(?!b[23][-_])({_ALGORITHM})(?=s?\b|_|sum|check)", re.I)
_OF_ANOTHER_KIND = lazy_regex(r"\.(?:sig|sign|gpg|pem|gz|xz|bz2|zst|zip|html?)\Z", re.I)
_BACKUP = lazy_regex(r"[-_. ](?:old|bak|backup|orig|prev|previous)\d*(?:\.txt|\.asc)*\Z", re.I)
_UNKNOWN_ALGORITHM = lazy_regex(
    r"(?<![a-z])(?:xxh|md4|rmd|ripemd|whirlpool|sm3|streebog|keccak)\d*(?:sums?)?(?![a-z])", re.I
)
_WRAPPING = lazy_regex(r"(?:\.txt|\.asc)+\Z", re.I)

_GNU = lazy_regex(r"(\\?)([0-9a-fA-F]{32,128})(?:[ \t]+\*?(.*))?")
_BSD = lazy_regex(r"(\\?)([\w/-]+) ?\((.*)\) ?= ?([\w+/]+=*)[ \t]*", re.ASCII)
_GROUPED = lazy_regex(r"(?:[^:]+:)?([0-9a-fA-F\s]+)")
_ESCAPES = {"\\\\": "\\", "\\n": "\n", "\\r": "\r"}
_LONGEST_LINE = 10_000
_LONGEST_SIDECAR = 2_000


class Checksum(NamedTuple):
    """Is the digest that a publisher gives for one file."""

    name: str  # a path from the checksum file's folder
    algorithms: tuple[str, ...]  # all that it may be of, the likeliest first
    digest: str  # in lower-case hexadecimal


def is_checksum_file(name: str) -> bool:
    """Whether a file of this name is likely to hold checksums."""
    is_named = _SIDECAR.fullmatch(name) or _LIST.fullmatch(name)
    return bool(is_named and not _OF_ANOTHER_KIND.search(name))


def subject_of(name: str) -> str:
    """Return the one file that a name such as `a.iso.sha256` is for, or else nothing."""
    return sidecar[1] if (sidecar := _SIDECAR.fullmatch(name)) else ""


def is_backup(name: str) -> bool:
    """Whether the name of a checksum file says that it is an earlier one."""
    return _BACKUP.search(name) is not None


def can_fail_a_file(name: str) -> bool:
    """Whether a digest that does not match in a checksum file of this name shows a fault."""
    is_unknown = _UNKNOWN_ALGORITHM.search(name) and not (subject_of(name) or _HINT.search(name))
    return not (is_backup(name) or is_unknown)


def is_variant(name: str, plain: str) -> bool:
    """Whether a name is another with something added, as `SHA256SUMS.1` is."""
    name, plain = (_WRAPPING.sub("", each) for each in (name, plain))
    return name.startswith(tuple(plain + mark for mark in "-_. ")) or name.endswith("." + plain)


def normal(name: str) -> str:
    """Spell a path so that a checksum file and a URL agree on it, if they do not as they are."""
    name = name.replace("\\", "/").rstrip()
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def read(file: io.BufferedReader, own_name: str) -> Iterator[Checksum]:
    """Yield the checksums in a file. Its name may give the algorithm and the file meant."""
    is_wide = file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    encoding, errors = ("utf-16", "replace") if is_wide else ("utf-8-sig", "surrogateescape")
    hints = _HINT.findall(own_name)
    hint, subject = hints[-1] if hints else "", subject_of(own_name)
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
        is_meant = is_one and normal(last) in ("", "-", "stdin", normal(subject))
        yield checksum._replace(name=subject) if is_meant else checksum


def _parse(line: str, hint: str) -> Checksum | None:
    # A signed message puts a dash and a space before any line that it likes.
    line = line.removeprefix("- ").lstrip(" \t\ufeff")
    if match := _GNU.fullmatch(line):
        is_escaped, digest, name = match.groups("")
        possible = algorithms.by_length(len(digest), hint)
    elif (match := _BSD.fullmatch(line)) and (tagged := algorithms.by_tag(match[2])):
        is_escaped, _, name, digest = match.groups()
        possible, digest = (tagged,), _as_hexadecimal(digest, algorithms.digits(tagged))
    else:
        return None
    if not (possible and digest):
        return None
    if is_escaped:
        name = re.sub(r"\\[\\nr]", lambda escape: _ESCAPES[escape[0]], name)
    return Checksum(name.removeprefix("./").removeprefix(".\\"), possible, digest.lower())


def _in_groups(text: str, hint: str) -> list[Checksum]:
    """Read what `gpg --print-md` writes: a name, and digits in groups over several lines."""
    match = _GROUPED.fullmatch(text)
    digest = "".join(match[1].split()).lower() if match else ""
    possible = algorithms.by_length(len(digest), hint)
    return [Checksum("", possible, digest)] if possible else []


def _as_hexadecimal(digest: str, digits: int) -> str:
    """Return a digest of that length, which OpenBSD writes in Base64, or else nothing."""
    try:
        raw = bytes.fromhex(digest) if len(digest) == digits else base64.b64decode(digest)
    except ValueError:
        return ""
    return raw.hex() if 2 * len(raw) == digits else ""
