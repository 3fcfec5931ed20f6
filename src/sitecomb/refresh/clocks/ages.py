"""Finds the ages in two versions of a line that have grown by the time between the fetches."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, product
from operator import attrgetter

from sitecomb.refresh.clocks.lines import Clocks, Line, Name, Span, differing_pairs
from sitecomb.refresh.clocks.names import DAY, MINUTE, TOKEN, Kind, Meaning

_SLACK = 3  # seconds
_REACH = 40  # characters that may hold the number and a hedge, such as "less than a"
_MOST_HEDGES = 3  # words
_NUMBER = re.compile(r"(?<![\w.,:])(\d{1,4})(?:[.,](\d\d?))? ?$|(?<=[^\x00-\u0dff])(\d{1,4})() ?$")
_GLUED_NUMBER = re.compile(r"(?<=\d[a-z])(\d\d?)()$")  # as in "1h30m"
_LINK_TARGET = re.compile(r"\]\([^\s\[\]]*\)")
_AFTER_UNIT = re.compile(rf"\.?(?P<link>{_LINK_TARGET.pattern})? ?")
_BETWEEN_PARTS = re.compile(r"\.?,? ?(?:[^\W\d]{1,3} )?")  # as in "1 day, 2 hours"
_HEDGES = re.compile(r" ?(?P<link>\[)?(?P<words>(?:[^\W\d]+[ ']){0,3}[^\W\d]{0,2})")


@dataclass(frozen=True, slots=True)
class _Age:
    """Holds one way to read some words as an age."""

    start: int
    end: int
    language: str
    unit: int  # in seconds; of its last part, if it has several
    seconds: float
    step: float  # what it is rounded to
    has_number: bool = False
    is_named: bool = False  # as "yesterday" is
    tense: int = 0  # 1 if it says "ago", and -1 if it says "in"
    is_enclosed: bool = False  # its span starts at the word for "ago", so holds any hedge

    def bounds(self, is_rounded_down: bool) -> tuple[float, float]:
        """Return the least and the most that the true age can be."""
        seconds, step = self.seconds, self.step
        if self.is_named and self.unit == 1:
            return 0, 2 * MINUTE
        if self.is_named:
            return max(0, seconds - (step if step == DAY else step / 2)), seconds + step
        if not self.has_number:
            return 0 if step <= MINUTE else 0.7 * step, max(2 * step, MINUTE)
        # A month is 30 days to some programs, and one unit often lasts until nearly two.
        error = seconds / 50 if step > 7 * DAY else 0
        down = 0 if is_rounded_down else step / 2
        return seconds - down - error, seconds + step - (down if seconds > step else 0) + error


@dataclass(frozen=True, slots=True)
class _Phrase:
    """Holds some words, and each age that they can be."""

    text: str
    readings: list[_Age]


def find(old: Line, new: Line, clocks: Clocks, *, is_stamped: bool) -> Iterator[tuple[Span, Span]]:
    """Yield the spans in both lines of each age that has moved with the clock."""
    earlier = _phrases(old, is_stamped)
    for before, after in differing_pairs(earlier, _phrases(new, is_stamped) if earlier else []):
        for one, other in product(before.readings, after.readings):
            if one.language == other.language and any(
                _has_aged(one, other, now - then, is_stamped) for then, now in clocks
            ):
                yield _with_hedges(old, one, new, other, is_stamped)
                break


def _has_aged(old: _Age, new: _Age, elapsed: float, is_stamped: bool) -> bool:
    """Whether the two differ by the time elapsed, and that is unlikely to be chance."""
    if -1 in (old.tense, new.tense):
        # A countdown is an age in reverse, but so is a promise that has been edited.
        if not (is_stamped and old.tense == new.tense):
            return False
        old, new = new, old
    # A larger unit may be rounded down to less, as when "30 hours" becomes "1 day".
    if (new.seconds < old.seconds and new.unit <= old.unit) or not new.seconds:
        return False
    if old.unit == new.unit and not (new.has_number or new.is_named):
        return False
    if not (old.has_number or new.has_number or (old.tense and new.tense)):
        return False
    step = max(old.step, new.step)
    is_bare = not (is_stamped or (old.tense and new.tense))
    if is_bare:
        is_precise = all(age.step < age.unit for age in (old, new)) and step <= 4 * elapsed
        is_telling = is_precise or step <= max(elapsed / 8, MINUTE / 10)
        if not (is_telling and old.has_number and new.has_number):
            return False
    # Ranges that barely touch would need both fetches to have come at the turn of a unit.
    least_overlap = min(elapsed, old.step, new.step) / 20 - (1 if is_bare else _SLACK)
    for is_rounded_down in (True, False):
        (low, high), (new_low, new_high) = old.bounds(is_rounded_down), new.bounds(is_rounded_down)
        if min(high + elapsed, new_high) - max(low + elapsed, new_low) > least_overlap:
            return True
    return False


def _phrases(line: Line, is_stamped: bool) -> list[_Phrase]:
    """Return the parts of the line that can be ages, in order. Link targets hold none."""
    ages: list[_Age] = []
    parts: dict[tuple[str, int], _Age] = {}  # by language and end, as a smaller unit may follow
    targets = (target.span() for target in _LINK_TARGET.finditer(line.text))
    target = (0, 0)
    for name in line.names:
        while target[1] <= name.start:
            target = next(targets, (len(line.text), len(line.text)))
        if name.start < target[0]:
            ages += _ages_at(line, name, parts, is_stamped)
    groups: list[list[_Age]] = []
    reach = 0
    for start, same in groupby(sorted(ages, key=attrgetter("start")), attrgetter("start")):
        if start >= reach:
            groups.append([])
        groups[-1] += same
        reach = max(age.end for age in groups[-1][-50:])
    return [_phrase(line, group) for group in groups]


def _phrase(line: Line, ages: list[_Age]) -> _Phrase:
    """Keep the readings that account for the most words: "1 day, 2 hours" is not "2 hours"."""
    widest = max(ages, key=lambda age: (age.has_number, age.end - age.start))
    readings = [age for age in ages if (age.start, age.end) == (widest.start, widest.end)]
    # Where one language sees "in 3 days", another must not see a plain "3 days".
    readings = [age for age in readings if age.tense] or readings
    return _Phrase(line.text[widest.start : widest.end], readings)


def _ages_at(
    line: Line, name: Name, parts: dict[tuple[str, int], _Age], is_stamped: bool
) -> Iterator[_Age]:
    text, units = line.text, []
    for meaning in name.meanings:
        if meaning.kind is Kind.UNIT:
            units.append(meaning)
        elif meaning.kind is Kind.RELATIVE:
            _, count, size, language = meaning
            age = _Age(name.start, name.end, language, size, abs(count) * size, size, is_named=True)
            yield replace(age, tense=-1 if count < 0 else 1)
    if not units:
        return
    number = None
    if text[max(0, name.start - 2) : name.start].rstrip()[-1:].isdecimal():
        near = max(0, name.start - 8), name.start
        number = _NUMBER.search(text, *near) or _GLUED_NUMBER.search(text, *near)
        if not number:
            return
    elif name.end - name.start < 3 and text[name.start].isascii():
        return
    for unit in units:
        age = _Age(name.start, name.end, unit.language, unit.unit, unit.unit, unit.unit)
        if number:
            age = parts[unit.language, name.end] = _counted(text, age, number, parts)
        age = _with_tense(line, age)
        if number or age.tense or is_stamped:
            yield age


def _counted(
    text: str, age: _Age, number: re.Match[str], parts: dict[tuple[str, int], _Age]
) -> _Age:
    """Give the age its number, and add the larger units that come just before it."""
    whole, fraction, *_ = *(group for group in number.groups() if group), ""
    step, start = age.unit / 10 ** len(fraction), number.start()
    seconds = int(whole + fraction) * step
    for end in range(start, start - 7, -1):
        part = parts.get((age.language, end))
        if part and part.unit > age.unit and _BETWEEN_PARTS.fullmatch(text, end, start):
            start, seconds = part.start, seconds + part.seconds
            break
    return _Age(start, age.end, age.language, age.unit, seconds, step, has_number=True)


def _with_tense(line: Line, age: _Age) -> _Age:
    """Note the word for "ago" or "in", and widen the span to it unless a link's edge is between."""

    def marker(names: list[Name], kind: Kind) -> tuple[Name, Meaning] | None:
        found = ((n, m) for n in names for m in n.of(kind) if m.language == age.language)
        return max(found, key=lambda pair: pair[0].end - pair[0].start, default=None)

    gap = _AFTER_UNIT.match(line.text, age.end)
    if gap and (after := marker(line.starting.get(gap.end(), []), Kind.AFTER_AGE)):
        age = replace(age, end=age.end if gap["link"] else after[0].end, tense=after[1].value)
    for end in range(age.start, max(0, age.start - _REACH), -1):
        if end in line.ending and (before := marker(line.ending[end], Kind.BEFORE_AGE)):
            hedges = _HEDGES.fullmatch(line.text, end, age.start)
            if hedges and (before[1].value > 0 or hedges["words"].count(" ") < 2):
                start = hedges.start("words") if hedges["link"] else before[0].start
                tense = age.tense or before[1].value
                return replace(age, start=start, tense=tense, is_enclosed=True)
    return age


