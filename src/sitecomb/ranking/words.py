"""Cuts text into words, and gives each the keys under which it is indexed and looked up.

A word has a *form*, which is itself less its case and accents, and a *stem*, which its inflections
share. In a script that has no spaces each character counts as a word, and is also indexed together
with the next.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import pairwise

import Stemmer

ENGLISH = "english"
# Snowball's stemmers, by the code of their language.
_STEMMERS = dict(
    pair.split(":")
    for pair in """
    ara:arabic cat:catalan ces:czech dan:danish deu:german ell:greek est:estonian fin:finnish
    fra:french hin:hindi hun:hungarian hye:armenian ind:indonesian ita:italian lit:lithuanian
    nep:nepali nld:dutch nob:norwegian pol:polish por:portuguese ron:romanian spa:spanish
    swe:swedish tam:tamil tur:turkish yid:yiddish
    """.split()  # noqa: SIM905
)
# A word in one of these scripts has its stemmer whatever the page's language.
_BY_SCRIPT = {
    "russian": re.compile("[\u0400-\u052f]"),
    "arabic": re.compile("[\u0600-\u06ff]"),
    "greek": re.compile("[\u0370-\u03ff]"),
    "armenian": re.compile("[\u0530-\u058f]"),
    "hindi": re.compile("[\u0900-\u097f]"),
    "tamil": re.compile("[\u0b80-\u0bff]"),
}
_NOT_LATIN = {*_BY_SCRIPT, "nepali", "yiddish"}

_IGNORED = (
    "\xad\u0300-\u036f\u0483-\u0489\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0610-\u061a\u0640"
    "\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u200c\u200d\u2060\ufe00-\ufe0f"
)
# To Python these are no letters, though they are to those who read them.
_VOWEL_SIGNS = (
    "\u0900-\u0963\u0971-\u0df3\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb4-\u0ebc\u0ec8-\u0ecd"
    "\u102b-\u103e\u17b4-\u17d3\u3099\u309a\uff9e\uff9f"
)
_UNSPACED = (
    "\u0e01-\u0e30\u0e32\u0e33\u0e40-\u0e46\u0e81-\u0ec6\u1000-\u102a\u1780-\u17b3\u3005-\u3007"
    "\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9d"
    "\U00020000-\U0003ffff"
)
_MARK = f"[{_IGNORED}{_VOWEL_SIGNS}]"
_LETTER = rf"[^\W_{_UNSPACED}]"
_SPACED_WORD = f"{_LETTER}(?:{_LETTER}++|{_MARK})*+"
WORD = re.compile(f"(?P<unspaced>[{_UNSPACED}]{_MARK}*+)|{_SPACED_WORD}")
# Words that are joined as in `os.path.join`, `wal_level` or `C++`.
NAME = re.compile(rf"_*+{_SPACED_WORD}(?:(?:[._-]|_++|::){_SPACED_WORD})*+(?:_++|\+\+|#)?")
# Signs that stand between spaces, as `->>` does, count as a word.
OPERATOR = re.compile(r"(?<!\S)[!#-&*+\-./:<-@^|~]{2,4}(?!\S)")

_DROPPED = re.compile(f"[{_IGNORED}]")
_PLAIN_LETTERS = str.maketrans(
    dict(zip("øłđħŧıٱىیک", "oldhtiاييك", strict=True)) | {"æ": "ae", "œ": "oe"}
)
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_BRACKETS = bytes(32 if chr(code) in "\"'(),;[]{}" else code for code in range(256))
_ALL_SIGNS = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
_LONGEST = 80  # characters of a key
_REMEMBERED = 100_000


def form_of(word: str) -> str:
    """Return a word without its case, accents and width."""
    if word.isascii():
        return word[:_LONGEST].lower()
    # The Russian stemmer needs its short i.
    parts = unicodedata.normalize("NFKD", word[: 4 * _LONGEST]).casefold().replace("и\u0306", "й")
    plain = unicodedata.normalize("NFC", _DROPPED.sub("", parts)).translate(_PLAIN_LETTERS)
    return plain.replace(" ", "")[:_LONGEST] or word[:_LONGEST]


def stem_of(form: str, stemmer: str) -> str:
    """Return the key of a form's stem. Each stemmer has keys of its own, as stems may coincide."""
    if not form.isascii():
        stemmer = next((name for name, it in _BY_SCRIPT.items() if it.match(form)), stemmer)
    elif stemmer in _NOT_LATIN:
        stemmer = ENGLISH
    stem: str = _stemmer(stemmer)(form) or form
    return stem if stemmer == ENGLISH else f"{stemmer[:4]}:{stem}"


