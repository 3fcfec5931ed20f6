"""Says which differences of a site's pages are noise, and learns that. It is pure policy.

A difference is noise if it is a clock, if it is an edit of the template, or if it stands in a slot
that has differed between two requests in a row. All else is an edit.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.refresh import differences
from sitecomb.refresh.differences import MARK, Difference, DifferingWords
from sitecomb.refresh.template import PageLayout, TemplateSample
from sitecomb.refresh.view import (
    BYTES,
    FILE,
    LINK,
    TARGETS,
    WORD,
    View,
    has_digit,
    is_named,
    length,
    without_numbers,
)

# So a wrong lesson costs two months at most, and a right one a few requests a month.
_REMEMBERED_PASSES = 30
_PAGES_TO_BE_SURE = 2
_A_TOKEN = 8  # characters
_TEMPLATE_EDITS = 5_000
_MANY = 1 << 30
_A_SECTION, _A_SITE = 3, 5  # pages
_A_MENU, _A_SENTENCE = 3, 4  # links, and words


class Edit(NamedTuple):
    """A line that was edited: its numbers in both views, and its texts with a mark for noise."""

    old_line: int | None
    new_line: int | None
    old: str
    new: str


class EditedPage:
    """Holds how one page differs from its last version."""

    def __init__(self, url: str, old: View, new: View, *, was_steady: bool = False) -> None:
        """`was_steady` says that it has been the same in two passes."""
        self.url, self.old, self.new, self.was_steady = url, old, new, was_steady
        self.differences = differences.between(old, new)

    @property
    def is_all_clocks(self) -> bool:
        """Whether no more evidence is needed to call all its differences noise."""
        return not any(each.runs for each in self.differences)

    @cached_property
    def menus(self) -> set[str]:
        """The places that have several links."""
        links = (n for n, line in enumerate(self.new.lines) if line.startswith((LINK, FILE)))
        return {place for place, n in Counter(map(self.new.place, links)).items() if n >= _A_MENU}

    @cached_property
    def moved(self) -> set[str]:
        """The lines that have gone from one place and come in another."""
        gone = {each.old for each in self.differences if not each.new}
        return gone.intersection(each.new for each in self.differences if not each.old)

    @cached_property
    def lost_blocks(self) -> set[str]:
        """The named places that it no longer has."""
        return set(filter(is_named, self.old.places - self.new.places))

    def edits(self) -> set[str]:
        """Name each of its edits, so that the same edit of another page has the same name."""
        return {_edit(each, run) for each in self.differences for run in each.runs}

    def slots(self) -> set[str]:
        """Return the slots in which it differs."""
        return {run.slot for each in self.differences for run in each.runs}


@dataclass
class Lessons:
    """Holds what second requests have shown of one site, each with the pass that learned it."""

    # By slot: the pass, how often it differs on a page, and digests of the URLs that showed it.
    noise: dict[str, tuple[int, int, list[str]]] = field(default_factory=dict)
    # By slot or URL: the pass, and how many second requests have found it steady.
    steady: dict[str, tuple[int, int]] = field(default_factory=dict)
    template: dict[str, tuple[int]] = field(default_factory=dict)  # by edit: the pass
    is_known: bool = False  # an earlier pass has looked for the site's noise

    @classmethod
    def from_stored(cls, stored: str | None, number: int) -> "Lessons":
        """Return those that still hold in the pass of that number."""
        if stored is None:
            return cls()

        def holds(digest: str, learned: int) -> bool:
            # Not all at once, as one pass could not learn them all again.
            return number - learned < _REMEMBERED_PASSES + int(digest, 16) % _REMEMBERED_PASSES

        parts = ({k: v for k, v in p.items() if holds(k, v[0])} for p in json.loads(stored))
        noise, steady, template = parts
        return cls(noise, steady, template, is_known=True)

    def as_stored(self) -> str:
        """Return them as JSON."""
        return json.dumps([self.noise, self.steady, self.template])

    def is_worth_asking(self, slot: str, url: str, *, is_likely: bool) -> bool:
        """Whether a second request for the URL may show something new of the slot.

        A URL that has been steady is asked for again only for a slot that `is_likely` noise.
        """
        of_slot, of_url = (self.steady.get(urls.digest(name), (0, 0))[1] for name in (slot, url))
        return of_slot < _PAGES_TO_BE_SURE and (is_likely or not of_url)

    def note_template(self, edits: Iterable[str], number: int) -> None:
        """Note that most pages have had these edits."""
        if len(self.template) < _TEMPLATE_EDITS:
            self.template.update((urls.digest(edit), (number,)) for edit in edits)

    def is_of_the_template(self, edit: str) -> bool:
        """Whether most pages have had this edit, in this pass or a recent one."""
        return bool(self.template) and urls.digest(edit) in self.template

    def note_steady(self, names: Iterable[str], number: int) -> None:
        """Count a second request in which these slots, or this URL, have not differed."""
        for name in map(urls.digest, names):
            self.steady[name] = number, self.steady.get(name, (0, 0))[1] + 1

    def note_noise(self, slot: str, url: str, count: int, number: int, *, is_sure: bool) -> None:
        """Note that the slot has differed so many times between two answers for that URL."""
        _, before, shown_by = self.noise.get(urls.digest(slot), (0, 0, []))
        shown_by = sorted({*shown_by, urls.digest(url), *["*"] * is_sure})[:_PAGES_TO_BE_SURE]
        self.noise[urls.digest(slot)] = number, max(count, before), shown_by

    def allowance(self, slot: str, url: str, *, may_vary: bool = True) -> int:
        """Say how many differences in that slot of that page are noise.

        Noise differs every time. So where a page has it once, a second difference is an edit. And
        unless the page `may_vary`, it has no noise but what it has shown itself.
        """
        _, count, shown_by = self.noise.get(urls.digest(slot), (0, 0, []))
        holds = (may_vary and len(shown_by) >= _PAGES_TO_BE_SURE) or urls.digest(url) in shown_by
        return count if holds else 0


class Site:
    """Judges the pages of one origin that differ in this pass, once it has counted them all."""

    def __init__(self, pages: int, lessons: Lessons, number: int) -> None:
        """`pages` counts the origin's pages, changed or not, and `number` names this pass."""
        self._pages, self.lessons, self._number = pages, lessons, number
        self.sample = TemplateSample({})
        # On how many pages each edit is, each pair of lines, and each slot.
        self._edits, self._lines, self.slots = Counter[int](), Counter[int](), Counter[str]()
        # The slots in which one number or token has replaced another, with its length.
        self._values: dict[str, int] = {}
        self._placed = set[int]()  # each pair of lines, with its place
        self._edits_of: dict[str, set[str]] = {}  # for the pages of the sample

    def count(self, page: EditedPage) -> None:
        """Take in a page's differences, which are evidence of its siblings'."""
        edits = page.edits()
        self._edits.update(map(hash, edits))
        self._lines.update(set(map(_line, page.differences)))
        self._placed.update(map(_placed_line, page.differences))
        self._edits.update({hash(side) for each in page.differences for side in _sides(each)})
        self.slots.update(page.slots())
        for each in page.differences:
            values = (r for r in each.runs if r.is_one_word and all(map(has_digit, each.words(r))))
            self._values.update((run.slot, len(each.words(run)[1])) for run in values)
        if page.url in self.sample.pages:
            self._edits_of[page.url] = edits

    def edits_of(self, page: EditedPage) -> list[Edit] | None:
        """Return a page's edits, or None if it has no noise and so all its differences are."""
        left = list(self._unexplained(page))
        edits = [
            Edit(d.old_line, d.new_line, *d.without([run for run in d.runs if run not in runs]))
            for d, runs in left
        ]
        has_noise = len(left) < len(page.differences) or any(MARK in each.new for each in edits)
        return edits if has_noise or not page.differences else None

    def slots_in_doubt(self, page: EditedPage) -> set[str]:
        """Return the slots of a page's edits that could yet prove to be noise.

        A line that has only come may be noise if others went, or if other pages gained one too.
        One that has only gone may be if its whole block has.
        """
        emptied = {each.region for each in page.differences if not each.new}
        return {
            run.slot
            for each, runs in self._unexplained(page)
            for run in runs
            if (each.new and (each.old or each.region in emptied or self.slots[run.slot] > 1))
            or (not each.new and each.region.rpartition("|")[0] in page.lost_blocks)
        }

    def has_an_edit_outside_its_content(self, page: EditedPage) -> bool:
        """Whether one of the page's edits stands where the template's would."""
        layouts = _Layouts(page, self.sample)
        return not all(layouts.is_content(each) for each, _ in self._unexplained(page))

    def learn_late_edits(self, again: EditedPage) -> bool:
        """Take in how a page has changed since this pass read it, and say whether that is news.

        What other pages have in the same place, outside its content, was edited in the template
        while the pass went on.
        """
        layouts = _Layouts(again, self.sample)
        shared = [
            each
            for each in (() if self._is_another_text(again) else again.differences)
            if _placed_line(each) in self._placed and not layouts.is_content(each)
        ]
        for each in shared:
            edits = (_edit(each, run) for run in each.runs)
            self.lessons.note_template([*edits, *_sides(each)], self._number)
        return bool(shared)

    def is_worth_asking(self, slot: str, url: str) -> bool:
        """Whether a second request for the URL may show something new of the slot."""
        is_likely = self.slots[slot] > 1 or slot in self._values
        return self.lessons.is_worth_asking(slot, url, is_likely=is_likely)

    def likelihood(self, slots: Collection[str]) -> float:
        """Rate a page with these slots in doubt. Noise is on many pages, and mostly a long value.

        An edited text differs in many slots, few of which are like that.
        """
        weights = (self.slots[slot] * min(self._values.get(slot, 1), _A_TOKEN) for slot in slots)
        return sum(weights) / len(slots) if slots else 0.0

    def _unexplained(self, page: EditedPage) -> Iterator[tuple[Difference, list[DifferingWords]]]:
        """Yield each difference that is not all noise, with those of its runs that are not."""
        layouts, slots = _Layouts(page, self.sample), Counter[str]()
        left: list[tuple[Difference, list[DifferingWords]]] = []
        for each in page.differences:
            runs = [run for run in each.runs if not self._is_template(each, run, layouts)]
            slots.update([*(run.slot for run in each.runs), each.envelope, each.region])
            left += [(each, runs)] if runs else []

        def is_noise(slot: str, is_distinct: bool) -> bool:
            may_vary = is_distinct or not page.was_steady
            return slots[slot] <= self.lessons.allowance(slot, page.url, may_vary=may_vary)

        for each, runs in left:
            # What is seen of a document accounts for its bytes, whether it is noise or not.
            is_implied = each.new.startswith(BYTES) and len(page.differences) > 1
            has_a_name = _is_in_a_named_box(each)
            is_all_noise = is_noise(each.region, has_a_name) or is_noise(
                each.envelope, has_a_name or runs[0].has_context
            )
            runs = [run for run in runs if not is_noise(run.slot, has_a_name or run.has_context)]
            if runs and not (is_implied or is_all_noise):
                yield each, runs

    def learn(self, page: EditedPage, answers: Sequence[View]) -> bool:
        """Take in further answers for a page, and say whether they show new noise.

        The last of them came straight after the one before it, or after the page's own.
        """
        again = EditedPage(page.url, *[page.new, *answers][-2:])
        if self._is_another_text(again):
            return False
        counts = _varying_slots(again)
        places = self._places_that_vary(page, answers[0])
        regions = (each.region for each in page.differences)
        counts |= Counter({each: _MANY for each in regions if each.rpartition("|")[0] in places})
        own = page.slots().union(*((each.envelope, each.region) for each in page.differences))
        shown = {slot: count for slot, count in counts.items() if slot and slot in own}
        is_news = any(
            self.lessons.allowance(slot, page.url) < count for slot, count in shown.items()
        )
        runs = (run for each in page.differences for run in each.runs)
        labelled = {run.slot for run in runs if run.is_one_word and run.has_context}
        for slot, count in shown.items():
            # Words beside a value tell its slot from others. A bare place needs a second page.
            is_sure = slot in labelled or 2 * self.slots[slot] > self._pages
            self.lessons.note_noise(slot, page.url, count, self._number, is_sure=is_sure)
        steady = page.slots() - shown.keys()
        self.lessons.note_steady([*steady, *[page.url] * (not is_news)], self._number)
        return is_news

    def _places_that_vary(self, page: EditedPage, answer: View) -> set[str]:
        """Return the places that depend on the session, such as a trail of the pages seen before.

        Such a block comes and goes, or stands outside the content and differs in many words.
        """
        again = EditedPage(page.url, page.new, answer)
        if self._is_another_text(again):
            return set()
        places = (page.new.places ^ answer.places) & (page.new.places ^ page.old.places)
        layouts = _Layouts(again, self.sample)
        for each in again.differences:
            is_reworded = each.old and each.new and not all(run.is_one_word for run in each.runs)
            if is_reworded and _is_in_a_named_box(each) and not layouts.is_content(each):
                places.add(each.region.rpartition("|")[0])
        return places

    def _is_another_text(self, again: EditedPage) -> bool:
        """Whether one of two answers may be an error page, which says nothing of the real one."""
        runs = [each.words(run) for each in again.differences for run in each.runs]
        for side, view in enumerate((again.old, again.new)):
            prose = (words[side] for words in runs if " " in words[side].strip())
            own = (line for line in view.lines if self.sample.is_own(again.url, line))
            if 2 * length(prose) > length(own):
                return True
        return False

    def _is_template(
        self, difference: Difference, run: DifferingWords, layouts: "_Layouts"
    ) -> bool:
        """Whether most pages have the same edit, in a line that is none of their own."""
        edit, is_paired = _edit(difference, run), bool(difference.old and difference.new)
        count = self._edits[hash(edit)]
        is_on_most = count > 1 and 2 * count > self._pages
        if is_on_most and run.is_in_query:
            return True
        if difference.new.startswith(BYTES):
            return False
        front = next(iter(self.sample.pages), "")
        is_on_all = is_on_most and count >= _A_SITE and edit in self._edits_of.get(front, ())
        if is_on_all and not is_paired:
            self.lessons.note_template([edit, *_sides(difference)], self._number)
            return True
        is_shared = is_on_most or self._is_on_its_section(layouts.page, difference, edit)
        # A page that has missed a pass shows the template's edit later than the rest.
        is_late = not is_shared and (
            self.lessons.is_of_the_template(edit)
            or self._has_the_lines_of_the_template(difference, layouts.page)
        )
        if is_shared and is_paired and self._lines[_line(difference)] < 2:
            # A title or a trail has the page's own name beside the template's words.
            is_shared = difference.new.startswith(TARGETS) or layouts.is_landmark(difference)
        is_figure = not is_shared and self._is_a_figure_of_the_template(difference, run, layouts)
        if not (is_shared or is_late or is_figure) or layouts.is_content(difference):
            return False
        if is_shared:
            self.lessons.note_template([edit, *_sides(difference)], self._number)
        return True

    def _has_the_lines_of_the_template(self, difference: Difference, page: EditedPage) -> bool:
        """Whether most pages have lost its old line and gained its new one, in whichever passes.

        A line that other pages have too may also have moved.
        """

        def is_shown(side: str) -> bool:
            count, line = self._edits[hash(side)], side[1:]
            is_on_most = count > 1 and 2 * count > self._pages
            has_moved = line in page.moved and not self.sample.is_own(page.url, line)
            return is_on_most or has_moved or self.lessons.is_of_the_template(side)

        sides = _sides(difference)
        return bool(sides) and all(map(is_shown, sides))

    def _is_on_its_section(self, page: EditedPage, difference: Difference, edit: str) -> bool:
        """Whether it is in a list of links, and most pages that have this place have the edit."""
        place, count = difference.region.rpartition("|")[0], self._edits[hash(edit)]
        if count < _A_SECTION or place not in page.old.places or place not in page.menus:
            return False
        sampled = self.sample.pages.items()
        others = [view for url, view in sampled if edit not in self._edits_of.get(url, ())]
        with_the_place = sum(place in view.places for view in others)
        return bool(others) and count > (self._pages - count) * with_the_place / len(others)

    def _is_a_figure_of_the_template(
        self, difference: Difference, run: DifferingWords, layouts: "_Layouts"
    ) -> bool:
        """Whether only a number differs in a line that all pages have, such as the time taken."""
        if without_numbers(difference.old) != without_numbers(difference.new):
            return False
        assert difference.new_line is not None
        if not self.sample.is_everywhere(layouts.page.new.lines[difference.new_line]):
            return False
        words = sum(not has_digit(word) for word in WORD.findall(difference.new))
        is_widespread = words >= _A_SENTENCE and self.slots[run.slot] >= _A_SECTION
        return is_widespread or layouts.of_new.is_in_footer(difference.new_line)


