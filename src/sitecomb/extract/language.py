"""The language of each paragraph of a page.

The detector is right about a clear paragraph, but it names some language for anything: a heading,
a menu, a line of code. So only clear paragraphs, or many short lines read together, can bring a
language to a page. The other lines choose among the languages that are already there.
"""

import re
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple, cast

from turbohtml.detect import LanguageDetection, LanguageMatch, detect_language

from sitecomb.common.model import Paragraph, Prose
from sitecomb.documents.text import PageText

LATIN, HAN, ENGLISH = "Latin", "Han", "eng"
# A sentence. Below this weight the detector is often sure and wrong.
SENTENCE = 60

_FIRM = 0.7
_SAMPLE = 1000
_REMEMBERED_CHARACTERS = 8_000_000

# Common in English, and not words of the other languages in its script.
_ENGLISH_WORDS = frozenset(
    word
    for words in (
        "the The this This that with and from which when not are was been has have its it It you",
        "You your they their there these will would should can cannot be by or if If of is to for",
        "any each than then into only used given returns Returns whether other",
    )
    for word in words.split()
)
# These are shared with Dutch, Danish, Czech or others, so they count only beside the rest.
_SHARED_WORDS = frozenset(
    ("of", "is", "to", "for", "by", "or", "be", "are", "was", "has", "have", "it", "not", "can")
) | {"will", "and"}
_ONLY_ENGLISH = _ENGLISH_WORDS - _SHARED_WORDS

_RARELY_UNACCENTED = ("cat", "dan", "fra", "nob", "por", "ron")
# The detector weighs only common trigrams, so it would call a line Belarusian for all its "и"s.
_NOT_IN_ALPHABET = {
    "bel": re.compile("[ищъїєјљњ]"),
    "bul": re.compile("[ыэёіїєўјљњ]"),
    "mkd": re.compile("[йщъыьэюяіћђ]"),
    "rus": re.compile("[іїєўјљњ]"),
    "srp": re.compile("[йщъыьэюяіѓќ]"),
    "ukr": re.compile("[ыэъёўјљњ]"),
}

_ACCENTED = "\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0259\u02bb\u0300-\u036f\u1e00-\u1eff"
_OPENERS = "(\"'«»„“‘¿¡"
_CLOSERS = ".,;:!?)\"'«»”“’…"
# A word as prose has it, unlike `getName`, `a.txt`, `--all` or `f(x)`.
_WORD = re.compile(
    rf"(?<![^\s{_OPENERS}])(?:[A-Z]?[a-z{_ACCENTED}]++|[A-Z{_ACCENTED}]++)"
    rf"(?:['\u2019·-][A-Za-z{_ACCENTED}]++)*+(?=[{_CLOSERS}]*+(?!\S))"
)
_ACCENT = re.compile(f"[{_ACCENTED}]")
_OTHER_SCRIPTS = re.compile(
    "[\u0370-\u1dff\u1f00-\u1fff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\ufb1d-\ufdff\ufe70-\ufefc]+"
)
_DENSE = re.compile("[\u3400-\u9fff]")
_SYLLABLES = re.compile("[\u1200-\u137f\uac00-\ud7af]")
_KANA = re.compile("[\u3040-\u30ff]")
# But not `apt(8)` or `étudiant(e)s`.
_CALL = re.compile(r"\w\((?!\w{1,2}\))")
_NUMBERING = "0123456789.) \xa0"
_PROMPTS = ("$ ", "# ", "#!", "#include", ">>> ")
_LEAST_WEIGHT = 40
_POOL = 500
_MOST_POOLS = 6
_CLEAR = 0.25


class Clue(NamedTuple):
    """What one line of text says of its own language, whatever page it is on."""

    script: str | None  # None for code, numbers and the like
    language: str | None  # only if the line alone settles it
    weight: int  # about the length that its words would have in English
    words: str  # what to show the detector


NO_CLUE = Clue(None, None, 0, "")


class Clues(dict[str, Clue]):
    """Remembers lines, as most of a page's lines are on the site's other pages too."""

    def __init__(self, most_characters: int = _REMEMBERED_CHARACTERS) -> None:
        self._characters, self._most_characters = 0, most_characters

    def __missing__(self, line: str) -> Clue:
        self._characters += len(line) + 50
        if self._characters > self._most_characters:
            self.clear()
            self._characters = len(line)
        clue = self[line] = _read(line) if len(line) <= _SAMPLE else _read_long(line)
        return clue


_clues = Clues()


