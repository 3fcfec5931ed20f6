"""Weighs one origin's answers in quarantine against its template, and groups the suspects."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from sitecomb.common.model import Answer, Change
from sitecomb.engine.end_of_pass import Work
from sitecomb.refresh import error_pages, phrases
from sitecomb.refresh.error_pages import Loss
from sitecomb.refresh.evidence import Evidence
from sitecomb.refresh.phrases import Phrases
from sitecomb.store.quarantine import Held, QuarantineTable

# Neighbours by URL show the template of their part of the site.
_NEIGHBOURS = 16
_GROUPS_IN_MEMORY = 8


@dataclass(eq=False)
class Case:
    """Holds suspects that are alike, and what is known against them."""

    members: list[Held]
    is_error_page: bool  # the members show that by themselves
    is_worth_a_request: bool = True
    is_blank: bool = False
    is_new: bool = False  # none of them has a saved copy
    evidence: str = ""
    is_site_down: bool = False  # a URL that was well in this pass is hit too now


class _Neighbours(NamedTuple):
    """Holds the answers of neighbouring URLs, and what they show of their template."""

    changes: dict[Held, Change]
    template: Phrases
    edits: Phrases  # of the template


class Suspects:
    """Holds one origin's answers in quarantine, and the cases that they form."""

    def __init__(
        self, name: str, held: list[Held], table: QuarantineTable, evidence: Evidence
    ) -> None:
        self.name, self.held, self._table, self._evidence = name, held, table, evidence
        self._group_of = {each.id: number // _NEIGHBOURS for number, each in enumerate(held)}
        self._neighbours = lru_cache(_GROUPS_IN_MEMORY)(self._read_neighbours)
        self.cases: list[Case] = []
        self.emptied: list[Held] = []
        self.unvouched: set[str] = set()  # the suspects that have a saved copy, and no validator

    def find_cases(self) -> Work:
        """Group the suspects."""
        by_id, groups = {each.id: each for each in self.held}, error_pages.Groups()
        signs: dict[int, tuple[bool, bool, bool]] = {}  # as in `Case`, for each suspect
        for held, loss in self.losses():
            self.emptied += [held] if loss.is_emptied else []
            if loss.is_suspect:
                change = loss.change
                signs[held.id] = loss.is_worth_a_request, change.is_blank, not change.earlier
                groups.add(held.id, loss)
                if change.earlier and not change.has_validator:
                    self.unvouched.add(held.url)
            yield None
        for each in groups.all:
            worth, blank, new = zip(*(signs[number] for number in each.members), strict=True)
            # The last member is the one that is asked about, so it has a saved copy if any does.
            numbers = sorted(each.members, key=lambda number: not signs[number][2])
            members = [by_id[number] for number in numbers]
            self.cases.append(Case(members, each.is_error_page, any(worth), any(blank), all(new)))

    def losses(self) -> Iterator[tuple[Held, Loss]]:
        """Weigh each answer."""
        for held in self.held:
            if held in self._neighbours(self._group_of[held.id]).changes:
                yield held, self.loss_of(held)

    def loss_of(self, held: Held, change: Change | None = None) -> Loss:
        """Weigh one answer in quarantine, or another answer as if it stood in that one's place."""
        changes, template, edits = self._neighbours(self._group_of[held.id])
        # The first group has the front page, which has text of its own if any page has.
        return Loss.of(change or changes[held], template, edits | self._neighbours(0).edits)

    def _read_neighbours(self, group: int) -> _Neighbours:
        some = self.held[group * _NEIGHBOURS : (group + 1) * _NEIGHBOURS]
        changes = {held: change for held in some if (change := self._table.change_of(held.id))}
        pages = [change for change in changes.values() if change.answer is Answer.PAGE]
        if not pages:
            return _Neighbours(changes, Phrases(), Phrases())
        earlier = {
            change.earlier: phrases.unpack(change.lost) | phrases.unpack(change.kept)
            for change in pages
            if change.earlier
        }
        different = {frozenset(each) for each in (*earlier.values(), *self._sample)}
        template = error_pages.template_of(list(map(set, different)))
        return _Neighbours(changes, template, error_pages.edits_of(template, pages))

    @cached_property
    def _sample(self) -> list[Phrases]:
        return [phrases.of_lines(view.lines) for view in self._evidence.sample(self.name).values()]
