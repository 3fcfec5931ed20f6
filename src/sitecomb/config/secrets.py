"""The values that a login is made of, and the placeholders that stand for them in what is kept.

A site may echo a secret anywhere. It is replaced as it comes in, so the rest of the program never
holds it, and put back only in the URL that is requested. A placeholder names where the secret came
from and how it was spelled. It says nothing of the value, and still serves once that is renewed.
"""

import hashlib
import itertools
import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote, unquote

from sitecomb.common import urls
from sitecomb.common.patterns import lazy_regex

_MARK = "REDACTED-"
_PLACEHOLDER = lazy_regex(_MARK + r"([0-9a-f]{8})-(\d{3})")
_NAMES_A_SECRET = lazy_regex(
    r"auth(?!or(?!i[sz]))|sess|sid(?!e)|token|key(?!word|board)|secret|pass(?:w|ph|c|$)|[cx]srf|jwt"
    r"|remember|credential",
    re.IGNORECASE,
)
_WORDS_OR_SMALL_NUMBER = lazy_regex(r"[A-Z]?[a-z]{0,11}|[A-Z]{1,11}|\d{1,7}")
_RANDOM = lazy_regex(r"[A-Za-z]\d+[A-Za-z]|\d[A-Za-z]+\d|\d{16}|[A-Za-z]{24}|(?:[a-z][A-Z]+){3}")
_ENDS_IN_A_WORD = lazy_regex(r"(?<!%[0-9A-Fa-f])(?<!%25[0-9A-Fa-f])[A-Za-z0-9]\Z")
_ENDS_IN_A_PARAMETER = lazy_regex(
    r"(?:[?&;]|%(?:25){0,2}(?:3F|26))[^\s?&;=]{1,64}(?:=|%(?:25){0,2}3D)\Z", re.IGNORECASE
)
_ENDS_A_VALUE = lazy_regex(r"\Z|[\s&;#\"'<>)\\]|%(?:25){0,2}2[36]")
_LONGEST_PARAMETER = 80
_PARAMETER = lazy_regex(r"[?&;]([^?&;=]+)=([^&;]+)")
# It stands for a host whose name holds a secret. No such host can exist.
_NO_HOST = "http://redacted.invalid/"
_SHORTEST, _SHORTEST_UNNAMED, _UNMISTAKABLE = 6, 12, 16
_LONGEST_CUT = 200
_MOST_ENCODINGS = 3
# Answers that were under way when a cookie was renewed still hold its earlier values.
_VALUES_KEPT = 8
_MOST_LEARNED = 256
# Times encoded, what is left unencoded (None for not even letters), lower case, + for a space.
# Placeholders are stored with a position in this list, where 0 is the value as it was given.
_SPELLINGS = [
    (0, "", False, False),
    *itertools.product(
        range(_MOST_ENCODINGS + 1),
        ("", "/", "=", "/=", "+/", ":", "!'()*", "!$&'()*+,/:;=?@|", None),
        (False, True),
        (False, True),
    ),
]

Learned = tuple[tuple[str, str], ...]


def is_secret(name: str, value: str) -> bool:
    """Whether a value is a credential, and distinct enough to be told from a site's own words."""
    if _NAMES_A_SECRET.search(name):
        return len(value) >= _SHORTEST and not _WORDS_OR_SMALL_NUMBER.fullmatch(value)
    is_address = value.startswith(("/", "%2F", "http"))
    return len(value) >= _SHORTEST_UNNAMED and not is_address and bool(_RANDOM.search(value))


def unknown_key(url: str) -> str | None:
    """Return the name of a parameter that seems to hold a key for which there is no placeholder."""
    for name, value in _PARAMETER.findall(url):
        is_random = len(value) >= _UNMISTAKABLE and re.fullmatch(r"[\w.%+=~-]+", value)
        if (
            is_random
            and _MARK not in value
            and _NAMES_A_SECRET.search(name)
            and is_secret("", value)
        ):
            return str(name)
    return None


def labels_in(url: str) -> list[str]:
    """Return the label of each placeholder, which stands for the source of its secret."""
    return [label for label, _ in _PLACEHOLDER.findall(url)] if _MARK in url else []


