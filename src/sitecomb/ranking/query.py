"""Reads a query. `"a phrase"` must be there and `-word` must not; all else is plain words."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from math import ceil
from typing import NamedTuple

from sitecomb.ranking import words

MOST_WORDS = 32
_ARTICLE = "\u0627\u0644"

_PIECE = re.compile(r"""(?P<minus>(?<!\S)-(?=["“]|[^\W\d]))?(?:["“](?P<phrase>[^"“”]*)["”]|\S+)""")


class QueryWord(NamedTuple):
    """One of a query's words. In a script without spaces, it is a run of one kind of character."""

    typed: str
    forms: tuple[str, ...]
    # The keys of each of its parts, any one of which will do. Only such a run has several parts.
    parts: tuple[tuple[str, ...], ...]
    least: int = 1  # how many of the parts make it count as found at all

    @property
    def is_name(self) -> bool:
        """Whether it is written like `getOrDefault`, so that a word with its stem is not it."""
        return bool(words.parts_of(self.typed))


class Query(NamedTuple):
    """Holds a query that has been read."""

    words: list[QueryWord]
    names: list[str]  # the keys of those such as `os.path.join`
    forms: list[str]  # of all its words, in their order
    phrases: list[list[str]]
    unwanted_words: list[QueryWord]
    unwanted_phrases: list[list[str]]

    @classmethod
    def of(cls, typed: str, stemmers: Sequence[str]) -> "Query":
        """Read a query for an index that was made with these stemmers. No text is an error."""
        query = cls([], [], [], [], [], [])
        for piece in _PIECE.finditer(typed):
            text, is_phrase = piece[0], piece["phrase"] is not None
            if not (forms := words.forms_in(text).split()):
                signs = (
                    words.OPERATOR.findall(piece["phrase"] or text) if not piece["minus"] else []
                )
                query.words.extend(QueryWord(each, (each,), ((each,),)) for each in signs)
                continue
            if not piece["minus"]:
                query.words.extend(_words_in(text, stemmers))
                query.names.extend(words.names_in(text))
                query.forms.extend(forms)
                query.phrases.extend([forms] if is_phrase else [])
            elif is_phrase or len(forms) > 1:
                query.unwanted_phrases.append(forms)
            else:
                query.unwanted_words.extend(_words_in(text, stemmers))
        distinct = list({word.parts: word for word in query.words}.values())
        names = list(dict.fromkeys(query.names))
        return query._replace(words=distinct[:MOST_WORDS], names=names[:MOST_WORDS])


def _words_in(text: str, stemmers: Sequence[str]) -> Iterator[QueryWord]:
    for run in _runs(text):
        if not run[0]["unspaced"]:
            form = words.form_of(run[0][0])
            spellings = _with_and_without_article(form)
            stems = dict.fromkeys(words.stem_of(s, each) for s in spellings for each in stemmers)
            yield QueryWord(run[0][0], (form,), (tuple(stems),))
            continue
        pieces = [(kind, [each[0] for each in same]) for kind, same in groupby(run, _kind_of)]
        # Between other characters, hiragana are endings and particles.
        telling = [each for each in pieces if each[0] != "HIRAGANA"] or pieces
        yield from (_unspaced_word(kind, characters) for kind, characters in telling)


def _with_and_without_article(form: str) -> list[str]:
    """Spell an Arabic word both ways, as its stemmer takes other letters off it each time."""
    if not "\u0621" <= form[0] <= "\u064a":
        return [form]
    bare = form.removeprefix(_ARTICLE) if len(form) > 4 else form
    return [form, bare, _ARTICLE + bare]


def _runs(text: str) -> Iterator[list[re.Match[str]]]:
    """Yield each word alone, and the characters of a script without spaces together."""
    run: list[re.Match[str]] = []
    for word in words.WORD.finditer(text):
        goes_on = run and run[-1]["unspaced"] and word["unspaced"] and run[-1].end() == word.start()
        if run and not goes_on:
            yield run
            run = []
        run.append(word)
    if run:
        yield run


def _kind_of(character: re.Match[str]) -> str:
    name = unicodedata.name(words.form_of(character[0])[0], "")
    return next((kind for kind in ("KATAKANA", "HIRAGANA") if name.startswith(kind)), "")


def _unspaced_word(kind: str, characters: list[str]) -> QueryWord:
    forms = tuple(map(words.form_of, characters))[:MOST_WORDS]
    pairs = dict.fromkeys(map("".join, pairwise(forms))) or dict.fromkeys(forms)
    # A longer run may be several words, and the pairs across their joints need not be there.
    share = 1 if len(pairs) <= 2 else 0.75 if kind else 0.5
    return QueryWord(
        "".join(characters), forms, tuple((p,) for p in pairs), ceil(share * len(pairs))
    )
