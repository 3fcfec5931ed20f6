"""The trap rules end a branch of links that would never end itself."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from sitecomb import links
from sitecomb.common import schemes, urls
from sitecomb.common.model import Document, Hop, Role, Task
from sitecomb.rules import variants
from sitecomb.rules.variants import FamilyKind, Fingerprint
from sitecomb.rules.yields import page_lines
from sitecomb.store import notes
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

_SAME_SEGMENT = 6
_SAME_RUN = 3
# Honest trees nest folders of the same names, so a listing with no file must repeat more often.
_REPEATS_WITHOUT_FILES = 3
_REPEATS_OF_A_PAGE = 2
_LONGEST_TRAIL = 16
# How many pages in a row may bring nothing new, and how many nothing but new figures.
_STALE_PAGES, _WORDLESS_PAGES = 1_000, 10_000
# How many may lead to nothing but the next of their series, whatever they say.
_LINKLESS_PAGES = 10_000
# A numbered list may well differ only in its numbers. These get less room, as they branch widely.
_COST_OF_LEADING_ON = {FamilyKind.DATE: 5, FamilyKind.FILTERS: 3}


def path_runs_away(url: str) -> bool:
    """Whether the path has a word six times, or a run of segments three times in a row."""
    segments = urls.path(url).split("/")[1:]
    if len(segments) - len(set(segments)) < min(_SAME_SEGMENT - 1, 2 * (_SAME_RUN - 1)):
        return False
    if any(n >= _SAME_SEGMENT for word, n in Counter(segments).items() if not word.isdigit()):
        return True
    return any(
        run * _SAME_RUN == segments[start : start + width * _SAME_RUN]
        and len(set(run)) > 1
        and not "".join(run).isdigit()
        for width in range(2, 9)
        for start in range(len(segments) - width * _SAME_RUN + 1)
        for run in [segments[start : start + width]]
    )


def leads_into_itself(url: str, links: str) -> bool:
    """Whether the text of a page's links has a subfolder named like one that the page is in."""
    folder = urls.folder(url)
    segments = folder.split("/")[3:-1]
    # Every link starts much like the folder, so a search for its end alone fails sooner.
    return any(f"{segments[-1]}/{s}/" in links and f"{folder}{s}/" in links for s in segments)


def _listed_facts(listing: Document | None) -> list[str]:
    lines = links.unpack(listing.links) if listing and listing.links else []
    return [line.partition("\t")[2] for line in lines]


class StaleStreak(NamedTuple):
    """Counts the pages of one family in a row that have brought nothing new."""

    wordless: int = 0  # nothing but new figures
    stale: int = 0  # not even those

    def after(
        self, kind: FamilyKind, *, content: bool, figures: bool, leads_on: bool
    ) -> "StaleStreak":
        """Return the streak after one more page, which had new content or figures, or neither."""
        if content:
            return StaleStreak()
        # Pages that lead nowhere end by themselves, but a calendar has thirty for each that does.
        cost = _COST_OF_LEADING_ON.get(kind, 1) if leads_on else int(kind is FamilyKind.DATE)
        wordless = self.wordless + leads_on
        return StaleStreak(wordless, 0 if figures else self.stale + cost)

    @property
    def is_a_trap(self) -> bool:
        """Whether the streak is so long that the family is taken for endless."""
        return self.stale > _STALE_PAGES or self.wordless > _WORDLESS_PAGES


class _Branch(NamedTuple):
    """Says which of a page's links lead deeper into its family, should that prove to be a trap.

    It is kept as a note of the pass, since a page in quarantine has no stored document.
    """

    url: str
    family: str
    is_stale: bool
    choices: list[str]  # on a page with filters, those that it offers
    inherited: list[str]  # and those that its parent did

    def onward(self, targets: Collection[str]) -> set[str]:
        """Return those of the page's targets that do."""
        if not self.choices:
            return set(targets if self.is_stale else ())
        # A tree offers other names at each level, where filters offer the same again.
        inherited = set(self.inherited)
        return {
            link
            for link in (targets if inherited else ())
            if (choices := variants.choices_in(self.url, link)) is not None
            and inherited.issuperset(choices)
            and (self.is_stale or not variants.is_a_later_page(link))
        }