class Secrets:
    """Replaces the secrets in a text with placeholders, and puts them back in a URL.

    Text is taken as headers are: one character for each byte. A password that is a plain word may
    be in any text by chance, so it counts only as the whole value of a URL's parameter, or as a
    word in a URL of another site.
    """

    def __init__(self, values: Iterable[tuple[str, str]], seeds: Iterable[str]) -> None:
        """Each value comes after its source, such as a cookie's domain and name."""
        self._given = [(label_of(source), value) for source, value in values]
        # The scope and the state are built on the seeds, so what those spell out must stay.
        self._seeds = _decoded("\n".join(seeds)) if self._given else ""
        self.forget_learned()
        in_seeds = filter(self._seeds.__contains__, self._by_bare)
        self._in_seeds = {
            bare for bare in in_seeds if self._replace(self._seeds, [bare]) != self._seeds
        }

    def __bool__(self) -> bool:
        return bool(self._values)

    def forget_learned(self) -> None:
        self.learned: Learned = ()
        self._index()

    def learn(self, source: str, value: str) -> None:
        """Take in a value that the site has given to a cookie of the login."""
        label = label_of(source)
        if self._values.get(label) != value:
            same = [pair for pair in self.learned if pair[0] == label][1 - _VALUES_KEPT :]
            others = [pair for pair in self.learned if pair[0] != label][-_MOST_LEARNED:]
            self.adopt((*others, *same, (label, value)))

    def adopt(self, learned: Learned) -> None:
        """Catch up with what another process has learned."""
        if learned != self.learned:
            self.learned = learned
            self._index()

    def occur_in(self, text: str) -> bool:
        """Whether `hide` could change it. One call can answer for many lines."""
        return bool(self and (_MARK in text or self._found_in(text) or self._label_in_host(text)))

    def hide(self, text: str) -> str:
        return self._replace(text, self._found_in(text)) if self else text

    def hide_bytes(self, text: bytes) -> bytes:
        return self.hide(text.decode("latin-1")).encode("latin-1")

    def hide_in_url(self, url: str, page: str) -> str:
        """Hide the secrets in a URL that `page` leads to. Every URL from a site must pass here.

        A placeholder that a site has written is spoiled, or any page could have a secret sent to
        any address. Only one that a relative link inherits from its page is left.
        """
        if not self:
            return url
        origin = urls.origin(url)
        rest, inherited = url[len(origin) :], page if page.startswith(origin + "/") else ""
        rest = _spoiled(rest, inherited)
        found = [bare for bare in self._found_in(rest) if not self._is_in_a_seed(bare, url)]
        is_foreign = not inherited and urls.site(url).removeprefix("www.") + "/" not in self._seeds
        rest = self._replace(rest, found, is_foreign=is_foreign)
        if not inherited and (label := self._label_in_host(urls.host(url))):
            return f"{_NO_HOST}{_MARK}{label}-000{rest}"
        return origin + rest

    def hide_in_json(self, text: str) -> str:
        """Hide also the part of a secret at either end of a string, where an excerpt was cut."""
        text = self.hide(text)
        for label, value in self._by_bare.values():
            placeholder = f"{_MARK}{label}-000"
            if _is_plain(value):
                continue
            if value[:_SHORTEST_UNNAMED] in text or value[-_SHORTEST_UNNAMED:] in text:
                for size in range(min(len(value), _LONGEST_CUT), _SHORTEST_UNNAMED - 1, -1):
                    text = text.replace(value[:size] + '"', placeholder + '"')
                    text = text.replace('"' + value[-size:], '"' + placeholder)
        return text

    def hide_reversibly(self, text: str) -> str:
        """Hide the secrets in a site's text that `reveal` will be given later."""
        return self.hide(_spoiled(text, ""))

    def reveal(self, url: str) -> str:
        return _PLACEHOLDER.sub(self._value_for, url) if _MARK in url else url

    def are_in_body(self, pieces: Iterable[bytes]) -> bool:
        values = {bare: value for bare, (_, value) in self._by_bare.items()}
        words = [bare for bare, value in values.items() if _is_plain(value)]
        forms = {form for v in values.values() if not _is_plain(v) for form in _forms_in_a_body(v)}
        overlap, tail = max([2 * _LONGEST_PARAMETER, *map(len, forms)]), b""
        for piece in pieces:
            window = tail + piece
            if any(form in window for form in forms):
                return True
            if words and self._replace(text := window.decode("latin-1"), words) != text:
                return True
            tail = window[-overlap:]
        return False

    def _is_in_a_seed(self, bare: str, url: str) -> bool:
        """Whether the user has typed it in a seed on the URL's host, where it cannot be hidden."""
        return bare in self._in_seeds and urls.host(url).removeprefix("www.") in self._seeds

    def _label_in_host(self, host: str) -> str | None:
        """Find a secret in a host's name, which has lost its capitals, and which DNS would see."""
        for bare, (label, value) in self._by_bare.items():
            if bare.lower() in host and not _is_plain(value) and bare.lower() not in self._seeds:
                return label
        return None

    def _index(self) -> None:
        pairs = [*self._given, *self.learned]
        self._values = dict(pairs)
        # The longest first, as one may hold another.
        pairs.sort(key=lambda pair: len(pair[1]), reverse=True)
        self._by_bare: dict[str, tuple[str, str]] = {}
        for label, value in pairs:
            self._by_bare.setdefault(_decoded(value), (label, value))

    def _found_in(self, text: str) -> list[str]:
        decoded = _decoded(text)
        return [bare for bare, (_, raw) in self._by_bare.items() if bare in decoded or raw in text]

    def _replace(self, text: str, found: list[str], *, is_foreign: bool = False) -> str:
        for bare in found:
            label, value = self._by_bare[bare]
            parts, end = [], 0
            may_be_chance = _is_plain(value) and not (is_foreign and len(value) >= _SHORTEST)
            is_meant = _is_a_parameters_value if may_be_chance else _stands_alone
            for match in _pattern(value).finditer(text):
                if len(bare) >= _UNMISTAKABLE or is_meant(match):
                    number = _spelling_of(value, match[0])
                    parts += [text[end : match.start()], f"{_MARK}{label}-{number:03}"]
                    end = match.end()
            text = "".join(parts) + text[end:]
        return text

    def _value_for(self, match: re.Match[str]) -> str:
        value, number = self._values.get(match[1]), int(match[2])
        if value is None or number >= len(_SPELLINGS):
            return match[0]
        # A renewed value may hold what a request line cannot.
        return re.sub(r"[^!\"$-~]", lambda m: f"%{ord(m[0]):02X}", _spelled(value, number))