class _Layouts:
    """Works out the layouts of a page's two versions, if a difference calls for them."""

    def __init__(self, page: EditedPage, sample: TemplateSample) -> None:
        self.page, self._sample = page, sample

    def is_content(self, difference: Difference) -> bool:
        if difference.new_line is not None:
            return self.of_new.is_content(difference.new_line)
        assert difference.old_line is not None
        return self._of_old.is_content(difference.old_line)

    def is_landmark(self, difference: Difference) -> bool:
        return difference.new_line is not None and self.of_new.is_landmark(difference.new_line)

    @cached_property
    def of_new(self) -> PageLayout:
        edited = {each.new for each in self.page.differences}
        return PageLayout(self.page.new, self._own | set(filter(self._sample.is_rare, edited)))

    @cached_property
    def _of_old(self) -> PageLayout:
        return PageLayout(self.page.old, self._own)

    @cached_property
    def _own(self) -> set[str]:
        kept = set(self.page.old.lines).intersection(self.page.new.lines)
        return {line for line in kept if self._sample.is_own(self.page.url, line)}


def _varying_slots(again: EditedPage) -> Counter[str]:
    """Count the slots in which two answers in a row differ."""
    counts = Counter[str]()
    for each in again.differences:
        if each.old and each.new:
            counts.update(run.slot for run in each.runs)
            counts.update([each.envelope] if _is_one_text(each) else ())
            # A line that is all an age may have been a word such as "now" before.
            counts.update([each.region] if each.old == each.new == MARK else ())
    whole = [each for each in again.differences if each.is_whole]
    lost = Counter(each.region for each in whole if each.old)
    gained = Counter(each.region for each in whole if each.new)
    # Lines that only came, or only went, may be a passing fault's.
    both = [region for region in lost.keys() & gained.keys() if lost[region] + gained[region] > 2]
    counts.update({region: max(lost[region], gained[region]) for region in both})
    # Where every line of a named place varies, a sibling may have any number of them.
    differing = {each.new_line for each in again.differences}
    lines = (line for line in range(len(again.new.lines)) if line not in differing)
    steady = {differences.region_of(again.new, line) for line in lines}
    for each in again.differences:
        labelled = [run.slot for run in each.runs if run.has_context]
        bare = [run.slot for run in each.runs] + [each.envelope, each.region]
        is_a_list = each.region not in steady and is_named(each.region.rpartition("|")[0])
        for slot in bare if is_a_list else labelled:
            counts[slot] = _MANY if counts[slot] > 1 else counts[slot]
    return +counts


def _is_one_text(difference: Difference) -> bool:
    """Whether its runs are one text, which may happen to share words with the one before."""
    return len(difference.runs) == 1 or not all(run.is_one_word for run in difference.runs)


def _is_in_a_named_box(difference: Difference) -> bool:
    return "." in difference.region.rpartition(">")[2].replace("#", ".")


def _line(difference: Difference) -> int:
    return hash((difference.old, difference.new))


def _placed_line(difference: Difference) -> int:
    return hash((difference.region, difference.old, difference.new))


def _sides(difference: Difference) -> list[str]:
    """Name the loss of the old line and the gain of the new one, if they differ in their words."""
    old, new = map(without_numbers, (difference.old, difference.new))
    return [sign + line for sign, line in (("-", old), ("+", new)) if line and old != new]


def _edit(difference: Difference, run: DifferingWords) -> str:
    old, new = difference.words(run)
    # A line that has come or gone may have had a clock in it.
    is_paired = difference.old and difference.new
    return f"{old}\n{new}" if is_paired else without_numbers(f"{old}\n{new}")
