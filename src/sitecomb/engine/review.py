"""Decides what the answers in quarantine were, once the pass has no other work.

Answers that are alike form a group. A group is an error page if two of its URLs held different
things before. Where the pass cannot tell, because the answer cut off the links to the rest of the
site or came last, a request for another known URL, the witness, settles it.
"""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice

from sitecomb import media, urls
from sitecomb.engine.commit.committer import Committer
from sitecomb.engine.commit.discovery import Discovery
from sitecomb.engine.commit.holding import document_in
from sitecomb.engine.fetch.probes import ProbeHandler
from sitecomb.engine.fetch.revalidation import conditions
from sitecomb.engine.policy import error_pages
from sitecomb.engine.policy.error_pages import Version
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.stats import RunStats
from sitecomb.model import Capture, Change, Document, Facts, Outcome, Reason, Role, Verdict
from sitecomb.read import coding, fingerprint, links
from sitecomb.store.quarantine import Held
from sitecomb.store.state import State

Transaction = Callable[[], AbstractContextManager[None]]
_Group = list[Held]

# Many rewritten pages that all differ are a redesign, and asking about each would double it.
_PROBED_AN_ORIGIN = 5
_COMPARED, _CANDIDATES = 8, 200
_RELEASED_AT_ONCE = 200
_UNKNOWN = Document(media.UNKNOWN, Facts())