def label_of(source: str) -> str:
    return hashlib.sha256(source.encode(errors="replace")).hexdigest()[:8]


def _spoiled(text: str, but: str) -> str:
    """Encode a letter of each placeholder, which means the same to a server."""
    return _PLACEHOLDER.sub(lambda m: m[0] if m[0] in but else "%52" + m[0][1:], text)


def _unquoted(text: str) -> str:
    for _ in range(_MOST_ENCODINGS):
        text = unquote(text, "latin-1")
    return text


def _decoded(text: str) -> str:
    """The form that all spellings of a text share."""
    return _unquoted(text).replace(" ", "+")


def _is_plain(value: str) -> bool:
    return not is_secret("password", value)


def _is_a_parameters_value(match: re.Match[str]) -> bool:
    text, start = match.string, match.start()
    before = text[max(0, start - _LONGEST_PARAMETER) : start]
    return bool(_ENDS_A_VALUE.match(text, match.end()) and _ENDS_IN_A_PARAMETER.search(before))


def _stands_alone(match: re.Match[str]) -> bool:
    before = match.string[max(0, match.start() - 5) : match.start()]
    after = match.string[match.end() : match.end() + 1]
    return not (_ENDS_IN_A_WORD.search(before) or after.isalnum())


@lru_cache(maxsize=256)
def _pattern(value: str) -> re.Pattern[str]:
    def either(character: str) -> str:
        forms = " +" if character == " " else character
        return "|".join(f"%(?:25){{0,2}}(?i:{ord(c):02x})|{re.escape(c)}" for c in forms)

    return re.compile(
        re.escape(value) + "|" + "".join(f"(?:{either(c)})" for c in _unquoted(value))
    )


def _spelled(value: str, number: int) -> str:
    if not number:
        return value
    times, safe, is_lower, has_plus = _SPELLINGS[number]
    text = _unquoted(value)
    for turn in range(times):
        if safe is None and not turn:
            text = "".join(f"%{ord(character):02X}" for character in text)
        else:
            text = quote(text, safe or "", "latin-1")
        text = text.replace("%20", "+") if has_plus else text
        text = re.sub("%..", lambda m: m[0].lower(), text) if is_lower else text
    return text


@lru_cache(maxsize=256)
def _spelling_of(value: str, text: str) -> int:
    """Find the spelling that gives this text, or else one that a server decodes to the same."""
    numbers = range(len(_SPELLINGS))
    exact = next((number for number in numbers if _spelled(value, number) == text), None)
    if exact is not None:
        return exact
    times = 1 + ("%25" in text and "%" not in _unquoted(value)) + ("%2525" in text)
    return _SPELLINGS.index((times, "", False, False))


@lru_cache(maxsize=1024)
def _forms_in_a_body(value: str) -> frozenset[bytes]:
    import html

    bare = _unquoted(value)
    encoded = quote(bare, "", "latin-1")
    forms = (
        *(value, bare, html.escape(bare), bare.replace("/", "\\/"), quote(bare, "/", "latin-1")),
        *(encoded, quote(encoded), re.sub("%..", lambda m: m[0].lower(), encoded)),
        encoded.replace("%20", "+"),
    )
    return frozenset(form.encode("latin-1") for form in forms)
