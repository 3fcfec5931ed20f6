"""Makes sure that what a pass has not found is gone, and was not hidden by a bad night.

A URL is gone if it is not found twice, while the seed and another known URL still answer as before.
With a cookie or a token, which may have expired, the site must also be seen to heed it.
"""

from collections import defaultdict
from collections.abc import Generator

from sitecomb.common import limits, urls
from sitecomb.common.model import Answer, Change, Reason, Role, TaskKind, Verdict
from sitecomb.engine.end_of_pass import EndStep, Phase, StepContext, Work
from sitecomb.refresh import error_pages, gone, phrases
from sitecomb.refresh.error_pages import Loss
from sitecomb.refresh.evidence import Evidence
from sitecomb.store import notes
from sitecomb.store.frontier import Record

_A_FEW = 10
_SHOWN_TO_A_VISITOR = 5


class Losses(EndStep):
    """Fails the URLs that seem gone while their site is not well, so that their files stay."""

    phase = Phase.CONFIRM

    def __init__(self, context: StepContext) -> None:
        super().__init__(context)
        self._evidence = Evidence(context)
        self._queries = self._evidence.queries
        self._removes = any(storage.removes_gone for storage in context.storages.values())

    @property
    def is_due(self) -> bool:
        is_judged = self.plan.keeps_copies and not self.plan.job.trust_changes
        return is_judged and not self.is_done and bool(self.state.versions)

    def run(self) -> Work:
        current_pass = self.context.current_pass
        lost = {} if current_pass.waits_for_a_site() else self._by_origin()
        for origin in filter(current_pass.is_own, lost):
            if doubt := (yield from self._doubt_about(origin, lost[origin])):
                self._keep(self._by_origin().get(origin, []), doubt)
        with self.context.transaction():
            self.note_done()

    def _by_origin(self) -> dict[str, list[str]]:
        """List the URLs that this pass would newly call gone, or whose files it would remove."""
        found = self._queries.newly_missing(or_saved=self._removes)
        removed = self.frontier.ended_as(Reason.REMOVED)
        found += (urls.without_fragment(record.url) for record in removed)
        if found or self._has_a_login_that_expires:
            unreached = self.state.versions.unreached(self.state.get(notes.CONFIG_HASH))
            found += gone.unreachable(self.plan, self.state, unreached)
        by_origin = defaultdict[str, list[str]](list)
        for url in sorted(set(found)):
            by_origin[urls.origin(url)].append(url)
        return by_origin

    @property
    def _has_a_login_that_expires(self) -> bool:
        """Whether it does so unseen. A crawl with --login checks its session as it goes."""
        logins = self.plan.job.logins
        return logins.has_session and not logins.form

    def _doubt_about(self, origin: str, lost: list[str]) -> Generator[None, None, str | None]:
        """Say why these URLs may not be gone, if there is a reason."""
        missing = [each for each in self.frontier.find_all(lost) if each.reason is Reason.MISSING]
        if len(missing) > _A_FEW and (doubt := (yield from self._trouble_of(origin, lost))):
            return doubt
        if missing:
            with self.context.transaction():
                for record in missing:
                    self.context.queue_again(record)
            yield
            if not (lost := self._by_origin().get(origin, [])):
                return None
        if doubt := (yield from self._trouble_of(origin, lost)):
            return doubt
        census = self._queries.census(origin)
        if census.is_most(census.missing, census.missing_pages):
            # What a site removes on purpose loses its links too.
            return "most of the site's URLs are not found"
        is_logged_in = self._has_a_login_that_expires and self.plan.job.logins.apply_to(lost[0])
        if origin in self.plan.job.logins.unasked:
            doubt = "the site has not asked for the password, and may hide pages from a visitor"
        elif is_logged_in and not (yield from self._heeds_the_login(origin, lost)):
            doubt = "the site answers as it does without the login, which may have ended"
        else:
            return None
        # A login may stay expired for weeks, so time alone lets no more than one file go.
        with self.context.transaction():
            doubted = lost if len(lost) == 1 or not self._removes else []
            passes = min(map(self.state.versions.count_doubt, doubted), default=0)
        return doubt if passes < limits.DOUBTED_PASSES else None

    def _trouble_of(self, origin: str, lost: list[str]) -> Generator[None, None, str | None]:
        """Say what is wrong with the site now, if anything is."""
        census, seed = self._queries.census(origin), self._evidence.working_seed(origin)
        if census.well + census.missing + census.unreached == 1:
            # A URL that is watched alone has nothing to be compared with.
            return None
        failed = (each for each in self._queries.seeds_on(origin) if each.verdict is Verdict.FAILED)
        if not seed and any(self.state.document(each.url) for each in failed):
            return "the seed does not answer as before"
        others = self._queries.nearest_results(lost[0], unless=seed.url if seed else "")
        if not others and census.missing > max(census.well, 1):
            return "no other URL of the site is found"
        witnesses = [url for url in (seed.url if seed else None, *others) if url]
        answers = yield from self._evidence.ask(witnesses)
        for url, (change, _) in zip(witnesses, answers, strict=True):
            if change and not self._is_as_before(origin, change):
                return f"{url} does not answer as before"
        return None

    def _is_as_before(self, origin: str, change: Change) -> bool:
        if change.answer is Answer.STATUS:
            return False
        has_lost = change.answer is Answer.PAGE and change.lost
        loss = Loss.of(change, self._evidence.template(origin) if has_lost else set())
        return not (loss.is_suspect and (loss.is_emptied or change.has_shrunk or change.is_blank))

    def _heeds_the_login(self, origin: str, lost: list[str]) -> Generator[None, None, bool]:
        """Whether some URL that works with the login gives a visitor less."""
        seed = self._evidence.working_seed(origin)
        near = *self._queries.nearest_results(lost[0])[:1], seed.url if seed else None
        spread = self._queries.spread_of_results(origin, _SHOWN_TO_A_VISITOR)
        for url in filter(None, dict.fromkeys([*near, *spread])):
            [(change, _)] = yield from self._evidence.ask([url], TaskKind.AS_VISITOR)
            if change is None or error_pages.is_status(change, error_pages.FAILED):
                continue
            is_emptied = change.lost and Loss.of(change, self._evidence.template(origin)).is_emptied
            if change.answer is Answer.STATUS or is_emptied:
                # The login may have ended, or the site have failed, since the URL last worked.
                [(again, _)] = yield from self._evidence.ask([url])
                return again is None or self._is_as_before(origin, again)
            if (links := _lost_links(change)) and (yield from self._are_a_members(url, links)):
                return True
        return False

    def _are_a_members(self, url: str, links: set[int]) -> Generator[None, None, bool]:
        """Whether the page always has one of these links with the login, and never without."""
        for kind in (TaskKind.AGAIN, TaskKind.AS_VISITOR, TaskKind.AGAIN):
            [(change, _)] = yield from self._evidence.ask([url], kind)
            if not change or change.answer is not Answer.PAGE:
                return False
            lost = _lost_links(change)
            if not (links := links - lost if kind == TaskKind.AGAIN else links & lost):
                return False
        return True

    def _keep(self, lost: list[str], doubt: str) -> None:
        """Fail these URLs, which keeps them from being gone."""
        with self.context.transaction():
            records = {record.url: record for record in self.frontier.find_all(lost)}
            asked = self.frontier.find_all(list(map(TaskKind.UNLINKED.name_of, lost)))
            for record in list(asked):
                record.reason, record.detail = Reason.UNLINKED, ""
                self.frontier.save_ending(record)
            unlinked = [url for url in lost if url not in records]
            self.frontier.add(Record(url, Role.LISTED, 0, reason=Reason.SCOPE) for url in unlinked)
            for record in list(self.frontier.find_all(lost)):
                self.context.revise(record, Reason.NOT_GONE, f"kept, as {doubt}")


def _lost_links(change: Change) -> set[int]:
    return {each for each in phrases.unpack(change.lost) if phrases.count_links([each])}
