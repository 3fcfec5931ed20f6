"""Answers HTTP's own requests for a password: Basic (RFC 7617) and Digest (RFC 7616).

Left to answer a challenge, libcurl would send each request twice, the second time unpaced. Here the
last challenge serves for the next requests too, and the scheduler repeats one that needs another.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from sitecomb.common.model import Head
from sitecomb.common.patterns import lazy_regex
from sitecomb.config.logins import Logins
from sitecomb.config.seeds import Login

# A parameter with its value, or else a word, which names a scheme.
_PART = lazy_regex(r'([\w*-]+)(?:[ \t]*=[ \t]*(?:"((?:\\.|[^"\\])*+)"|([^\s,]*)))?')
_LONGEST_HEADER = 8_000
# The weakest first.
_HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}


@dataclass(slots=True, eq=False)
class Challenge:
    """Holds what a server asks for. Text is taken as headers are: one character for each byte."""

    scheme: str
    parameters: dict[str, str]
    uses: int = 0

    def get(self, name: str) -> str:
        return self.parameters.get(name, "")

    @property
    def hash_name(self) -> str | None:
        return _HASHES.get((self.get("algorithm") or "MD5").upper().removesuffix("-SESS"))

    @property
    def is_known_digest(self) -> bool:
        has_qop = "auth" in re.split(r"[\s,]+", self.get("qop").lower() or "auth")
        is_whole = self.scheme == "digest" and has_qop and bool(self.get("nonce"))
        return is_whole and self.hash_name in hashlib.algorithms_available


BASIC = Challenge("basic", {})


class HttpAuth:
    """Keeps track of how one origin wants its password."""

    def __init__(self, login: Login, *, waits_for_challenge: bool) -> None:
        self._login = login
        self._latest = None if waits_for_challenge else BASIC
        # A nonce may be good for one request, so a repeat answers the challenge that it was given.
        self._repeats: dict[str, Challenge] = {}
        self._is_accepted: dict[str, bool] = {}  # by realm

    def challenge_for(self, url: str) -> Challenge | None:
        """Return what a request for this URL is to answer, if it is to have the password."""
        return self._repeats.get(url, self._latest)

    def is_repeat(self, url: str) -> bool:
        """Whether the request for this URL answers a 401 of its own."""
        return url in self._repeats

    def authorization(self, challenge: Challenge, verb: str, target: str) -> str:
        """Return the value of the Authorization header."""
        return authorization(challenge, self._login, verb, target)

    def calls_for_repeat(self, url: str, head: Head, answered: Challenge | None) -> bool:
        """Take in a response, and say whether the same request could now do better."""
        was_repeat = self._repeats.pop(url, None) is not None
        if head.status != 401:
            if answered and was_repeat:
                # Only now may others use it, or one of them could spend the nonce first.
                self._latest, self._is_accepted[answered.get("realm")] = answered, True
            return False
        header = head.fields.get("www-authenticate", "basic")
        if answered is BASIC and _takes_basic(header):
            return False
        best = best_challenge(header)
        if best is None:
            return False
        realm = best.get("realm")
        if best is BASIC:
            self._latest = best
        is_same = answered and (answered.scheme, answered.get("realm")) == (best.scheme, realm)
        if is_same and best.get("stale").lower() != "true":
            if was_repeat:
                self._is_accepted.setdefault(realm, False)
            if was_repeat or self._is_accepted.get(realm) is False:
                self._latest = best
                return False
        self._repeats[url] = best
        return True


def best_challenge(header: str) -> Challenge | None:
    """Choose from a WWW-Authenticate header. One with only other schemes is told no password."""
    return _strongest_digest([*challenges(header)]) or (BASIC if _takes_basic(header) else None)


def authorization(challenge: Challenge, login: Login, verb: str, target: str) -> str:
    """Return the value of the Authorization header that answers a challenge."""
    if challenge is BASIC:
        return f"Basic {Logins.basic_token(login)}"
    challenge.uses += 1
    return digest(challenge, login, verb, target, os.urandom(16).hex())


def _takes_basic(header: str) -> bool:
    return any(each.scheme == "basic" for each in challenges(header))


def challenges(header: str) -> Iterator[Challenge]:
    """Read a WWW-Authenticate header, which may hold several."""
    found: list[Challenge] = []
    for part in _PART.finditer(header[:_LONGEST_HEADER]):
        name, quoted, bare = part.groups()
        if quoted is None and bare is None:
            found.append(Challenge(name.lower(), {}))
        elif found and not re.search(r"[\0\r\n]", part[0]):
            found[-1].parameters[name.lower()] = bare or re.sub(r"\\(.)", r"\1", quoted or "")
    return iter(found)


def _strongest_digest(offered: list[Challenge]) -> Challenge | None:
    known = {each.hash_name: each for each in reversed(offered) if each.is_known_digest}
    return next((known[name] for name in reversed(_HASHES.values()) if name in known), None)


def digest(challenge: Challenge, login: Login, verb: str, target: str, cnonce: str) -> str:
    """Return the answer to a Digest challenge."""

    def hashed(*parts: str) -> str:
        text = ":".join(parts).encode("latin-1")
        return hashlib.new(challenge.hash_name or "", text, usedforsecurity=False).hexdigest()

    name, password = login.name.decode("latin-1"), login.password.decode("latin-1")
    realm, nonce, algorithm = map(challenge.get, ("realm", "nonce", "algorithm"))
    key = hashed(name, realm, password)
    is_session = algorithm.lower().endswith("-sess")
    key = hashed(key, nonce, cnonce) if is_session else key
    bare = {"algorithm": algorithm} if algorithm else {}
    if challenge.get("userhash").lower() == "true":
        name, bare["userhash"] = hashed(name, realm), "true"
    quoted = {"username": name, "realm": realm, "nonce": nonce, "uri": target}
    protection: tuple[str, ...] = ()
    if challenge.get("qop"):
        bare |= {"qop": "auth", "nc": f"{challenge.uses:08x}"}
        protection = bare["nc"], cnonce, "auth"
    if protection or is_session:
        quoted["cnonce"] = cnonce
    quoted["response"] = hashed(key, nonce, *protection, hashed(verb, target))
    if "opaque" in challenge.parameters:
        quoted["opaque"] = challenge.get("opaque")
    fields = {field: _quoted(value) for field, value in quoted.items()} | bare
    return "Digest " + ", ".join(map("=".join, fields.items()))


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", re.sub(r"[\0\r\n]", "", text)) + '"'