def stemmer_for(language: str | None) -> str:
    """Name the stemmer of a language. Where there is none, the Latin words are often English."""
    name = _STEMMERS.get(language or "", ENGLISH)
    return name if name in Stemmer.algorithms() else ENGLISH


def parts_of(word: str) -> list[str]:
    """Return the forms of the words in one such as `getOrDefault`, or none if it is only one."""
    parts = _HUMP.findall(word) if word.isascii() and len(word) <= _LONGEST else []
    return [part.lower() for part in parts] if len(parts) > 1 else []


def names_in(text: str) -> Iterator[str]:
    """Yield the key of each name that is more than one word."""
    for name in NAME.findall(text):
        if not WORD.fullmatch(name):
            yield f"={form_of(name)}"


class _Keys(dict[str, str]):
    """Remembers the keys of each run of text between spaces, as most runs come again."""

    def __init__(self, work_out: Callable[[str], Iterator[str]]) -> None:
        self._work_out = work_out

    def __missing__(self, run: str) -> str:
        keys = " ".join(self._work_out(run))
        if len(self) >= _REMEMBERED:
            self.clear()
        if len(run) <= _LONGEST:
            self[run] = keys
        return keys

    def of(self, text: str) -> str:
        return " ".join(map(self.__getitem__, text.split()))


def _parted(text: str, table: bytes) -> str:
    """Put spaces for the signs that part any words, which leaves far fewer runs to remember."""
    plain = text if text.isascii() else text.replace("\xa0", " ").replace("\u200b", " ")
    return plain.encode(errors="replace").translate(table).decode()


def forms_in(text: str) -> str:
    """Return the forms of a text's words in their order, with spaces between them."""
    parted = _parted(text, _ALL_SIGNS)
    return parted.lower() if parted.isascii() else _FORMS.of(parted)


def stems_in(text: str, stemmer: str) -> str:
    """Return all the keys of a text but its forms, with spaces between them."""
    return _stems(stemmer).of(_parted(text, _BRACKETS))


_FORMS = _Keys(lambda run: (form_of(word[0]) for word in WORD.finditer(run)))


@cache
def _stems(stemmer: str) -> _Keys:
    def work_out(run: str) -> Iterator[str]:
        words = list(WORD.finditer(run))
        for word in words:
            if word["unspaced"]:
                yield form_of(word[0])
            else:
                yield _stems_of_word(word[0], stemmer)
        for first, second in pairwise(words):
            if first["unspaced"] and second["unspaced"] and first.end() == second.start():
                yield form_of(first[0]) + form_of(second[0])
        if words and words[0][0] != run:
            yield from names_in(run)
        elif not words and OPERATOR.fullmatch(run):
            yield run

    return _Keys(work_out)


@lru_cache(maxsize=_REMEMBERED // 2)
def _stems_of_word(word: str, stemmer: str) -> str:
    return " ".join([stem_of(form, stemmer) for form in (form_of(word), *parts_of(word))])


@cache
def _stemmer(name: str) -> Callable[[str], str]:
    # Its own cache would only repeat ours, and is not safe in threads.
    stem: Callable[[str], str] = Stemmer.Stemmer(name, 0).stemWord
    return stem