def _with_hedges(
    old: Line, one: _Age, new: Line, other: _Age, is_stamped: bool
) -> tuple[Span, Span]:
    """Return both spans, widened to the words such as "about" that came or went with the ages.

    No list names those words. They are taken to be a few in lower case, just before the age, that
    do not simply replace as many others, as "closed" replaces "opened".
    """
    words, other_words = _words_before(old, one), _words_before(new, other)
    plain = (one.start, one.end), (other.start, other.end)
    counts = product(
        range(_most_hedges(one, words) + 1), range(_most_hedges(other, other_words) + 1)
    )
    for count, other_count in sorted(counts, key=sum):
        start = words[count - 1].start() if count else one.start
        other_start = other_words[other_count - 1].start() if other_count else other.start
        rest, other_rest = words[count:][:1], other_words[other_count:][:1]
        if [word[0] for word in rest] != [word[0] for word in other_rest]:
            continue
        # In "a minute ago", one word is the number.
        hedges = max(0, count - _lacks_number(one))
        other_hedges = max(0, other_count - _lacks_number(other))
        is_new_form = is_stamped or one.unit != other.unit or not one.has_number
        if (hedges or other_hedges) and (hedges == other_hedges or not is_new_form):
            return plain
        return (start, one.end), (other_start, other.end)
    return plain


def _lacks_number(age: _Age) -> bool:
    return not (age.has_number or age.is_named or age.is_enclosed)


def _words_before(line: Line, age: _Age) -> list[re.Match[str]]:
    """Return the few words before the age, nearest first."""
    return [*TOKEN.finditer(line.original, max(0, age.start - _REACH), age.start)][::-1]


def _most_hedges(age: _Age, words: list[re.Match[str]]) -> int:
    """Count the words before the age that can be part of it."""
    is_now = age.is_named and age.unit == 1
    most = _MOST_HEDGES if _lacks_number(age) else 2 if age.step <= MINUTE else 1
    # Programs give a count of days without a hedge, and a night's edit is most often beside one.
    if age.is_enclosed or age.is_named or (age.has_number and age.unit == DAY):
        most = is_now
    end = age.start
    for count, word in enumerate(words[:most]):
        is_name = word[0] != word[0].lower() and (age.has_number or word.start() > 0)
        if is_name or not word[0].isalpha() or word.string[word.end() : end].strip(" '\xa0"):
            return count
        end = word.start()
    return min(most, len(words))
