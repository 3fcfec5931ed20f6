"""The language of each paragraph of a page.

The detector is right about a clear paragraph, but it names some language for anything: a heading,
a menu, a line of code. So only clear paragraphs, or many short lines read together, can bring a
language to a page. The other lines choose among the languages that are already there.
"""

from functools import lru_cache
from itertools import repeat
from typing import cast

from turbohtml.detect import LanguageDetection, detect_language

from sitecomb.model import Paragraph, Prose
from sitecomb.read.language_clues import (
    ENGLISH,
    LATIN,
    SENTENCE,
    Clue,
    Clues,
    clear_language,
    detect,
    has_accents,
    is_plainly_english,
    is_throughout,
)
from sitecomb.read.text import PageText

_LEAST_WEIGHT = 40
_POOL = 500
_MOST_POOLS = 6
_CLEAR = 0.25

_clues = Clues()


def judge(text: PageText) -> Prose:
    """The title comes first, if there is one. Weights are empty if there is too little to go on."""
    lines = list(filter(None, map(str.strip, f"{text.title}\n{text.body}".splitlines())))
    clues = list(map(_clues.__getitem__, lines))
    languages = [clue.language for clue in clues]
    weights: dict[str, int] = {}
    for script in sorted({clue.script for clue in clues if clue.script}):
        _settle(script, clues, languages, weights)
    if sum(weights.values()) < _LEAST_WEIGHT:
        languages, weights = [None] * len(lines), {}
    # Calling `Paragraph` for each line would cost a third as much as all the rest.
    paragraphs = map(tuple.__new__, repeat(Paragraph), zip(lines, languages, strict=True))
    return Prose(cast(list[Paragraph], list(paragraphs)), weights)


def _settle(
    script: str, clues: list[Clue], languages: list[str | None], weights: dict[str, int]
) -> None:
    """Fills in the languages and weights of the lines in one script."""
    unsure, unsure_weight = [], 0
    known: dict[str, int] = {}
    for index, (its_script, language, weight, _) in enumerate(clues):
        if its_script == script:
            if language:
                known[language] = known.get(language, 0) + weight
            else:
                unsure.append(index)
                unsure_weight += weight
    if len(known) > 1:
        for language in _doubtful(clues, known):
            unsure += [index for index, clue in enumerate(clues) if clue.language == language]
            unsure_weight += known.pop(language)
        for index in unsure:
            languages[index] = None
    if unsure_weight > sum(known.values()):
        for language in _pooled([clues[index].words for index in unsure], script, bool(known)):
            known.setdefault(language, 0)
    if not known:
        return
    if known.keys() == {ENGLISH}:
        # The commonest page, which needs no more of the detector.
        for index in unsure:
            words = clues[index].words
            if words.isascii() or not has_accents(words):
                languages[index] = ENGLISH
                known[ENGLISH] += len(words)
    else:
        _choose_each(script, clues, languages, unsure, frozenset(known))
        for index in unsure:
            if language := languages[index]:
                known[language] += clues[index].weight
    weights.update((language, weight) for language, weight in known.items() if weight)


def _doubtful(clues: list[Clue], known: dict[str, int]) -> list[str]:
    """Lesser languages that no paragraph bears out: a Russian line that looks Bulgarian."""
    lesser = known.keys() - {max(known, key=known.__getitem__), ENGLISH}
    return [
        language
        for language in sorted(lesser)
        if not any(is_throughout(c.words, language) for c in clues if c.language == language)
    ]


def _pooled(lines: list[str], script: str, has_prose: bool) -> list[str]:
    """The languages of short lines, read together a stretch at a time."""
    lines = list(dict.fromkeys(lines))
    if script == LATIN and has_prose:
        # Lone words are labels and names, which outvote no sentence.
        lines = [line for line in lines if " " in line]
    text = " ".join(lines)
    count = min(len(text) // _POOL or 1, _MOST_POOLS)
    step = len(text) // count
    found = [_of_pool(text[n * step :][: min(step, 2 * _POOL)], script) for n in range(count)]
    if has_prose or any(found):
        return list(filter(None, found))
    # Close kin, such as Danish and Norwegian, never leave the detector quite sure.
    match = detect(text[: _POOL * _MOST_POOLS])
    is_enough = script != LATIN or (len(text) >= SENTENCE and match.confidence >= _CLEAR)
    is_label = len(text.encode()) < _LEAST_WEIGHT
    return [match.language] if match.language and is_enough and not is_label else []


def _of_pool(text: str, script: str) -> str | None:
    if len(text) < SENTENCE:
        return None
    if script == LATIN and not has_accents(text) and is_plainly_english(text.split()):
        return ENGLISH
    language = clear_language(text)
    return language if language and is_throughout(text, language) else None


def _choose_each(
    script: str,
    clues: list[Clue],
    languages: list[str | None],
    unsure: list[int],
    known: frozenset[str],
) -> None:
    """A line that could be in any of them goes with the text below it, as a heading does."""
    # Untranslated English turns up anywhere, and must not pass for the page's language.
    choices = known | {ENGLISH} if script == LATIN else known
    last = next((code for code in reversed(languages) if code and code in known), min(known))
    below = [last] * len(clues)
    for index in reversed(range(len(clues))):
        below[index] = last = code if (code := languages[index]) and code in known else last
    for index in unsure:
        words = clues[index].words
        among = choices - {ENGLISH} if has_accents(words) else choices
        language, confidence = _choose(words, among)
        if language in known and (confidence >= _CLEAR or below[index] not in among):
            languages[index] = language
        elif confidence < _CLEAR or words.count(" ") < 3:
            languages[index] = below[index]


@lru_cache(maxsize=4096)
def _choose(words: str, among: frozenset[str]) -> tuple[str | None, float]:
    if len(among) == 1:
        return min(among), 1.0
    if ENGLISH in among and is_plainly_english(words.split()):
        return ENGLISH, 1.0
    match = detect_language(words, LanguageDetection(allowed=among))
    return match.language, match.confidence
