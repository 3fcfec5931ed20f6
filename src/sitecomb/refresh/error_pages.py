"""Weighs what answers have lost and gained, to tell error pages from edits. It is pure policy.

An answer is suspect if it has lost most of what was its own, as opposed to the site's template.
Suspects that held different things and have gained the same are one error page.
"""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from urllib.parse import unquote

from sitecomb.common import urls
from sitecomb.common.model import Answer, Change
from sitecomb.refresh import phrases
from sitecomb.refresh.phrases import Phrases

DENIED, NOT_FOUND, FAILED = "denied", "not found", "failed"
# In phrases: the numbers that an error page may vary, such as a request's id and a time; the most
# that any notice says; and the least that a page must lose to have been emptied.
_VARIED, _A_NOTICE, _A_SENTENCE = 16, 60, 8
_GROUPS_COMPARED = 32
_NAMES_OF_A_PAGE = 3


def of_status(meaning: str, held: str = "") -> Change:
    """Describe an answer with no content of its own. `held` is a digest of what its URL held."""
    lost, gained = (phrases.pack(phrases.of_a_whole(each)) for each in (held, meaning))
    return Change(Answer.STATUS, held, lost, b"", gained)


def is_status(change: Change, meaning: str) -> bool:
    """Whether `of_status` has made the change with that meaning."""
    return phrases.unpack(change.gained) == phrases.of_a_whole(meaning)


def meaning_of_redirect(url: str, target: str) -> str:
    """Name a redirect's target, less the parameters that say where to send the visitor back to."""
    address, _, query = target.partition("?")
    own = unquote(urls.path(url))
    return " ".join([address, *(p for p in query.split("&") if p and own not in unquote(p))])


def template_of(pages: Sequence[Phrases]) -> Phrases:
    """Return what these different pages of a site share."""
    counts = Counter(phrase for page in pages for phrase in page)
    # An index may quote an article, so two pages are enough only on a site that has few.
    least = 3 if len(pages) > 3 else 2
    return {phrase for phrase, count in counts.items() if count >= least}


def edits_of(template: Phrases, changes: Iterable[Change]) -> Phrases:
    """Return what a template has lost and gained, on the pages that have kept their own text."""
    edits = Phrases()
    for change in changes:
        lost, kept = map(phrases.unpack, (change.lost, change.kept))
        if change.answer is Answer.PAGE and len(kept - template) > _VARIED + len(lost - template):
            edits |= lost & template | phrases.unpack(change.gained)
    return edits


