"""Decides what the answers in quarantine were: edits, which are released, or error pages.

`refresh.error_pages` finds the suspects, and groups those that are alike. Where that is not enough,
requests decide: for the URL again, for another known URL, the witness, and for a made-up one.

An error page on most of a site is rejected until the user says otherwise. One on less of it is
taken in the third pass in a row, as it is then more likely what the site means to say.
"""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

from sitecomb import urls
from sitecomb.engine.end_of_pass.evidence import Evidence, made_up_beside
from sitecomb.engine.end_of_pass.steps import Context, EndStep, Work
from sitecomb.engine.end_of_pass.verdicts import LOGGED_OUT, Verdicts
from sitecomb.model import Answer, Change, Reason, Role
from sitecomb.read import links
from sitecomb.read.links import Link
from sitecomb.refresh import error_pages, phrases
from sitecomb.refresh.error_pages import Loss
from sitecomb.refresh.phrases import Phrases
from sitecomb.store.quarantine import Held
from sitecomb.units import show_count

# Many rewritten pages that all differ are edits, and asking about each would double the pass.
_ASKED_ABOUT = 5
_COMPARED_TOGETHER = 16
_CANDIDATES = 200
_A_SECTION = 3
_MADE_UP = "a made-up URL gives the same answer"


@dataclass(eq=False)
class _Case:
    """Holds suspects that are alike, and what is known against them."""

    members: list[Held]
    is_error_page: bool  # the members show that by themselves
    is_worth_a_request: bool = True
    is_blank: bool = False
    is_new: bool = False  # none of them has a saved copy
    evidence: str = ""
    is_site_down: bool = False  # a URL that was well in this pass is hit too now


class _Origin:
    """Holds one origin's answers in quarantine, and weighs them against its template."""

    def __init__(self, name: str, held: list[Held], review: "Review") -> None:
        self.name, self.held, self._table = name, held, review.state.quarantine
        self._evidence = review.evidence
        self._places = {each.id: number for number, each in enumerate(held)}
        self._sample: list[Phrases] | None = None
        self.cases: list[_Case] = []
        self.emptied: list[Held] = []
        self.unvouched: set[str] = set()  # the suspects that have a saved copy, and no validator

    def find_cases(self) -> Work:
        """Group the suspects."""
        by_id, groups = {each.id: each for each in self.held}, error_pages.Groups()
        signs: dict[int, tuple[bool, bool, bool]] = {}  # as in `_Case`, for each suspect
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
            self.cases.append(_Case(members, each.is_error_page, any(worth), any(blank), all(new)))

    def losses(self) -> Iterator[tuple[Held, Loss]]:
        """Weigh each answer. Neighbours by URL show the template of their part of the site."""
        for start in range(0, len(self.held), _COMPARED_TOGETHER):
            some = self.held[start : start + _COMPARED_TOGETHER]
            changes = [self._table.change_of(each.id) for each in some]
            template = self._template(some, changes)
            for held, change in zip(some, changes, strict=True):
                if change:
                    yield held, Loss.of(change, template)

    def loss_of(self, held: Held, change: Change | None = None) -> Loss:
        """Weigh one answer in quarantine, or another answer as if it stood in that one's place."""
        start = self._places[held.id] // _COMPARED_TOGETHER * _COMPARED_TOGETHER
        some = self.held[start : start + _COMPARED_TOGETHER]
        changes = [self._table.change_of(each.id) for each in some]
        change = change or changes[some.index(held)]
        assert change
        return Loss.of(change, self._template(some, changes))

    def _template(self, some: list[Held], changes: list[Change | None]) -> Phrases:
        pages = {
            change.earlier: phrases.unpack(change.lost) | phrases.unpack(change.kept)
            for change in changes
            if change and change.answer is Answer.PAGE and change.earlier
        }
        if not any(change and change.answer is Answer.PAGE for change in changes):
            return Phrases()
        if self._sample is None:
            views = self._evidence.sample(self.name).values()
            self._sample = [phrases.of_lines(view.lines) for view in views]
        different = {frozenset(each) for each in (*pages.values(), *self._sample)}
        return error_pages.template_of(list(map(set, different)))


