"""What following a link earns its target: a role and a depth. Pure policy.

A URL's standing is the best of all the ways it was reached: the highest role and the lowest
depths. That does not depend on their order, so neither does the set of pages crawled.
"""

from sitecomb import limits, media, traps, urls
from sitecomb.engine.plan import Plan
from sitecomb.model import Facts, Hop, Role
from sitecomb.read.links import Link
from sitecomb.scope import Scope
from sitecomb.store.frontier import FAR, Record

_COSTS_DEPTH = (Hop.LINK, Hop.FILE, Hop.FOLDER)
_FROM_A_LISTING = (Hop.FILE, Hop.FOLDER)
_EMBEDS = (Hop.EMBED, Hop.FRAME)
_NO_FACTS = Facts()


class Standings:
    def __init__(self, plan: Plan, scope: Scope) -> None:
        self._job = plan.job
        self._opens_listed_pages = plan.opens_listed_pages
        self._takes_assets, self._checks_links = plan.takes_assets, plan.checks_links
        self._scope = scope
        self._limit = plan.job.depth_limit
        self._resets = plan.job.reset_depth_offsite and bool(self._limit)

    def context(self, page: Record, nofollow: bool) -> object:
        """All that `offer` takes from a page, so that pages alike in it make the same offers."""
        depths = None if self._limit is None else (page.depth, page.depth_away)
        return (page.role >= Role.PAGE, urls.site(page.url), depths, nofollow)

    def offer(self, page: Record, link: Link, nofollow: bool) -> Record | None:
        """A record of the link's target, as if this were the only way to it."""
        hop = link.hop
        is_followed = page.role >= Role.PAGE or hop in _EMBEDS or hop is Hop.REDIRECT
        if not (is_followed or self._checks_links):
            return None
        url = urls.identity(link.url)
        if len(url) > limits.URL_LENGTH:
            # Enough to report it by. The slash keeps it a URL when the cut falls in its host.
            link = Link(hop, url := url[: limits.URL_LENGTH] + "/")
        role = self._role(page, hop, url, nofollow) if is_followed else Role.OUTSIDE
        if self._checks_links and role <= Role.EMBEDDED and self._is_checked(page, hop, url):
            role = Role.NOFOLLOW if nofollow and hop not in _EMBEDS else Role.CHECKED
        offer = Record(url, role, FAR, parent=page.id, facts=link.facts)
        if role >= Role.FILE:
            offer.depth, offer.depth_away = self._depths(page, hop, url)
        if role >= Role.CHECKED:
            offer.as_linked = link.url if link.url != url and link.url != url + "?" else None
            offer.redirects = page.redirects + 1 if hop is Hop.REDIRECT else 0
        return offer

    def improve(self, record: Record, offer: Record) -> bool:
        """Merge an offer into a record. True if the URL is now entitled to more."""
        if record.facts == _NO_FACTS:
            record.facts = offer.facts
        nearer = offer.depth < record.depth or offer.depth_away < record.depth_away
        if offer.role <= record.role and not (nearer and self._limit is not None):
            return False
        if nearer:
            record.parent = offer.parent
        record.role = max(record.role, offer.role)
        record.depth = min(record.depth, offer.depth)
        record.depth_away = min(record.depth_away, offer.depth_away)
        record.as_linked = record.as_linked or offer.as_linked
        return True

    def _role(self, page: Record, hop: Hop, url: str, nofollow: bool) -> Role:
        if hop is Hop.REDIRECT:
            role = self._redirect_role(page, url)
        else:
            role = self._scope.role(page.url, hop, url)
        if role is Role.OUTSIDE or role is Role.FORWARDED:
            return role
        if hop is Hop.EMBED and not self._takes_assets:
            return Role.EMBEDDED
        if nofollow and hop not in _EMBEDS:
            return Role.NOFOLLOW
        if hop not in _FROM_A_LISTING:
            return (
                Role.TRAPPED if not self._job.no_trap_rules and traps.path_runs_away(url) else role
            )
        if hop is Hop.FOLDER or (self._opens_listed_pages and media.names_page(urls.name(url))):
            return role
        return Role.LISTED

    def _is_checked(self, page: Record, hop: Hop, url: str) -> bool:
        external = self._job.external
        if external == "files" or (external == "assets" and hop in _EMBEDS):
            return True
        return urls.site(url) == urls.site(page.url) or url in self._scope

    def _redirect_role(self, source: Record, url: str) -> Role:
        if source.role is Role.CHECKED:
            return Role.OUTSIDE
        if source.role >= Role.FORWARDED:
            return Role.FORWARDED
        if url in self._scope:
            return Role.PAGE
        name, old_name = urls.name(url), urls.name(source.url)
        is_file = media.may_name_file(name)
        if source.role is Role.ASSET and (is_file or urls.site(url) == urls.site(source.url)):
            return Role.ASSET
        if is_file:
            return Role.FILE
        # A file may live anywhere, and only a request can tell whether `/get/7` is one.
        is_page = any(not n or media.by_name(n).family == "page" for n in (name, old_name))
        return Role.OUTSIDE if is_page else Role.FILE

    def _depths(self, page: Record, hop: Hop, url: str) -> tuple[int, int]:
        step = hop in _COSTS_DEPTH
        depth, away = min(page.depth + step, FAR), min(page.depth_away + step, FAR)
        if self._resets and self._limit and not self._scope.is_home(url):
            return FAR, 0 if page.depth <= self._limit else away
        return depth, away