@dataclass(slots=True)
class Loss:
    """Holds what an answer has lost, kept and gained, apart from the site's template."""

    change: Change
    lost: Phrases
    kept: int
    gained: Phrases
    has_lost_template: bool
    distinct: Phrases  # what it has lost that its siblings never had

    @classmethod
    def of(cls, change: Change, template: Phrases, edits: Set[int] = frozenset()) -> "Loss":
        """Weigh a change. A file has no template, and a page with nothing of its own has none.

        `edits` is what `edits_of` has found for the template.
        """
        lost, kept, gained = map(phrases.unpack, (change.lost, change.kept, change.gained))
        is_page = change.answer is Answer.PAGE
        if is_page and change.earlier and edits and _are_only_new_numbers(lost, gained, edits):
            # A token may be all that the page has of its own.
            return cls(change, Phrases(), len(kept), Phrases(), False, Phrases())
        is_all_template = (lost or kept) and lost <= template and kept <= template
        if not is_page or is_all_template:
            template = Phrases()
        own, left, gained = lost - template, len(kept - template), gained - template
        has_lost_template, distinct = len(own) < len(lost), own
        if change.answer is Answer.TEXT:
            # A key that a data file keeps stands for the value beside it too.
            left = max(2 * left - 1, 0)
        elif own and len(own) + left <= _VARIED and _is_little_for(gained, lost - edits):
            # Its siblings have the same text but for a number, so that text is no template.
            own = lost - edits
        return cls(change, own, left, gained, has_lost_template, distinct)

    @property
    def has_lost_most(self) -> bool:
        """Whether it has lost most of what was its own."""
        return len(self.lost) > self.kept

    @property
    def is_suspect(self) -> bool:
        """Whether it is to be compared with the others. A new page has nothing to show yet.

        A teaser, or an error beside a page's own links, may leave over half of it.
        """
        if self.has_lost_most or self.change.is_blank or not self.change.earlier:
            return True
        is_cut = 2 * len(self.lost) > self.kept and _is_little_for(self.gained, self.lost)
        return is_cut and phrases.count_lasting(self.gained) >= 2

    @property
    def is_emptied(self) -> bool:
        """Whether it has lost most of what was its own, and has little in its place."""
        has_text = self.change.answer in (Answer.PAGE, Answer.TEXT)
        is_little = not self.gained or _is_little_for(self.gained, self.lost)
        return has_text and self.has_lost_most and is_little

    @property
    def looks_logged_out(self) -> bool:
        """Whether its text has made way for a password field, or gone with some template."""
        if self.change.asks_for_password:
            return self.has_lost_most and _weight(self.gained) < len(self.lost)
        # A redesign takes template too, and brings much.
        is_little = _weight(phrases.unpack(self.change.gained)) <= _A_NOTICE / 2
        return self.is_emptied and self.has_lost_template and is_little

    @property
    def is_worth_a_request(self) -> bool:
        """Whether a suspect that is like no other may still be an error page."""
        change = self.change
        if change.is_blank or change.has_shrunk or change.answer is Answer.STATUS:
            return True
        # Scripts make most error pages, and give them no validator.
        if change.answer is Answer.TEXT:
            return self.is_emptied and not change.has_validator
        is_unvouched = not change.earlier or (self.has_lost_most and not change.has_validator)
        is_a_notice = is_unvouched and _weight(self.gained) <= _A_NOTICE
        is_doubtful = self.is_emptied or is_a_notice or self.looks_logged_out
        return change.answer is Answer.PAGE and is_doubtful

    def is_like(self, gained: Phrases) -> bool:
        """Whether it has gained what another answer has, and next to nothing of its own."""
        shared, own = phrases.count_lasting(self.gained & gained), _weight(self.gained - gained)
        most = len(self.lost) / 2 if self.change.earlier else shared / 4
        # A word makes two phrases in a page, and one in a file.
        least = 1 if self.change.answer is Answer.TEXT else 2
        return shared >= least and own <= min(most, 3 * shared)

    def has_part_of(self, gained: Phrases) -> bool:
        """Whether it has gained most of what an error page has, or some of it and little else."""
        shared = phrases.count_lasting(self.gained & gained)
        is_most_of_it = 2 * shared >= phrases.count_lasting(gained)
        return shared > 0 and (is_most_of_it or _weight(self.gained - gained) <= shared)

    def is_same_as(self, other: "Loss") -> bool:
        """Whether two answers for one URL say the same, but for what an error page varies."""
        if self.change.is_blank or other.change.is_blank:
            return self.change.is_blank == other.change.is_blank
        is_close = 2 * _weight(self.gained ^ other.gained) <= len(self.gained | other.gained)
        return self.is_suspect == other.is_suspect and (is_close or self.is_like(other.gained))


@dataclass(slots=True, eq=False)
class Group:
    """Holds suspects that are alike, by their numbers in the frontier."""

    members: list[int]
    first: Loss | None  # None once no further suspect is compared with it
    is_error_page: bool = False  # two of them held different things


class Groups:
    """Puts each suspect with the first that it is like, among the groups last added to."""

    def __init__(self) -> None:
        self.all: list[Group] = []
        self._recent: list[Group] = []

    def add(self, number: int, loss: Loss) -> None:
        """Take in the suspect that has that number."""
        for each in self._recent:
            assert each.first
            if are_alike(each.first, loss):
                each.members.append(number)
                each.is_error_page |= _held_different_things(each.first, loss, len(each.members))
                each.first = each.first if each.first.change.earlier else loss
                self._recent.remove(each)
                break
        else:
            self.all.append(each := Group([number], loss))
        self._recent.insert(0, each)
        if len(self._recent) > _GROUPS_COMPARED:
            self._recent.pop().first = None


def are_alike(first: Loss, second: Loss) -> bool:
    """Whether two suspects are one answer, but for what an error page varies."""
    if first.change.answer is not second.change.answer:
        return False
    if first.change.is_blank or second.change.is_blank:
        return first.change.is_blank and second.change.is_blank
    return first.is_like(second.gained) and second.is_like(first.gained)


def _held_different_things(first: Loss, second: Loss, among: int) -> bool:
    """Two names of one page lose the same words together, but for a token that each may have."""
    if not (first.change.earlier and second.change.earlier) or first.distinct == second.distinct:
        return False
    both = phrases.count_lasting(first.distinct & second.distinct)
    either = phrases.count_lasting(first.distinct | second.distinct)
    return 2 * both < either or among > _NAMES_OF_A_PAGE or first.change.answer is Answer.TEXT


def _are_only_new_numbers(lost: Phrases, gained: Phrases, edits: Set[int]) -> bool:
    """Whether, but for those edits, numbers alone have gone, and as many have come."""
    is_replaced = phrases.count_numbers(gained) >= phrases.count_numbers(lost - edits)
    return is_replaced and not phrases.count_lasting((lost | gained) - edits)


def _is_little_for(gained: Phrases, lost: Phrases) -> bool:
    return _weight(lost) >= _A_SENTENCE and 2 * _weight(gained) <= _weight(lost)


def _weight(some: Phrases) -> int:
    return len(some) - min(phrases.count_numbers(some), _VARIED)