class TrapRules:
    """Applies the trap rules that depend on what the crawl has seen so far."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._found: set[str] = set()  # the families that this run has seen to be traps
        # Queued URLs mostly come in runs that have one parent.
        self._last_parent: tuple[int, _Branch | None] = 0, None

    def repeated_listing(self, url: str, listing: Document) -> str | None:
        """Return the ancestor that this listing repeats, as a symbolic link upwards makes it."""
        if not (listing.is_listing and listing.links) or urls.query(url):
            return None
        same = []
        folder = url.removesuffix("/")
        while folder.count("/") > 2:
            folder = folder.rpartition("/")[0]
            if self._state.link_hash(folder + "/") == listing.link_hash:
                same.append(folder + "/")
        if url.startswith(schemes.FILE_SERVERS):
            # Its sizes and dates are exact, and a link would repeat those too.
            facts = _listed_facts(listing)
            same = [each for each in same if _listed_facts(self._state.document(each)) == facts]
        if not same:
            return None
        hops = {line[0] for line in links.unpack(listing.links)}
        enough = 1 if Hop.FILE in hops else _REPEATS_WITHOUT_FILES
        return same[0] if Hop.FOLDER in hops and len(same) >= enough else None

    def cut(
        self, page: Record, document: Document, new: Collection[str], *, count: bool, embeds: bool
    ) -> set[str]:
        """Return the new links that lead deeper into a trap.

        `count` is false on a replay. `embeds` says that the page embeds something new.
        """
        cut = set()
        if fingerprint := page_lines.split(document.text_hash)[0]:
            cut = self._cut_if_stale(page, fingerprint, new, count)
            if new and not document.is_listing:
                cut |= self._cut_if_endless(page.url, new, count, embeds)
        if (
            new
            and document.link_hash
            and not document.is_listing
            and self._repeats_ancestors(page, document)
        ):
            folder = urls.folder(page.url)
            cut |= {url for url in new if url.startswith(folder)}
        return cut

    def has_cut(self, task: Task) -> bool:
        """Whether a queued URL lies in a trap that has been found since it was queued."""
        if not (self._found and task.parent and task.role is Role.PAGE) or task.kind:
            return False
        if self._last_parent[0] != task.parent:
            self._last_parent = task.parent, self._branch_at(task.parent)
        branch = self._last_parent[1]
        return bool(branch and branch.family in self._found and branch.onward([task.url]))

    def _branch_at(self, page_id: int | None) -> _Branch | None:
        note = self._state.get(notes.TRAP_BRANCH.of(page_id))
        return _Branch(*note) if note else None

    def _cut_if_stale(
        self, page: Record, text_hash: str, new: Collection[str], count: bool
    ) -> set[str]:
        if not count:
            branch = self._branch_at(page.id) if new and self._found else None
            return branch.onward(new) if branch and branch.family in self._found else set()
        found = Fingerprint.unpack(text_hash)
        family = variants.family_of(page.url, bool(found.choices))
        streak = StaleStreak(*self._state.streak(family.name))
        unseen = self._state.add_digests(family.name, [*found.content, *found.figures])
        content, figures = (not unseen.isdisjoint(each) for each in (found.content, found.figures))
        # Once the figures have run on for too long, they are no news.
        is_stale = not (content or (figures and streak.wordless < _WORDLESS_PAGES))
        onward = set[str]()
        if new and (is_stale or found.choices):
            above = self._branch_at(page.parent) if found.choices else None
            inherited = above.choices if above else []
            branch = _Branch(page.url, family.name, is_stale, found.choices, inherited)
            self._state.set(notes.TRAP_BRANCH.of(page.id), [*branch])
            onward = branch.onward(new)
        if not streak.is_a_trap:
            leads_on = bool(onward or (new and figures))
            after = streak.after(family.kind, content=content, figures=figures, leads_on=leads_on)
            if after != streak:
                self._state.set_streak(family.name, streak := after)
        if not streak.is_a_trap:
            return set()
        self._found.add(family.name)
        return onward

    def _cut_if_endless(
        self, url: str, new: Collection[str], count: bool, embeds: bool
    ) -> set[str]:
        """End a series whose pages differ, but have long led to nothing but each other."""
        family = variants.family_of(url)
        name = f"{family.name} series"
        length, *_ = self._state.streak(name) or (0,)
        kin = (link for link in new if variants.family_of(link) == family)
        if length >= _LINKLESS_PAGES:
            return {link for link in kin if variants.is_next_in_series(url, link)}
        if not count:
            return set()
        if embeds or any(variants.family_of(link) != family for link in new):
            after = 0
        elif all(steps := [variants.is_next_in_series(url, link) for link in new]):
            after = length + 1
        else:
            # A calendar's month leads to its days too.
            after = length + any(steps) if family.kind is FamilyKind.DATE else 0
        if after != length:
            self._state.set_streak(name, (after, 0))
        return set()

    def _repeats_ancestors(self, page: Record, document: Document) -> bool:
        """Whether the server answers any path with this page, so its relative links never end.

        The sign is a trail of like pages that leads here from further and further up.
        """
        level, repeats = urls.path(page.url).count("/"), 0
        for _ in range(_LONGEST_TRAIL):
            if page.parent is None:
                break
            page = self._state.frontier.get(page.parent)
            before = self._state.document(page.url)
            if before is None or (above := urls.path(page.url).count("/")) >= level:
                continue
            if before.sha256 != document.sha256 and before.link_hash != document.link_hash:
                break
            level, repeats = above, repeats + 1
        return repeats >= _REPEATS_OF_A_PAGE
