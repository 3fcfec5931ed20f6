"""Gives a link's target its role and its depth. It is pure policy.

A URL gets the best of all the ways it was reached: the highest role and the lowest depths.
That does not depend on their order, so neither does the set of pages crawled.
"""

from typing import NamedTuple

from sitecomb.common import limits, media, schemes, urls
from sitecomb.common.model import Document, Facts, Hop, Reason, Role
from sitecomb.engine.policy import guesses
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.policy.session_ids import SessionIds
from sitecomb.links import Link
from sitecomb.rules import parameters, traps
from sitecomb.rules.scope import Scope
from sitecomb.store.frontier import FAR, Record

_MARKED = (Hop.VIEW, Hop.ACTION)
_COSTS_DEPTH = (Hop.LINK, Hop.FILE, Hop.FOLDER)
_FROM_A_LISTING = (Hop.FILE, Hop.FOLDER)
_EMBEDS = (Hop.EMBED, Hop.FRAME)
_AS_IF_CERTAIN = {Hop.GUESS: Hop.EMBED, Hop.SEARCH: Hop.LINK, Hop.NAMED: Hop.LINK}
_NO_FACTS = Facts()


def respelling(linked: str, url: str) -> str | None:
    """Return the URL as it was linked, if that differs from its name in the frontier."""
    return None if linked in (url, url + "?") else linked


class PageFlags(NamedTuple):
    """Says what a page's own content means for its links."""

    nofollow: bool = False
    strays: bool = False  # it has none of the wanted languages
    is_refused: bool = False  # it has too little of them, so what it embeds is not wanted


