"""Decides what the answers in quarantine were: edits, which are released, or error pages.

`refresh.error_pages` finds the suspects, and groups those that are alike. Where that is not enough,
requests decide: for the URL again, for another known URL, the witness, and for a made-up one.

An error page on most of a site is rejected until the user says otherwise. One on less of it is
taken in the third pass in a row, as it is then more likely what the site means to say.
"""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence

from sitecomb import links
from sitecomb.common import urls
from sitecomb.common.model import Answer, Reason, Role
from sitecomb.common.units import show_count
from sitecomb.engine.end_of_pass import EndStep, Phase, StepContext, Work
from sitecomb.links import Link
from sitecomb.refresh import error_pages
from sitecomb.refresh.error_pages import Loss
from sitecomb.refresh.evidence import Evidence, made_up_beside
from sitecomb.refresh.suspects import Case, Suspects
from sitecomb.refresh.verdicts import LOGGED_OUT, Verdicts
from sitecomb.store.quarantine import Held

# Many rewritten pages that all differ are edits, and asking about each would double the pass.
_ASKED_ABOUT = 5
_CANDIDATES = 200
_A_SECTION = 3
_MADE_UP = "a made-up URL gives the same answer"


class Review(EndStep):
    """Releases, rejects or queues again each answer in quarantine."""

    phase = Phase.REVIEW

    def __init__(self, context: StepContext) -> None:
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

    def run_offline(self) -> None:
        for origin in self._origins():
            for _ in origin.find_cases():
                pass
            open_cases = [
                case for case in origin.cases if case.is_error_page or case.is_worth_a_request
            ]
            waiting = {held.url for case in open_cases for held in case.members}
            waiting |= {held.url for held in self._hit_with(origin, open_cases)} | origin.unvouched
            for _ in self._verdicts.release([h for h in origin.held if h.url not in waiting]):
                pass

    def _origins(self) -> Iterator[Suspects]:
        by_origin = defaultdict[str, list[Held]](list)
        for held in self.state.quarantine:
            by_origin[urls.origin(held.url)].append(held)
        return (
            Suspects(name, held, self.state.quarantine, self.evidence)
            for name, held in by_origin.items()
        )

    def _open_cases(self, origin: Suspects) -> list[Case]:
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

    def _has_been_a_fault(self, origin: Suspects, case: Case) -> bool:
        """Whether a URL has given this answer in this pass, and its earlier content after it."""
        faults = self._faults[origin.name][:_ASKED_ABOUT] if case.is_worth_a_request else []
        loss = origin.loss_of(case.members[-1]) if faults else None
        return bool(loss and any(error_pages.are_alike(each, loss) for each in faults))

    @property
    def _is_refresh(self) -> bool:
        return self.plan.keeps_copies and bool(self.state.versions)

    def _retry_what_has_passed(self, origin: Suspects) -> Generator[None, None, bool]:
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

    def _alternating(self, origin: Suspects) -> list[Held]:
        """Return the pages, each once, that take turns between their saved text and another."""
        found, unsettled = [], self._seen_well - self._tried_thrice
        for held in origin.held:
            if held.was_fetched_again and held.url in unsettled:
                self._tried_thrice.add(held.url)
                found += [] if origin.loss_of(held).has_lost_template else [held]
        return found

    def _gather_evidence(self, origin: Suspects) -> Work:
        cases = self._open_cases(origin)
        for case in cases:
            case.evidence = self._evidence_within(origin, case)
        if len(origin.emptied) > 1 and self._is_most(origin, origin.emptied):
            cases.append(Case(origin.emptied, True, evidence="most pages have lost their text"))
            origin.cases.append(cases[-1])
        doubted = [held for case in cases if case.evidence for held in case.members]
        if not cases or (doubted and self._is_most(origin, doubted)):
            # The rest of the answers must show that they are no part of this.
            return
        yield from self._ask_a_witness(origin, cases)
        lone = [case for case in cases if not case.evidence and self._was_a_page(origin, case)]
        if lone:
            yield from self._ask_for_a_made_up_url(origin, lone)

    def _evidence_within(self, origin: Suspects, case: Case) -> str:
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
            is_of_the_site = loss.change.kept or loss.change.asks_for_password
            return LOGGED_OUT if is_of_the_site else "nothing is left of the page"
        return ""

    def _ask_a_witness(self, origin: Suspects, cases: list[Case]) -> Work:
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

    def _is_all_lost(self, origin: Suspects, case: Case, witness: str) -> bool:
        """Whether next to nothing is left of what a URL held, and most of its site is lost too."""
        loss = origin.loss_of(case.members[-1])
        is_replaced = 3 * len(loss.change.kept) <= len(loss.change.lost)
        if loss.change.answer is Answer.STATUS or not (is_replaced or loss.is_emptied):
            return False
        census = self.evidence.queries.census(origin.name)
        lost = census.missing + census.unreached
        is_most = census.is_most(lost, census.missing_pages + census.unreached_pages)
        was_well = self.frontier.find(witness) is not None
        return is_most or (is_replaced and (was_well or 3 * census.well < lost))

    def _witness(self, origin: Suspects, suspect: str) -> str | None:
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

    def _was_a_page(self, origin: Suspects, case: Case) -> bool:
        """Whether it was one. A seed must have shrunk, as some sites answer any URL with it."""
        loss, record = origin.loss_of(held := case.members[-1]), self.frontier.get(held.id)
        is_page = bool(loss.change.earlier) and loss.change.answer is Answer.PAGE
        return is_page and (record.role < Role.FORWARDED or len(loss.gained) < len(loss.lost))

    def _ask_for_a_made_up_url(self, origin: Suspects, cases: list[Case]) -> Work:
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

    def _judge(self, origin: Suspects) -> set[str]:
        """Reject the answers that there is evidence against, and return their URLs."""
        cases = [case for case in origin.cases if case.evidence]
        evidence = {held: case.evidence for case in reversed(cases) for held in case.members}
        if not evidence:
            return set()
        is_most = any(case.is_site_down for case in cases) or self._is_most(origin, [*evidence])
        if is_most:
            evidence = self._hit_with(origin, cases) | evidence
        for case in cases:
            self._verdicts.reject_twins(
                held := case.members[-1], origin.loss_of(held), case.evidence
            )
        is_own = self.context.current_pass.is_own(origin.name)
        is_lasting = is_most and is_own and any(case.evidence != _MADE_UP for case in cases)
        return self._verdicts.reject(evidence, is_lasting=is_lasting)

    def _hit_with(self, origin: Suspects, cases: Sequence[Case]) -> dict[Held, str]:
        """Return the answers that the fault behind these cases may have spoiled, and why."""
        gains = [origin.loss_of(case.members[-1]).gained for case in cases[:_ASKED_ABOUT]]
        found = {}
        for held, loss in origin.losses() if gains else ():
            if loss.change.answer is Answer.BINARY and loss.is_suspect:
                # A picture that stands in for others has nothing in common with an error page.
                found[held] = "it came while most of the site failed"
            elif any(map(loss.has_part_of, gains)):
                found[held] = "it has gained what the error pages have"
        return found

    def _is_most(self, origin: Suspects, doubted: Sequence[Held]) -> bool:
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


def _alike(case: Case) -> str:
    return f"{show_count(len(case.members), 'URL')} gave the same answer"


def _size(case: Case) -> int:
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