class Review(EndStep):
    """Releases, rejects or queues again each answer in quarantine."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.evidence = Evidence(context)
        self._verdicts = Verdicts(context, self.evidence)
        self._repeated: set[str] = set()  # the URLs that have given their held answer again
        self._seen_well: set[str] = set()  # those that have given their earlier content instead
        self._tried_thrice: set[str] = set()
        self._faults = defaultdict[str, list[Loss]](list)  # by origin: what those gave at first

    @property
    def is_due(self) -> bool:
        return bool(self.state.quarantine)

    def run(self) -> Work:
        for origin in self._origins():
            yield from origin.find_cases()
            if (yield from self._retry_what_has_passed(origin)):
                # The new answers may lead to more of the site, so all is weighed anew.
                return
            yield from self._gather_evidence(origin)
            rejected = self._judge(origin)
            yield from self._verdicts.release([h for h in origin.held if h.url not in rejected])

    def settle_what_is_clear(self) -> None:
        for origin in self._origins():
            for _ in origin.find_cases():
                pass
            open_cases = [
                case for case in origin.cases if case.is_error_page or case.is_worth_a_request
            ]
            waiting = {held.url for case in open_cases for held in case.members}
            waiting |= self._with_part_of(origin, open_cases) | origin.unvouched
            for _ in self._verdicts.release([h for h in origin.held if h.url not in waiting]):
                pass

    def _origins(self) -> Iterator[_Origin]:
        by_origin = defaultdict[str, list[Held]](list)
        for held in self.state.quarantine:
            by_origin[urls.origin(held.url)].append(held)
        return (_Origin(name, held, self) for name, held in by_origin.items())

    def _open_cases(self, origin: _Origin) -> list[_Case]:
        """Return the cases that are worth requests: all that are sure, and a few of the rest."""
        sure = dict.fromkeys(
            case
            for case in origin.cases
            if case.is_error_page or case.is_blank or self._has_been_a_fault(origin, case)
        )
        # What an earlier run has left waiting may be from a bad night.
        left = origin.unvouched if self.context.current_pass.is_resumed else ()
        cases = reversed(origin.cases)
        rest = [case for case in cases if case.is_worth_a_request or case.members[-1].url in left]
        rest = [case for case in rest if case not in sure]
        known = [case for case in rest if not case.is_new]
        # A lone new page is taken, unless it may be left from a bad night. On a first run, the
        # page that it repeats has been taken already.
        least = 1 if self.context.current_pass.is_resumed or not self._is_refresh else 2
        new = sorted((c for c in rest if c.is_new and len(c.members) >= least), key=_size)
        return [*sure, *known[:_ASKED_ABOUT], *new[-(_ASKED_ABOUT if self._is_refresh else 1) :]]

    def _has_been_a_fault(self, origin: _Origin, case: _Case) -> bool:
        """Whether a URL has given this answer in this pass, and its earlier content after it."""
        faults = self._faults[origin.name][:_ASKED_ABOUT] if case.is_worth_a_request else []
        loss = origin.loss_of(case.members[-1]) if faults else None
        return bool(loss and any(error_pages.are_alike(each, loss) for each in faults))

    @property
    def _is_refresh(self) -> bool:
        return self.plan.keeps_copies and bool(self.state.versions)

    def _retry_what_has_passed(self, origin: _Origin) -> Generator[None, None, bool]:
        """Queue again the cases of which one URL now gives another answer, and say if any was."""
        asked = {}
        for case in self._open_cases(origin):
            fresh = [held for held in case.members if not held.was_fetched_again]
            if fresh and self._repeated.isdisjoint(held.url for held in fresh):
                asked[fresh[-1]] = case
        answers = (yield from self.evidence.ask([held.url for held in asked])) if asked else []
        passed: list[Held] = []
        for (held, case), (change, _) in zip(asked.items(), answers, strict=True):
            now = origin.loss_of(held, change) if change else None
            if now and _is_the_same_answer(origin.loss_of(held), now):
                self._repeated.add(held.url)
                continue
            passed += (each for each in case.members if not each.was_fetched_again)
            if not (now and now.is_suspect):
                self._seen_well.add(held.url)
                self._faults[origin.name] += [origin.loss_of(held)] * case.is_error_page
            self._verdicts.queue_twins_again(held, origin.loss_of(held))
        if passed:
            # What has spoiled one answer may have spoiled the others that were not asked about.
            rest = (c for c in origin.cases if c.is_worth_a_request and c not in asked.values())
            lone = (case.members[0] for case in rest if len(case.members) == 1)
            passed += (h for h in lone if not (h.was_fetched_again or h.url in self._repeated))
        passed += self._alternating(origin)
        self._verdicts.queue_again(passed)
        return bool(passed)

    def _alternating(self, origin: _Origin) -> list[Held]:
        """Return the pages, each once, that take turns between their saved text and another."""
        found, unsettled = [], self._seen_well - self._tried_thrice
        for held in origin.held:
            if held.was_fetched_again and held.url in unsettled:
                self._tried_thrice.add(held.url)
                found += [] if origin.loss_of(held).has_lost_template else [held]
        return found

    def _gather_evidence(self, origin: _Origin) -> Work:
        cases = self._open_cases(origin)
        for case in cases:
            case.evidence = self._evidence_within(origin, case)
        if len(origin.emptied) > 1 and self._is_most(origin, origin.emptied):
            cases.append(_Case(origin.emptied, True, evidence="most pages have lost their text"))
            origin.cases.append(cases[-1])
        doubted = [held for case in cases if case.evidence for held in case.members]
        if not cases or (doubted and self._is_most(origin, doubted)):
            # The rest of the answers must show that they are no part of this.
            return
        yield from self._ask_a_witness(origin, cases)
        lone = [case for case in cases if not case.evidence and self._was_a_page(origin, case)]
        if lone:
            yield from self._ask_for_a_made_up_url(origin, lone)

    def _evidence_within(self, origin: _Origin, case: _Case) -> str:
        held = case.members[-1]
        loss, has_session = origin.loss_of(held), self.plan.job.logins.has_session
        if error_pages.is_status(loss.change, error_pages.DENIED):
            # A site may well close two of its pages to visitors, but a member's login has ended.
            is_sure = self.plan.job.logins or self._is_most(origin, case.members)
            return _alike(case) if case.is_error_page and is_sure else ""
        if case.is_error_page:
            return _alike(case)
        if loss.change.is_blank:
            return "next to nothing came in its place"
        if (loss.is_emptied and held.url in self._seen_well) or self._has_been_a_fault(
            origin, case
        ):
            return "it comes and goes"
        if has_session and loss.looks_logged_out:
            return LOGGED_OUT
        return ""

    def _ask_a_witness(self, origin: _Origin, cases: list[_Case]) -> Work:
        if not (url := self._witness(origin, cases[0].members[-1].url)):
            return
        [(change, _)] = yield from self.evidence.ask([url])
        if change is None:
            return
        was_well = self.frontier.find(url) is not None
        for case in cases:
            held = case.members[-1]
            loss, witness = origin.loss_of(held), origin.loss_of(held, change)
            if _is_hit_alike(loss, witness):
                case.evidence = case.evidence or f"{url} gives the same answer"
                case.is_site_down = was_well
            elif change.answer is Answer.STATUS and self._is_all_lost(origin, case, url):
                case.evidence = case.evidence or f"{url} no longer answers either"
                case.is_site_down = True

    def _is_all_lost(self, origin: _Origin, case: _Case, witness: str) -> bool:
        """Whether nothing is left of a page, and next to nothing of its site."""
        change = origin.loss_of(case.members[-1]).change
        if change.answer is not Answer.PAGE or 3 * len(change.kept) > len(change.lost):
            return False
        census = self.evidence.queries.census(origin.name)
        was_well = self.frontier.find(witness) is not None
        return was_well or 3 * census.well < census.missing + census.unreached

    def _witness(self, origin: _Origin, suspect: str) -> str | None:
        """Choose a known page. Best is one that the suspect led to, as they may fail together."""
        held, best = {each.url for each in origin.held}, None
        own = self.state.document(suspect)
        lines = links.unpack(own.links) if own and own.links else []
        near = [self.plan.identity(Link.from_line(line).url) for line in lines[:_CANDIDATES]]
        for url in dict.fromkeys(near + self.state.known_on(origin.name, _CANDIDATES)):
            known = None if url in held or "#" in url else self.state.document(url)
            if known is None or urls.origin(url) != origin.name:
                continue
            record = self.frontier.find(url)
            is_left_out = record and record.reason not in (Reason.RESULT, Reason.LISTING)
            is_twin = own and own.sha256 == known.sha256
            if is_left_out or is_twin or self.plan.pages.refuses_request(url, Role.PAGE):
                continue
            is_page, size = known.type.family == "page", known.facts.size or 0
            is_seed = bool(record and record.role >= Role.FORWARDED)
            rank = is_page, url in near and not record, bool(record), is_seed, -size * (not is_page)
            if best is None or rank > best[0]:
                best = rank, url
        return best and best[1]

    def _was_a_page(self, origin: _Origin, case: _Case) -> bool:
        """Whether it was one. A seed must have shrunk, as some sites answer any URL with it."""
        loss, record = origin.loss_of(held := case.members[-1]), self.frontier.get(held.id)
        is_page = bool(loss.change.earlier) and loss.change.answer is Answer.PAGE
        return is_page and (record.role < Role.FORWARDED or len(loss.gained) < len(loss.lost))

    def _ask_for_a_made_up_url(self, origin: _Origin, cases: list[_Case]) -> Work:
        url = cases[0].members[-1].url
        by_query = "=" in urls.query(url) and self.evidence.queries.has_other_values(url)
        url = made_up_beside(url, by_query=by_query)
        if self.plan.pages.refuses_request(url, Role.FORWARDED):
            return
        [(change, _)] = yield from self.evidence.ask([url])
        for case in cases if change and change.answer is Answer.PAGE else ():
            held = case.members[-1]
            if origin.loss_of(held).is_like(origin.loss_of(held, change).gained):
                case.evidence = _MADE_UP

    def _judge(self, origin: _Origin) -> set[str]:
        """Reject the answers that there is evidence against, and return their URLs."""
        cases = [case for case in origin.cases if case.evidence]
        evidence = {held: case.evidence for case in reversed(cases) for held in case.members}
        if not evidence:
            return set()
        is_most = any(case.is_site_down for case in cases) or self._is_most(origin, [*evidence])
        if is_most:
            also = self._with_part_of(origin, cases)
            like = "it has gained what the error pages have"
            evidence = {held: like for held in origin.held if held.url in also} | evidence
            # A picture that stands in for others has nothing in common with an error page.
            files = (h for h, loss in origin.losses() if _is_a_replaced_file(loss))
            evidence = (
                dict.fromkeys(files, "it was replaced while most of the site failed") | evidence
            )
        for case in cases:
            self._verdicts.reject_twins(
                held := case.members[-1], origin.loss_of(held), case.evidence
            )
        is_own = self.context.current_pass.is_own(origin.name)
        is_lasting = is_most and is_own and any(case.evidence != _MADE_UP for case in cases)
        return self._verdicts.reject(evidence, is_lasting=is_lasting)

    def _with_part_of(self, origin: _Origin, cases: Sequence[_Case]) -> set[str]:
        """Return the URLs whose only news is what these cases have gained, or some of it."""
        gains = [origin.loss_of(case.members[-1]).gained for case in cases[:_ASKED_ABOUT]]
        losses = origin.losses() if gains else ()
        return {held.url for held, loss in losses if any(map(loss.has_only_part_of, gains))}

    def _is_most(self, origin: _Origin, doubted: Sequence[Held]) -> bool:
        """Whether these answers, with what they have cut off, are over half of their site."""
        changes = [c for held in doubted if (c := self.state.quarantine.change_of(held.id))]
        pages = sum(change.answer in (Answer.PAGE, Answer.STATUS) for change in changes)
        cuts_off = any(change.has_shrunk or change.answer is Answer.STATUS for change in changes)
        census = self.evidence.queries.census(origin.name)
        others = len(origin.held) - len(changes)
        # Pages are weighed against pages, however many files hang from them.
        hit = pages + cuts_off * census.unreached_pages if pages else len(changes)
        well = census.well_pages + census.well_listings if pages else census.well
        roles = (self.frontier.get(held.id).role for held in doubted[:_A_SECTION])
        is_enough = hit >= _A_SECTION or max(roles) >= Role.FORWARDED
        return is_enough and (hit > well + others or len(changes) > census.well + others)


def _alike(case: _Case) -> str:
    return f"{show_count(len(case.members), 'URL')} gave the same answer"


def _is_a_replaced_file(loss: Loss) -> bool:
    return loss.change.answer is Answer.BINARY and bool(loss.change.earlier) and loss.is_suspect


def _size(case: _Case) -> int:
    return len(case.members)


def _is_the_same_answer(held: Loss, now: Loss) -> bool:
    if Answer.STATUS in (held.change.answer, now.change.answer):
        return held.gained == now.gained
    return held.is_same_as(now)


def _is_hit_alike(held: Loss, witness: Loss) -> bool:
    """Whether the witness has lost its content to the same answer, or is emptied as well."""
    if Answer.STATUS in (held.change.answer, witness.change.answer):
        return held.gained == witness.gained
    is_alike = held.is_like(witness.gained) or held.is_same_as(witness)
    return witness.is_suspect and (is_alike or (held.is_emptied and witness.is_emptied))
