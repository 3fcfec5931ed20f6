"""Diffs are right, and as short as can be."""

import difflib
import random
from itertools import pairwise

import pytest

from sitecomb.refresh.diffs import hunks, unified


def size_of_diff(old, new):
    """Check that the hunks turn one into the other, and count the items that they hold."""
    found, result, taken = hunks(old, new), [], 0
    for i1, i2, j1, j2 in found:
        assert i1 < i2 or j1 < j2
        result += [*old[taken:i1], *new[j1:j2]]
        taken = i2
    assert [*result, *old[taken:]] == list(new)
    assert all(one[1] < other[0] for one, other in pairwise(found))
    return sum(i2 - i1 + j2 - j1 for i1, i2, j1, j2 in found)


def least_size(old, new):
    row = [0] * (len(new) + 1)
    for item in old:
        above, row = row, [0]
        for j, other in enumerate(new):
            row.append(above[j] + 1 if item == other else max(above[j + 1], row[j]))
    return len(old) + len(new) - 2 * row[-1]


def test_short_diffs_are_minimal():
    chance = random.Random(1)
    for _ in range(500):
        old, new = (chance.choices(kinds, k=chance.randrange(12)) for kinds in ("abcx", "abcy"))
        assert size_of_diff(old, new) == least_size(old, new)


def test_items_with_one_hash_still_differ():
    assert size_of_diff([-1, -2], [-2, -1]) == 2


def test_one_word_in_a_changelog_with_repeated_headings():
    old = [line for n in range(300) for line in (f"## 1.{n}", "", "### Fixed", "", "- A crash")]
    new = [*old[:704], "- A hang", *old[705:]]

    assert [line for line in unified(old, new) if line[0] in "+-"] == ["-- A crash", "+- A hang"]


@pytest.mark.parametrize("kinds", [2, 20, 10**9])
def test_a_long_text_with_edits_and_a_moved_passage(kinds):
    chance = random.Random(kinds)
    old = [chance.randrange(kinds) for _ in range(30_000)]
    new = old[2_000:] + old[:2_000]
    for _ in range(50):
        new.insert(chance.randrange(len(new)), new.pop(chance.randrange(len(new))))

    assert size_of_diff(old, new) <= 2 * 2_050


def test_a_line_that_moves_across_a_long_periodic_text():
    rows = ["a", "b"] * 15_000

    assert size_of_diff([*rows[:50], "x", *rows[50:]], [*rows[:-50], "x", *rows[-50:]]) < 20


def test_the_format_is_that_of_difflib():
    chance = random.Random(1)
    for _ in range(300):
        old = [str(n) for n in range(chance.randrange(30))]
        new = [line + "!" * (chance.random() < 0.1) for line in old if chance.random() < 0.9]
        new += ["more"] * chance.randrange(2)
        assert list(unified(old, new)) == list(difflib.unified_diff(old, new, lineterm=""))[2:]