class Review:
    """Releases, rejects or queues again each answer in quarantine."""

    def __init__(
        self,
        plan: Plan,
        state: State,
        committer: Committer,
        discovery: Discovery,
        probes: ProbeHandler,
        stats: RunStats,
    ) -> None:
        self._plan, self._state, self._frontier = plan, state, state.frontier
        self._table = state.quarantine
        self._committer, self._discovery = committer, discovery
        self._probes, self._stats = probes, stats
        self._under_way: Iterator[bool] | None = None
        self._has_queued = False
        self._passed: set[str] = set()  # the texts that a URL gave, and then no longer did

    def step(self, transaction: Transaction) -> bool:
        """Take the next step, while no request is under way. False if there was none to take."""
        if self._under_way is None and self._table:
            self._under_way = self._review(transaction, may_probe=True)
        if self._under_way and next(self._under_way, False):
            return True
        # What was queued again has had its answer by now, and the rest waited for that.
        is_open, self._under_way, self._has_queued = self._has_queued, None, False
        return is_open

    def settle_what_is_clear(self, transaction: Transaction) -> None:
        """Decide all that needs no request, when the run has no time left for one."""
        for _ in self._review(transaction, may_probe=False):
            pass

    def _review(self, transaction: Transaction, *, may_probe: bool) -> Iterator[bool]:
        is_final = may_probe and not self._frontier.has_queued()
        probed = defaultdict[str, int](int)
        cleared: _Group = []
        rejected: set[str] = set()
        for group in reversed(_alike(list(self._table))):
            origin = urls.origin(group[0].url)
            evidence, suspects = self._evidence_within(group)
            if not evidence and any(held.change.text in self._passed for held in suspects):
                evidence = "it comes and goes"
            if not (evidence or suspects):
                cleared += group
                continue
            was_known = any(self._state.document(held.url) for held in suspects[:_COMPARED])
            if not (evidence or is_final or (may_probe and not was_known)):
                # The rest of the pass may still show what it is.
                continue
            probed[origin] += 1
            if may_probe and (evidence or probed[origin] <= _PROBED_AN_ORIGIN):
                if (yield from self._has_passed(suspects[-1])):
                    self._queue_again(transaction, suspects)
                    is_final = False
                    yield True
                    continue
                evidence = evidence or (yield from self._ask_a_witness(suspects[-1], group))
            if evidence:
                rejected |= self._reject(transaction, suspects, evidence)
                yield True
            cleared += (held for held in group if held.url not in rejected)
        cleared = sorted(held for held in cleared if held.url not in rejected)
        for start in range(0, len(cleared), _RELEASED_AT_ONCE):
            self._release(transaction, cleared[start : start + _RELEASED_AT_ONCE])
            yield True

    def _evidence_within(self, group: _Group) -> tuple[str | None, _Group]:
        """Return why the group is an error page, if it shows that itself, and those in doubt."""
        if len({urls.index_pair(held.url) or held.url for held in group[:3]}) == 1:
            return None, [held for held in group if held.change.is_rewritten]
        known = [
            (held, Version(earlier, held.change))
            for held in group
            if (earlier := self._state.document(held.url))
        ]
        new = set(group).difference(held for held, _ in known)
        # A site may well close two of its pages to visitors, but a member's login has ended.
        is_denied = group[0].change.text == error_pages.DENIED
        if is_denied and not self._plan.job.logins:
            return None, group
        known.sort(key=lambda each: not each[0].change.is_rewritten)
        alike = {
            version.change.markup
            for _, version in known
            for _, other in known[:_COMPARED]
            if is_denied or error_pages.are_one_error_page(version, other, group)
        }
        suspects = [
            held
            for held in group
            if held.change.is_rewritten
            or held.change.markup in alike
            or (held in new and (alike or len(new) > 1))
        ]
        return (f"{len(suspects):,} URLs gave the same answer" if alike else None), suspects

    def _has_passed(self, held: Held) -> Generator[bool, None, bool]:
        """Whether the URL now gives another answer than the one that is held."""
        if held.was_fetched_again:
            return False
        packed = self._table.outcome(held.id)
        answer = yield from self._probe(held.url, document_in(packed) if packed else _UNKNOWN)
        if answer and answer.head.status == 304:
            return False
        now = answer and _change_in(answer, self._state.document(held.url) or _UNKNOWN)
        is_near = now and fingerprint.words_apart(now.text, held.change.text) is not None
        if now and (is_near or now.markup == held.change.markup):
            return False
        # A probe is not rendered, so it always differs from a page that was.
        if answer and answer.head.status == 200 and not self._plan.job.render:
            self._passed.add(held.change.text)
        return True

    def _ask_a_witness(self, held: Held, group: _Group) -> Generator[bool, None, str | None]:
        """Say why the answer is an error page, if a URL that held something else gives it too."""
        earlier = self._state.document(held.url)
        witness = self._witness(held.url, earlier, {each.url for each in group})
        if witness is None:
            return None
        url, known = witness
        answer = yield from self._probe(url, known)
        now = answer and _change_in(answer, known)
        if now is None or not (now.is_rewritten or now.text == error_pages.DENIED):
            return None
        if earlier and known.sha256 and now.text != error_pages.DENIED:
            versions = Version(earlier, held.change), Version(known, now)
            is_same = error_pages.are_one_error_page(*versions, versions)
        else:
            is_same = now.text == held.change.text or now.markup == held.change.markup
        return f"{url} gives the same answer" if is_same else None

    def _witness(
        self, url: str, earlier: Document | None, excluded: set[str]
    ) -> tuple[str, Document] | None:
        """Choose a witness. Best is a page that this one led to, as they may fail together."""
        origin = urls.origin(url)
        lines = links.unpack(earlier.links) if earlier and earlier.links else []
        linked = (self._plan.identity(links.Link.from_line(line).url) for line in lines)
        near = list(islice((each for each in linked if urls.origin(each) == origin), _CANDIDATES))
        best = None
        for other in dict.fromkeys(near + self._state.known_on(origin, _CANDIDATES)):
            known = None if other in excluded else self._state.document(other)
            if known is None or (earlier and known.sha256 == earlier.sha256):
                continue
            record = self._frontier.find(other)
            is_left_out = record and record.verdict is not Verdict.DONE
            if is_left_out or "#" in other or self._plan.pages.refuses_request(other, Role.PAGE):
                continue
            rank = known.type.family == "page", other in near and not record, bool(record)
            if best is None or rank > best[0]:
                best = rank, (other, known)
        if best or self._plan.job.ignore_robots or not earlier or earlier.is_shell:
            return best and best[1]
        return origin + "/robots.txt", _UNKNOWN

    def _probe(self, url: str, known: Document) -> Generator[bool, None, Capture | None]:
        answers: list[Capture | None] = []
        self._probes.send(
            url, answers.append, headers=conditions(known), keep=error_pages.LARGEST_PAGE
        )
        while not answers:
            yield True
        return answers[0]

    def _queue_again(self, transaction: Transaction, group: Sequence[Held]) -> None:
        with transaction():
            for record in list(self._frontier.find_all([held.url for held in group])):
                self._has_queued = True
                self._table.note_fetched_again(record.id)
                self._stats.revise(record, None)
                self._discovery.queue_again(record)

    def _reject(self, transaction: Transaction, group: _Group, evidence: str) -> set[str]:
        """Fail these URLs and any new page that they redirect to, and return them all."""
        with transaction():
            records = list(self._frontier.find_all([held.url for held in group]))
            targets = [each.detail for each in records if each.reason is Reason.REDIRECT]
            found = list(self._frontier.find_all(sorted(set(targets))))
            records += (each for each in found if each.reason is Reason.QUARANTINED)
            for record in records:
                if record.reason is Reason.REDIRECT:
                    record.detail = f"it redirects to {record.detail}; {evidence}"
                elif record.reason is Reason.FORBIDDEN:
                    record.detail = f"{record.detail}; {evidence}"
                else:
                    record.detail = evidence
                self._stats.revise(record, Reason.ERROR_PAGE)
                record.reason, record.has_links = Reason.ERROR_PAGE, False
                self._frontier.settle(record)
                self._table.remove(record.id)
        return {record.url for record in records}

    def _release(self, transaction: Transaction, group: _Group) -> None:
        outcomes: list[Outcome] = []
        lost: _Group = []
        moved: _Group = []
        for held in group:
            if (packed := self._table.outcome(held.id)) is None:
                moved.append(held)
            elif outcome := self._committer.holding.unpack(
                self._frontier.get(held.id).task(), packed
            ):
                outcomes.append(outcome)
            else:
                lost.append(held)
        self._committer.commit_these(outcomes, transaction())
        for outcome in outcomes:
            self._stats.tell(outcome)
        with transaction():
            for held in moved:
                if document := self._state.document(held.url):
                    self._state.remember(held.url, error_pages.as_moved(document))
            for held in set(group).difference(lost):
                self._table.remove(held.id)
        self._queue_again(transaction, lost)