class LinkPolicy:
    """Turns a link into an offer for its target, and merges the offers for one URL."""

    def __init__(self, plan: Plan, scope: Scope, sessions: SessionIds) -> None:
        self._job, self._pages, self._rule = plan.job, plan.pages, plan.pages.rule
        self._opens_listed_pages = any(output.opens_listed_pages for output in plan.outputs)
        # A page need not have an extension, and only a request can tell.
        self._seeks_pages = not all(output.takes_files for output in plan.outputs)
        self._scope, self._sessions = scope, sessions
        self._limit = plan.job.depth_limit
        self._safety, self._applications = plan.safety, plan.applications
        self._obeys_nofollow = not (plan.job.ignore_robots or plan.job.ignore_nofollow)
        self.only_roles_count = self._limit is None and not self._rule.reads_pages
        self._resets = plan.job.reset_depth_offsite and bool(self._limit)

    def identity(self, url: str) -> str:
        """Return the spelling under which the frontier knows a link's target."""
        return self._sessions.drop_from(urls.identity(url, self._job.keep_empty_query))

    def flags(self, page: Record, document: Document) -> PageFlags:
        """Say what a page's own content means for its links."""
        nofollow, rule = document.nofollow and self._obeys_nofollow, self._rule
        is_refused = rule.refusal(page.role, document) is not None
        return PageFlags(nofollow, rule.strays(page.role, document), is_refused)

    def context(self, page: Record, flags: PageFlags) -> object:
        """Return all that `offer` takes from a page. Pages alike in it make the same offers."""
        depths = None if self._limit is None else (page.depth, page.depth_away, page.clean)
        return (page.role >= Role.PAGE, urls.site(page.url), depths, flags, min(page.clean) < FAR)

    def offer(self, page: Record, link: Link, flags: PageFlags) -> Record | None:
        """Return a record of the link's target, as if this were the only way to it."""
        if link.hop in (Hop.GUESS, Hop.SEARCH) and not self._pages.takes_assets:
            return None
        if link.hop is Hop.BUTTON:
            return None
        if link.hop in _AS_IF_CERTAIN:
            return self._guess(page, link._replace(hop=_AS_IF_CERTAIN[link.hop]), flags)
        if link.hop is Hop.REDIRECT and page.is_guess:
            return self._guess(page, link, flags)
        return self._offer(page, link, flags)

    def _guess(self, page: Record, link: Link, flags: PageFlags) -> Record | None:
        """Offer a guess, unless it would not be taken, or would count against the crawl unasked."""
        offer = self._offer(page, link, flags)
        least = Role.PAGE if link.hop is Hop.LINK else Role.FILE
        if offer is None or offer.role < least or limits.is_too_long(offer.url):
            return None
        if link.hop is Hop.EMBED or page.role < Role.PAGE:
            offer.role = min(offer.role, Role.ASSET)
        offer.is_guess = True
        return offer

    def _offer(self, page: Record, link: Link, flags: PageFlags) -> Record | None:
        nofollow, hop = flags.nofollow, Hop.LINK if link.hop in _MARKED else link.hop
        is_followed = page.role >= Role.PAGE or hop in _EMBEDS or hop is Hop.REDIRECT
        is_followed &= hop is not Hop.MENTION
        if not (is_followed or self._pages.least_need):
            return None
        link, url = self._identify(link)
        role = self._role(page, hop, url, nofollow) if is_followed else Role.OUTSIDE
        if role <= Role.NOFOLLOW:
            role = self._pages.role_beyond(page, hop, url, role, self._scope, nofollow=nofollow)
        if role >= Role.NOFOLLOW and (reason := self._action(page, link)):
            # The lowest role that is refused, so that any other way to the URL counts for more.
            return Record(url, Role.NOFOLLOW, FAR, parent=page.id, reason=reason)
        strays = flags.strays and hop is not Hop.EMBED
        is_dead_end = strays and self._rule.is_dead_end(page)
        if role >= Role.FILE and (is_dead_end or (flags.is_refused and hop is Hop.EMBED)):
            role = Role.STRAY
        offer = Record(url, role, FAR, parent=page.id, facts=link.facts)
        if role >= Role.FILE:
            start = page.clean if strays else (page.depth, page.depth_away)
            offer.depth, offer.depth_away = depths = self._depths(start, hop, url)
            if self._rule.reads_pages and not strays:
                offer.clean = self._depths(page.clean, hop, url) if hop is Hop.REDIRECT else depths
        if role >= Role.STATUS_ONLY:
            offer.as_linked = respelling(link.url, url)
            is_chained = hop is Hop.REDIRECT or page.role is Role.STATUS_ONLY
            offer.redirects = page.redirects + 1 if is_chained else 0
        return offer

    def offer_as_from_a_seed(self, source: Record, link: Link) -> Record:
        """Offer what a list of pages names. A list has no files of its own beyond the scope."""
        link, url = self._identify(link)
        if url not in self._scope:
            return Record(url, Role.OUTSIDE, FAR, parent=source.id)
        if reason := self._action(source, link):
            return Record(url, Role.NOFOLLOW, FAR, parent=source.id, reason=reason)
        depths = self._depths((0, FAR), Hop.LINK, url)
        offer = Record(url, Role.PAGE, *depths, parent=source.id)
        offer.clean = depths if self._rule.reads_pages else offer.clean
        offer.as_linked = respelling(link.url, url)
        return offer

    def improve(self, record: Record, offer: Record) -> bool:
        """Merge an offer into a record, and say whether the URL is now entitled to more."""
        if record.facts == _NO_FACTS:
            record.facts = offer.facts
        if offer.role is Role.NOFOLLOW > record.role:
            record.reason = offer.reason or record.reason
        nearer = offer.depth < record.depth or offer.depth_away < record.depth_away
        cleaner = offer.clean[0] < record.clean[0] or offer.clean[1] < record.clean[1]
        # With no limit on depth, all that matters of it is whether there is a clean path at all.
        is_limited = self._limit is not None or bool(record.kind)
        counts = (nearer or cleaner) if is_limited else cleaner and min(record.clean) >= FAR
        if offer.role <= record.role and not (counts or guesses.confirms(offer, record)):
            return False
        guesses.merge(record, offer)
        record.clean = min(record.clean[0], offer.clean[0]), min(record.clean[1], offer.clean[1])
        if nearer:
            record.parent = offer.parent
        record.role = max(record.role, offer.role)
        record.depth = min(record.depth, offer.depth)
        record.depth_away = min(record.depth_away, offer.depth_away)
        return True

    def _action(self, page: Record, link: Link) -> Reason | None:
        """Say why the link is left out as an action, if it is."""
        hop, url = link.hop, link.url
        if hop is Hop.MENTION and self._applications.stand_in(url):
            hop = Hop.ACTION
        if (
            self._safety
            and (may := self._safety.may_follow(page, link._replace(hop=hop))) is not None
        ):
            return None if may else Reason.UNSAFE
        return Reason.ACTION if hop in _MARKED and not self._job.follow_actions else None

    def _identify(self, link: Link) -> tuple[Link, str]:
        # A server that redirects to a parameter would only do so again.
        if (
            self._job.drop_param
            and link.hop is not Hop.REDIRECT
            and not (self._safety and self._safety.needs_all_parameters(link.url))
        ):
            link = link._replace(url=parameters.without(link.url, self._job.drop_param))
        url = self.identity(link.url)
        if len(url) > limits.URL_LENGTH:
            # Enough to report it by. The slash keeps it a URL when the cut falls in its host.
            link = Link(link.hop, url := url[: limits.URL_LENGTH] + "/")
        elif url != link.url:
            link = link._replace(url=urls.without_tracking(link.url))
        return link, url

    def _role(self, page: Record, hop: Hop, url: str, nofollow: bool) -> Role:
        if hop is Hop.REDIRECT:
            role = self._redirect_role(page, url)
        else:
            role = self._scope.role(page.url, hop, url)
        if role is Role.OUTSIDE or role is Role.FORWARDED:
            return role
        if hop is Hop.EMBED and not self._pages.takes_assets:
            return Role.EMBEDDED
        if hop is Hop.EMBED and self._pages.tells_assets_apart:
            role = min(role, Role.ASSET)
        if nofollow and hop not in _EMBEDS:
            return Role.NOFOLLOW
        if hop not in _FROM_A_LISTING:
            is_trap = not self._job.no_trap_rules and traps.path_runs_away(url)
            return Role.TRAPPED if is_trap else role
        if hop is Hop.FOLDER:
            return role
        # A file server lists all that it has, so its pages can lead to nothing more.
        if not self._opens_listed_pages or url.startswith(schemes.FILE_SERVERS):
            return Role.LISTED
        name = urls.name(url)
        may_be_page = media.names_page(name) or (self._seeks_pages and not media.extension(name))
        return role if may_be_page else Role.LISTED

    def _redirect_role(self, source: Record, url: str) -> Role:
        if source.role is Role.STATUS_ONLY:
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

    def _depths(self, start: tuple[int, int], hop: Hop, url: str) -> tuple[int, int]:
        step = hop in _COSTS_DEPTH
        depth, away = start
        depth, away = depth + (step and depth < FAR), away + (step and away < FAR)
        if self._resets and self._limit and not self._scope.is_home(url):
            return FAR, 0 if start[0] <= self._limit else away
        return depth, away
