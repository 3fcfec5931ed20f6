"""Carries out what the review decides: it releases answers, rejects them or has them fetched."""

from collections.abc import Iterator, Mapping, Sequence

from sitecomb.common import limits, urls
from sitecomb.common.model import Outcome, Reason
from sitecomb.engine.commit.held_outcomes import document_in
from sitecomb.engine.end_of_pass import StepContext, Work
from sitecomb.refresh import phrases
from sitecomb.refresh.error_pages import Loss
from sitecomb.refresh.evidence import Evidence
from sitecomb.refresh.suspicion import A_FEW_BYTES, may_be_twins
from sitecomb.store.frontier import Record
from sitecomb.store.quarantine import Held

LOGGED_OUT = "it has lost its text, and looks as it would to a visitor"
_RELEASED_AT_ONCE = 200
_TWINS_LOOKED_FOR = 50


class Verdicts:
    """Takes answers out of the quarantine, each kind in a transaction of its own."""

    def __init__(self, context: StepContext, evidence: Evidence) -> None:
        self._context, self._evidence = context, evidence
        self._state, self._frontier = context.state, context.state.frontier
        self._table = context.state.quarantine

    def queue_again(self, group: Sequence[Held]) -> None:
        """Have these URLs fetched again, which the review does once for each."""
        with self._context.transaction():
            for record in list(self._frontier.find_all([held.url for held in group])):
                self._table.note_fetched_again(record.id)
                self._context.queue_again(record)

    def reject(self, evidence: Mapping[Held, str], *, is_lasting: bool) -> set[str]:
        """Fail these URLs and any new page that they redirect to, and return them all.

        Unless the doubt `is_lasting`, one that has been doubted for long enough is left out.
        """
        rejected, taken = set[str](), list[str]()
        with self._context.transaction():
            for held, cause in evidence.items():
                passes = 0 if is_lasting else self._state.versions.count_doubt(held.url)
                if passes >= limits.DOUBTED_PASSES:
                    taken.append(held.url)
                    continue
                record = self._frontier.find(held.url)
                assert record
                left = f"; pass {passes} of the {limits.DOUBTED_PASSES} after which it is taken"
                left = left if passes else ""
                for each in filter(None, (record, self._new_target_of(record))):
                    self._fail(each, cause + left)
                    rejected.add(each.url)
        if taken:
            more = f" and {len(taken) - 1:,} more" * (len(taken) > 1)
            self._context.stats.observer.note(
                f"taking what looked like an error page for {taken[0][:200]}{more}, "
                f"as it has lasted for {limits.DOUBTED_PASSES} passes"
            )
        return rejected

    def release(self, group: Sequence[Held]) -> Work:
        """Commit these answers as they came."""
        group = sorted(group)
        for start in range(0, len(group), _RELEASED_AT_ONCE):
            self._release(group[start : start + _RELEASED_AT_ONCE])
            yield None

    def reject_twins(self, held: Held, loss: Loss, evidence: str) -> None:
        """Fail the new pages that gave this error page before a repeat showed it for one."""
        for record in list(self._twins(held, loss)):
            with self._context.transaction():
                self._withdraw(record)
                self._context.revise(record, Reason.ERROR_PAGE, evidence)

    def queue_twins_again(self, held: Held, loss: Loss) -> None:
        """Have those pages fetched again, now that the error has passed."""
        for record in list(self._twins(held, loss)):
            with self._context.transaction():
                self._withdraw(record)
                self._context.queue_again(record)

    def _twins(self, held: Held, loss: Loss) -> Iterator[Record]:
        packed = None if loss.change.earlier else self._table.outcome(held.id)
        if not packed or (self._context.plan.keeps_copies and self._state.versions):
            return
        page, origin = document_in(packed), urls.origin(held.url)
        sizes = (page.facts.size or 0) - A_FEW_BYTES, (page.facts.size or 0) + A_FEW_BYTES
        for url in self._evidence.queries.pages_of_a_size(origin, *sizes, _TWINS_LOOKED_FOR):
            other, record = self._state.document(url), self._frontier.find(url)
            if not (other and record and may_be_twins(held.url, page, url, other)):
                continue
            if other.etag or other.last_modified:
                is_twin = False
            elif view := self._evidence.saved_view(url):
                shown = phrases.of_lines(phrases.without_echo(view.lines, url))
                is_twin = loss.is_like(shown)
            else:
                is_twin = page.facts.size == other.facts.size and not self._state.versions
            if is_twin or page.sha256 == other.sha256:
                yield record

    def _withdraw(self, record: Record) -> None:
        for storage in self._context.storages.values():
            storage.withdraw(record.url)
            storage.end_batch()
        self._state.forget(record.url)
        record.has_links = False

    def _new_target_of(self, record: Record) -> Record | None:
        target = self._frontier.find(record.detail) if record.reason is Reason.REDIRECT else None
        return target if target and target.reason is Reason.QUARANTINED else None

    def _fail(self, record: Record, evidence: str) -> None:
        if record.reason in (Reason.ERROR_PAGE, Reason.LOGGED_OUT):
            # It is the target of a redirect that was rejected before it.
            return
        reason, change = Reason.ERROR_PAGE, self._table.change_of(record.id)
        has_session = self._context.plan.job.logins.has_session
        if record.reason is Reason.REDIRECT:
            evidence = f"it redirects to {record.detail}; {evidence}"
        elif record.reason is Reason.FORBIDDEN:
            evidence = f"{record.detail}; {evidence}"
        elif (
            has_session and change and (change.asks_for_password or evidence.startswith(LOGGED_OUT))
        ):
            reason, evidence = Reason.LOGGED_OUT, f"{evidence}; renew the login"
        record.has_links = False
        self._context.revise(record, reason, evidence)
        self._table.remove(record.id)

    def _release(self, group: Sequence[Held]) -> None:
        context = self._context
        outcomes: list[Outcome] = []
        lost: list[Held] = []
        moved: list[Held] = []
        for held in group:
            if (packed := self._table.outcome(held.id)) is None:
                moved.append(held)
            elif outcome := context.committer.held.unpack(
                self._frontier.get(held.id).task(), packed
            ):
                outcomes.append(outcome)
            else:
                lost.append(held)
        context.committer.commit_these(outcomes, context.transaction())
        for outcome in outcomes:
            context.stats.tell(outcome)
        with context.transaction():
            for held in moved:
                # Its redirect or refusal is real, and is not doubted again.
                if document := self._state.document(held.url):
                    document = document._replace(etag=None, last_modified=None, has_moved=True)
                    self._state.remember(held.url, document)
            for held in set(group).difference(lost):
                self._table.remove(held.id)
        self.queue_again(lost)
