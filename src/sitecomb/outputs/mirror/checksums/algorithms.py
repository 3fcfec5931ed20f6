"""Names the hash algorithms of checksum files, and says which of them a digest may be of.

Several give digests of one length, and a file's name is only a hint. So a bare digest stands for
all of them, the likeliest first, and the others are tried only if that one does not match.
"""

import hashlib
import re
from functools import lru_cache
from typing import Protocol

# How a file's name may spell one.
PATTERN = r"md5|sha-?(?:1|(?:[23][-_])?(?:224|256|384|512)|3)|b[23]|blake(?:2[bs]?|3)"

# In hexadecimal digits. Of those that share a length, the first is the usual one.
_DIGITS = {"md5": 32, "sha1": 40}
_DIGITS |= {f"{sha}{bits}": bits // 4 for sha in ("sha", "sha3_") for bits in (224, 256, 384, 512)}
_DIGITS |= {"blake2b": 128, "blake2s": 64, "blake3": 64}
_DIGITS |= {
    f"sha512_{bits}": bits // 4
    for bits in (224, 256)
    if f"sha512_{bits}" in hashlib.algorithms_available
}
# `b2sum -l` gives any number of bytes, and a short digest is not the start of a long one.
_DIGITS |= {f"blake2b_{bits}": bits // 4 for bits in range(128, 512, 8)}

_TAGS = {name.replace("_", ""): name for name in _DIGITS}
_TAGS |= {f"sha2{bits}": f"sha{bits}" for bits in (224, 256, 384, 512)}
_TAGS |= {"blake2b512": "blake2b", "blake2s256": "blake2s"}
_FAMILIES = {"b2": "blake2b", "blake2": "blake2b", "b3": "blake3", "sha3": "sha3_"}


class Hash(Protocol):
    def update(self, data: bytes, /) -> object: ...
    def hexdigest(self) -> str: ...


def new(name: str) -> Hash:
    """Start a digest."""
    if name == "blake3":
        from blake3 import blake3

        return blake3()
    if name.startswith("blake2b"):
        return hashlib.blake2b(digest_size=_DIGITS[name] // 2, usedforsecurity=False)
    return hashlib.new(name, usedforsecurity=False)


def digits(name: str) -> int:
    """Return the length of the algorithm's digests in hexadecimal."""
    return _DIGITS[name]


def by_tag(tag: str) -> str | None:
    """Return the algorithm that a line names, if it is a known one."""
    return _TAGS.get(_plain(tag))


@lru_cache(maxsize=64)
def by_length(length: int, hint: str) -> tuple[str, ...]:
    """Return those whose digests have so many digits. `hint` is from the checksum file's name."""
    start = _FAMILIES.get(_plain(hint)) or by_tag(hint)
    fitting = [name for name, own in _DIGITS.items() if own == length]
    # `BLAKE2b` alone fits nearly every length, so there it needs the hint.
    if len(fitting) == 1 and start != "blake2b":
        return ()
    return tuple(sorted(fitting, key=lambda name: not (start and name.startswith(start))))


def _plain(spelled: str) -> str:
    return re.sub("[-_/]", "", spelled.lower())
