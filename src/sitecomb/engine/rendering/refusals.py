"""Which of the browser's requests are not made, and telling the user what a page went without."""

from sitecomb import limits, urls
from sitecomb.access.cookies import enclosing
from sitecomb.engine.parsing.parsers import Engine
from sitecomb.engine.rendering import graphql
from sitecomb.engine.rendering.visit import Visit
from sitecomb.model import Hop, Reason, Role
from sitecomb.net.browser.messages import Ask

_MOST_NOTES = 20
# Cloudflare's own scripts report there, on the site's host.
_NOT_THE_SITES = "/cdn-cgi/"


class Refusals:
    def __init__(self, engine: Engine) -> None:
        self._plan, self._job = engine.supplies.plan, engine.supplies.plan.job
        self._scope, self._observer = engine.scope, engine.observer
        self._noted: set[tuple[str, str]] = set()

    def refuses(self, visit: Visit, ask: Ask, url: str) -> bool:
        page, logins = visit.capture.url, self._job.logins
        if self._job.external == "none" and self._scope.role(page, Hop.EMBED, url) is Role.OUTSIDE:
            self._say(url, "on another host, and --external is none")
        elif reason := self._plan.refuses_request(url, Role.ASSET):
            self._say(url, reason.phrase)
        elif not _only_reads(ask):
            cause = f"a {ask.method[:20]}, which could change the site"
            if ask.method == "POST" and _may_bring_content(visit, url):
                visit.blame(f"{shown(url)}: {cause}")
            else:
                self.note(visit, url, cause)
        elif logins.apply_to(url) and not (ask.is_code or logins.apply_to(page)):
            # The browser does not know that a login is sent, so it might let the page read this.
            self.note(visit, url, "behind a login, and asked for by a page on another site")
        elif limits.is_too_long(url):
            self.note(visit, url, Reason.LONG_URL.phrase)
        else:
            return False
        return True

    def note(self, visit: Visit, url: str, cause: str) -> None:
        """The page goes without this, and not by the user's choice."""
        visit.lack = visit.lack or f"{shown(url)}: {cause}"
        self._say(url, cause)

    def _say(self, url: str, cause: str) -> None:
        """Once for a host, since every page is likely to ask again."""
        kind = url.split("/")[2], cause
        if kind not in self._noted and len(self._noted) < _MOST_NOTES:
            self._noted.add(kind)
            self._observer.note(f"rendering without {shown(url)} and its like: {cause}")


def shown(url: str) -> str:
    """A script may have put a token in the query."""
    return url.partition("?")[0][:200]


def _only_reads(ask: Ask) -> bool:
    return ask.method in ("GET", "HEAD") or (ask.method == "POST" and graphql.is_query(ask.body))


def _may_bring_content(visit: Visit, url: str) -> bool:
    """A POST to another domain, or from an embedded player say, nearly always counts visits."""
    own, other = (enclosing(urls.host(each))[-1] for each in (visit.capture.url, url))
    is_report = urls.path(url).startswith(_NOT_THE_SITES)
    return own == other and visit.task.role is not Role.ASSET and not is_report
