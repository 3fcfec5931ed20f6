"""Many terms give exactly the union of what each gives alone."""

import random
import re

import pytest

from sitecomb.outputs.grep.matching import literals, make_matcher, near_matches
from sitecomb.outputs.grep.matching.terms import make_finder

MODES = ["default", "exact", "fuzzy", "regex"]
# Few letters, so that terms overlap, repeat and nearly match.
SCRIPTS = {
    "latin": [*"aabbcdeAB1_éßﬁøK", "e\u0301", "\u0323\u0301", "\u212a", "š", "\ud800"],
    "cyrillic": [*"аабвгдАБёй", "и\u0306", "0"],
    "greek": [*"ααβγσςΣάΐ"],
    "arabic": [*"اابتلمأﻻ", "\u064e", "\u0640", "\u200d"],
    "devanagari": [*"ककखगािु्", "\u093c", "क़"],
    "thai": [*"กกขคาำ", "\u0e38", "\u0e48"],
    "japanese": [*"東東京都かがｶﾞ𠮷a"],
    "korean": [*"가각간한하", "\u1100\u1161", "\u11a8"],
}
LAYOUT = [*"     \n\n\t--.,'’+#\xad\x02\xa0\f", "-\n", "\xad\n", "\n\n", "\r\n", " - ", " " * 40]


def case(rng, letters):
    def some(count):
        return "".join(rng.choice(LAYOUT if rng.random() < 0.2 else letters) for _ in range(count))

    def changed(phrase):
        at = rng.randrange(len(phrase))
        swapped = phrase[:at] + phrase[at : at + 2][::-1] + phrase[at + 2 :]
        other = phrase[:at] + some(rng.randrange(3)) + phrase[at + rng.randrange(2) :]
        return rng.choice([swapped, other, phrase[:at] + rng.choice(LAYOUT) + phrase[at:]])

    phrases = [some(rng.randint(3, 18)) for _ in range(6)]
    parts = (rng.choice([p, changed(p), changed(changed(p)), some(9)]) for p in phrases * 4)
    text = "".join(part + rng.choice(["", " "]) for part in parts)
    terms = [*phrases, "-", "- -", ".", letters[0], letters[0] * 2, "-" + letters[0]]
    for _ in range(4):
        at, length = rng.randrange(len(text)), rng.randint(2, 14)
        # One term, a prefix of it, a suffix, and one that overlaps its end.
        cuts = [(0, length), (0, length // 2), (length // 2, length), (length - 1, length + 5)]
        terms += [text[at + start : at + end] for start, end in cuts]
    return list(dict.fromkeys([*terms, terms[0].upper()])), text


def check_union(terms, text, mode, **options):
    matchers = {}
    for term in terms:
        try:
            matchers[term] = make_matcher(term, mode, **options)
        except ValueError:
            continue
    terms = list(matchers)
    expected = [(*span, term) for term in terms for span in matchers[term].find(text)]

    found = [(a, b, terms[n]) for a, b, n in make_finder(terms, mode, **options)(text)]

    assert sorted(found) == sorted(expected), (terms, text)
    assert [hit[0] for hit in found] == sorted(hit[0] for hit in found)
    return len(found)


@pytest.mark.parametrize("whole_words", [False, True])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("script", SCRIPTS)
def test_many_terms_give_the_union_of_their_own_matches(script, mode, whole_words, monkeypatch):
    rng, found = random.Random(f"{script} {mode} {whole_words}"), 0
    # A pattern for whole words is slow to compile, and each term alone needs one.
    for _ in range(1 if whole_words else 8):
        # Small blocks put their edges inside matches.
        monkeypatch.setattr(literals, "_BLOCK", rng.choice([3, 40, 8192]))
        monkeypatch.setattr(near_matches, "_BLOCK", rng.choice([5, 40, 8192]))
        monkeypatch.setattr(near_matches, "_STEP", rng.choice([1, 7, 128]))
        terms, text = case(rng, SCRIPTS[script])
        if mode == "regex":
            terms = [re.escape(term) + rng.choice(["", "+", ".?", "|a*"]) for term in terms[::2]]
        edits = rng.choice([None, None, 0, 1, 3]) if mode == "fuzzy" else None
        found += check_union(terms, text, mode, whole_words=whole_words, edits=edits)

    assert found


@pytest.mark.parametrize("mode", MODES)
def test_a_text_of_many_blocks_gives_the_union_too(mode):
    rng = random.Random(mode)
    words = ["Anna", "Annabel", "bell", "Kowalski", "Kowal-\nski", "Kowlaski", "x" * 9, "Li"]
    text = " ".join(rng.choices(words, [1, 1, 1, 1, 1, 1, 30, 1], k=5000))
    terms = ["Anna", "Annabel", "Annabel bell", "Kowalski", "Kowal", "ski Li", "absent"]

    assert check_union(terms, text, mode) > 500


def test_a_term_that_cannot_be_searched_for_is_named():
    with pytest.raises(ValueError, match=r"'a\(': the regular expression is not valid"):
        make_finder(["a", "a("], "regex")
