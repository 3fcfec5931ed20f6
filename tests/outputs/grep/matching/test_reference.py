"""The fast matchers against slow ones that try every span of a small random text."""

import random
import re
import unicodedata
from functools import cache
from itertools import product

import pytest

from sitecomb.outputs.grep.matching import make_matcher

SCRIPTS = {
    "latin": "abcAéß",
    "cyrillic": "абвБй",
    "greek": "αβσςΆ",
    "arabic": "كتبأا",
    "japanese": "日本かがｶカ",
}
LAYOUT = [" ", " ", " ", "\xa0", "\n", "-\n", "-", "’", ", ", "\t", "\n\n", "\u200b", "–"]


def plain(text):
    text = unicodedata.normalize("NFKD", text.casefold())
    return text.replace("\u200b", "").replace("’", "'").replace("–", "-")


def bare(text):
    return "".join(char for char in plain(text) if not unicodedata.combining(char))


def cases(script, count):
    """Keywords and phrases, each with a text that holds damaged copies of it."""
    chance = random.Random(script)
    letters = SCRIPTS[script]
    for _ in range(count):
        words = ["".join(chance.choices(letters, k=chance.randint(1, 4))) for _ in range(3)]
        keyword = chance.choice(["", " ", "-"]).join(words[: chance.randint(1, 3)])
        text = []
        for _ in range(2):
            copy = list(keyword)
            for _ in range(chance.randint(0, 3)):
                at = chance.randrange(len(copy) + 1)
                copy[at : at + 2] = chance.choice(
                    [
                        copy[at : at + 2][::-1],
                        copy[at + 1 : at + 2],
                        [chance.choice(letters), *copy[at + 1 : at + 2]],
                        [chance.choice(LAYOUT), *copy[at : at + 2]],
                    ]
                )
            text += copy + chance.choices([*letters, *LAYOUT], k=chance.randint(0, 3))
        yield keyword, "".join(text)


def default_readings(span, script):
    """Every way to read a span, given that each line end may or may not be a wrap."""
    choices = []
    for part in re.split(r"([-\s]+)", plain(span)):
        if re.fullmatch(r"- *\n *", part):
            choices.append(["", "-", "- "])
        elif script == "japanese" and re.fullmatch(r" *\n *", part):
            choices.append(["", " "])
        elif script == "japanese" and re.fullmatch(r" *\n *-( *\n *)?", part):
            choices.append(["-"])
        else:
            choices.append([re.sub(r"\s+", " ", part)])
    return {"".join(reading) for reading in product(*choices)}


def slow_default(keyword, text, script):
    spans = []
    for start, end in product(range(len(text)), range(len(text) + 1)):
        free = start < end and (not spans or start >= spans[-1][1])
        on_letters = free and text[start].isalpha() and text[end - 1].isalpha()
        if on_letters and plain(keyword) in default_readings(text[start:end], script):
            spans.append((start, end))
    return spans


def fuzzy_readings(span, script):
    """Every way to read a span, given that punctuation may be a space or nothing."""
    choices = []
    for part in re.split(r"(\W+)", span):
        if part.isalpha():
            choices.append([part])
        elif "\t" in part or part.count("\n") > 1:
            choices.append(["\t"])
        elif "\n" in part and (script == "japanese" or re.search(r"- *\n *$", part)):
            choices.append([" ", ""])
        else:
            choices.append([" "] if re.search(r"\s", part) else [" ", ""])
    return {"".join(reading) for reading in product(*choices)}


@cache
def distance(keyword, span):
    """Edits between two strings. A tab can stand for a space, but takes part in no edit."""
    if not keyword or not span:
        return 99 if "\t" in span else len(keyword + span)
    options = [1 + distance(keyword[:-1], span)]
    if keyword[-1] == span[-1].replace("\t", " "):
        options.append(distance(keyword[:-1], span[:-1]))
    if span[-1] != "\t":
        options += [1 + distance(keyword, span[:-1]), 1 + distance(keyword[:-1], span[:-1])]
    if len(keyword) > 1 and keyword[-2:] == span[-2:][::-1]:
        options.append(1 + distance(keyword[:-2], span[:-2]))
    return min(options)


def slow_fuzzy(keyword, text, script, whole_words):
    """For a text that folding leaves as it is."""
    letters = sum(map(str.isalpha, bare(keyword)))
    allowed = 0 if letters <= 3 else 1 if letters <= 7 else 2
    keywords = fuzzy_readings(bare(keyword), script)
    candidates = []
    for start, end in product(range(len(text)), range(len(text) + 1)):
        if not (start < end and text[start].isalpha() and text[end - 1].isalpha()):
            continue
        if abs(sum(map(str.isalpha, text[start:end])) - letters) > allowed:
            continue
        inside_word = text[:start][-1:].isalpha() or text[end:][:1].isalpha()
        if whole_words and inside_word and script != "japanese":
            continue
        pairs = product(keywords, fuzzy_readings(text[start:end], script))
        if (edits := min(distance(*pair) for pair in pairs)) <= allowed:
            candidates.append((edits, start, -end))
    spans = []
    for _, start, negated_end in sorted(candidates):
        if all(-negated_end <= other[0] or other[1] <= start for other in spans):
            spans.append((start, -negated_end))
    distance.cache_clear()
    return sorted(spans)


@pytest.mark.parametrize("script", SCRIPTS)
def test_default_matching_equals_the_reference(script):
    for keyword, text in cases(script, 150):
        # The reference cannot find half of a character.
        keyword, text = keyword.replace("ß", "ss"), text.replace("ß", "ss")
        spans = list(make_matcher(keyword, "default").find(text))

        assert spans == slow_default(keyword, text, script), (keyword, text)


@pytest.mark.parametrize("whole_words", [False, True])
@pytest.mark.parametrize("script", SCRIPTS)
def test_fuzzy_matching_equals_the_reference(script, whole_words):
    for keyword, text in cases(script, 40 if whole_words else 100):
        matcher = make_matcher(keyword, "fuzzy", whole_words=whole_words)
        expected = slow_fuzzy(keyword, bare(text), script, whole_words)

        assert list(matcher.find(bare(text))) == expected, (keyword, text)
        if "ß" not in text:
            spans = [(len(bare(text[:a])), len(bare(text[:b]))) for a, b in matcher.find(text)]
            assert spans == expected, (keyword, text)


@pytest.mark.parametrize("whole_words", [False, True])
@pytest.mark.parametrize("script", SCRIPTS)
def test_fuzzy_finds_whatever_default_finds(script, whole_words):
    for keyword, text in cases(script, 20 if whole_words else 100):
        strict, loose = (
            list(make_matcher(keyword, mode, whole_words=whole_words).find(text))
            for mode in ("default", "fuzzy")
        )

        assert len(loose) >= len(strict)
        assert all(any(a < end and start < b for a, b in loose) for start, end in strict)