def detect(words: str) -> LanguageMatch:
    match = detect_language(words)
    if match.language in _NOT_IN_ALPHABET and _NOT_IN_ALPHABET[match.language].search(words):
        strange = {code: len(letters.findall(words)) for code, letters in _NOT_IN_ALPHABET.items()}
        fittest = frozenset(code for code in strange if strange[code] == min(strange.values()))
        # A quoted name is no reason to doubt a long paragraph.
        if strange[match.language] * 200 > len(words):
            return detect_language(words, LanguageDetection(allowed=fittest))
    return match


def is_plainly_english(words: list[str]) -> bool:
    """Many times cheaper than the detector, and surer than it on technical English."""
    common = _ENGLISH_WORDS.intersection(words)
    return len(common) >= min(2 + len(words) // 20, 7) and not common <= _SHARED_WORDS


def clear_language(words: str) -> str | None:
    match = detect(words)
    if match.confidence < 1 or match.language is None:
        return None
    # Terse English, and code, are full of Latin roots.
    is_suspect = words.isascii() and match.language != ENGLISH
    is_unlikely = match.language in _RARELY_UNACCENTED or _ONLY_ENGLISH.intersection(words.split())
    if is_suspect and is_unlikely and len(words) < 3 * SENTENCE:
        return None
    return None if is_suspect and not is_throughout(words, match.language) else match.language


def is_throughout(words: str, language: str) -> bool:
    """Real prose is in its language from end to end, where a chance likeness is not."""
    middle = len(words) // 2
    halves = [detect(half) for half in (words[:middle], words[middle:])]
    is_firm = sum(half.confidence for half in halves) >= _FIRM
    return is_firm and all(half.language == language for half in halves)


def has_accents(words: str) -> bool:
    return not words.isascii() and bool(_ACCENT.search(words))


def _read_long(line: str) -> Clue:
    starts = range(0, len(line), len(line) // 4 + 1)
    sample = " ".join(line[start : start + _SAMPLE // 4] for start in starts)
    clue = _read(sample)
    return clue._replace(weight=clue.weight * len(line) // len(sample))


def _read(line: str) -> Clue:
    is_ascii = line.isascii()
    if not is_ascii and (runs := _OTHER_SCRIPTS.findall(line)):
        words = " ".join(runs)
        # Other scripts borrow Latin names and commands far more than the reverse.
        if (weight := _weigh(words)) * 3 >= sum(map(len, _WORD.findall(line))):
            return _in_other_script(words, weight)
    tokens = line.split()
    if len(tokens) > 4 and is_plainly_english(tokens) and (is_ascii or _has_few_accents(line)):
        return Clue(LATIN, ENGLISH if len(tokens) > 6 else None, len(line), line)
    if len(line) > 14 * len(tokens) + 20 or line[-1] in "{}" or line.startswith(_PROMPTS):
        return NO_CLUE
    words = " ".join(_WORD.findall(line))
    weight = len(words)
    if weight < 2 or weight * 2 < len(line.lstrip(_NUMBERING)):
        return NO_CLUE
    if "(" in line and (weight * 4 < len(line) * 3 or line[-1] in ");") and _CALL.search(line):
        return NO_CLUE
    if weight < SENTENCE or words.istitle():
        return Clue(LATIN, None, weight, words)
    return Clue(LATIN, clear_language(words), weight, words)


def _has_few_accents(line: str) -> bool:
    return len(_ACCENT.findall(line)) * 150 <= len(line)


def _in_other_script(words: str, weight: int) -> Clue:
    match = detect(words)
    if match.script is None:
        return NO_CLUE
    script = HAN if match.language in ("cmn", "jpn") else match.script
    is_sure = weight >= SENTENCE and (match.confidence == 1 or script == HAN)
    return Clue(script, match.language if is_sure else None, weight, words)


def _weigh(words: str) -> int:
    """A Chinese character says as much as three letters, and a syllable as much as two."""
    if max(words) < "\u1200":
        return len(words)
    dense, syllables, kana = (len(kind.findall(words)) for kind in (_DENSE, _SYLLABLES, _KANA))
    return len(words) + 2 * dense + syllables + kana // 2


def judge(text: PageText, remembered: Clues = _clues) -> Prose:
    """The title comes first, if there is one. Weights are empty if there is too little to go on."""
    lines = list(filter(None, map(str.strip, f"{text.title}\n{text.body}".splitlines())))
    clues = list(map(remembered.__getitem__, lines))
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