def _alike(everything: list[Held]) -> list[_Group]:
    """Group an origin's answers by either fingerprint, or by nearly the same words."""
    groups: dict[tuple[str, str], _Group] = defaultdict(list)
    first_text: dict[str, str] = {}
    latest: deque[str] = deque(maxlen=_COMPARED)
    for held in everything:
        text = first_text.setdefault(held.change.markup, held.change.text)
        if held.change.is_rewritten:
            near = (other for other in latest if fingerprint.words_apart(text, other) is not None)
            if (text := next(near, text)) not in latest:
                latest.append(text)
        groups[urls.origin(held.url), text].append(held)
    return list(groups.values())


def _change_in(answer: Capture, earlier: Document) -> Change | None:
    if answer.head.status != 200 or answer.truncated:
        return error_pages.of_status(answer.url, answer.head, earlier, is_start=True)
    try:
        body = coding.start_of(answer, error_pages.LARGEST_PAGE)
    except coding.CodingError:
        return None
    digest = hashlib.sha256(body).hexdigest()
    if digest == earlier.sha256:
        return None
    kind = media.identify(answer.head.get("content-type"), urls.name(answer.url), body)
    document = Document(kind or media.UNKNOWN, Facts(len(body)), digest)
    return error_pages.of_body(answer.url, document, body, earlier)
