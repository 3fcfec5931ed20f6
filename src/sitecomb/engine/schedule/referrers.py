"""Finds the page that led to each task, and what that page lets its Referer say."""

from functools import lru_cache, partial

from sitecomb.common import limits, urls
from sitecomb.common.model import REDIRECTS, Head, Reason, Task
from sitecomb.engine.schedule.requests import PendingRequest
from sitecomb.links import referrer_policy
from sitecomb.links.referrer_policy import DEFAULT, Policies, Referrer
from sitecomb.rules import parameters
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

_PAGES_REMEMBERED = 4_096
_REDIRECT = "redirect"  # in the place of a document's family


class _Source:
    """Describes the page that a task was reached from, perhaps through redirects."""

    def __init__(
        self,
        url: str,
        policies: Policies,
        first_redirect: str | None,
        of_redirects: tuple[str, ...],
    ) -> None:
        self._url, self._policies, self._of_redirects = url, policies, of_redirects
        self._first_redirect = first_redirect  # the URL that the page links to
        self.for_any_link = None if policies.by_link else self.referrer(url)

    def referrer(self, target: str) -> Referrer:
        """Return the page with the policies of its link to this target."""
        link = urls.without_fragment(self._first_redirect or target)
        own = self._policies.for_link(link) or (DEFAULT,)
        return Referrer(self._url, own + self._of_redirects)


class Referrers:
    """Reads a page from the state once for all its links, which are queued side by side."""

    def __init__(self, state: State, drop_param: tuple[str, ...]) -> None:
        self._state, self._frontier = state, state.frontier
        self._drop = partial(parameters.without, patterns=drop_param)
        self._source = lru_cache(maxsize=_PAGES_REMEMBERED)(self._read)

    def of(self, task: Task) -> Referrer | None:
        """Return the page that links to the task or embeds it, if a page led to it."""
        if not (task.parent and (source := self._source(task.parent))):
            return None
        return source.for_any_link or source.referrer(task.url)

    def note(self, pending: PendingRequest, head: Head) -> None:
        """Take in the policy of a redirect or a 304, neither of which stores a document."""
        task, referrer = pending.task, pending.referrer
        if not (task and (policy := referrer_policy.in_header(head))):
            return
        if head.status in REDIRECTS and referrer and policy not in referrer.policies:
            pending.referrer = referrer._replace(policies=(*referrer.policies, policy))
            self._state.note_referrer_policy(task.url, _REDIRECT, Policies(policy, "", {}).pack())
        elif head.status == 304:
            family, known = self._stored(task.url)
            if policy != known.header:
                packed = known._replace(header=policy).pack()
                self._state.note_referrer_policy(task.url, family, packed)

    def _read(self, record_id: int) -> _Source | None:
        # As in a browser, a redirect passes on the page that it was reached from.
        first, policies = None, list[str]()
        for _ in range(limits.REDIRECTS + 1):
            record = self._frontier.get(record_id)
            if record.kind and record.reason is not Reason.REDIRECT:
                break
            if record.reason is not Reason.REDIRECT:
                return _Source(record.url, self._policies_of(record), first, tuple(policies))
            if not record.parent:
                break
            family, own = self._stored(record.url)
            policies += [own.header] if family == _REDIRECT else []
            first, record_id = record.url, record.parent
        return None

    def _policies_of(self, record: Record) -> Policies:
        """Return a document's policies. A stylesheet or script that has none has its page's."""
        for steps in range(limits.REDIRECTS):
            family, found = self._stored(record.url)
            if family == "page" or any(found) or not record.parent:
                return found._replace(by_link={}) if steps else found.with_links(self._drop)
            record = self._frontier.get(record.parent)
        return Policies.unpack(None)

    def _stored(self, url: str) -> tuple[str | None, Policies]:
        family, packed = self._state.referrer_policy(url)
        return family, Policies.unpack(packed)
