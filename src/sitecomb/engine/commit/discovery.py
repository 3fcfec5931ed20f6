"""Following a page's links into the frontier, inside the commit's transaction.

First-seen-wins is wrong under concurrency. When a better way to a page turns up, its standing is
raised and its stored links are followed again, without a fetch.
"""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import filterfalse, islice

from sitecomb import limits, media, urls
from sitecomb.engine import sitemaps
from sitecomb.engine.policy.file_names import FileNames
from sitecomb.engine.policy.links import LinkPolicy, PageFlags
from sitecomb.engine.policy.plan import Plan, is_untrusted
from sitecomb.engine.policy.scope import Boundary, ScopeExpander
from sitecomb.engine.policy.session_ids import SessionIds
from sitecomb.engine.policy.traps import TrapRules
from sitecomb.engine.pulse import Pulse
from sitecomb.model import Document, Hop, Outcome, Reason, Role, Task, Verdict
from sitecomb.observer import Observer
from sitecomb.read import links
from sitecomb.read.links import Link
from sitecomb.scope import Scope
from sitecomb.store.frontier import FAR, Record
from sitecomb.store.state import State

_REMEMBERED_LINES = 100_000
_SEEDS_AT_ONCE = _LINKS_AT_ONCE = 5_000
_ADDED_AT_ONCE = 50
# What is embedded, or named by a listing, is what its name says.
_MAY_LEAD_TO_A_PAGE = (Hop.LINK, Hop.ONWARD)
# The verdicts that a better standing can overturn.
_NOT_ADMITTED = (
    Reason.EMBEDDED,
    Reason.NOT_A_PAGE,
    Reason.SCOPE,
    Reason.DEPTH,
    Reason.NOFOLLOW,
    Reason.STRAY,
    Reason.TRAP,
    Reason.FOLLOW,
    Reason.FOREIGN_SITEMAP,
    Reason.NESTED_SITEMAP,
)


class Discovery:
    def __init__(
        self, plan: Plan, state: State, scope: Scope, observer: Observer, pulse: Pulse
    ) -> None:
        self._plan = plan
        self._state = state
        self._frontier = state.frontier
        self._scope = scope
        self._expander = ScopeExpander(plan, state, scope, observer, self.forget_offers)
        self._pulse = pulse
        self._sessions = SessionIds(state)
        self._links = LinkPolicy(plan, scope, self._sessions)
        self._names = FileNames(plan, state)
        self.boundary = Boundary(plan.job, scope, state)
        self.traps = None if plan.job.no_trap_rules else TrapRules(state)
        # Nearly every link repeats one already offered from a like page, and can be passed over.
        self._offered: dict[object, set[str]] = {}
        self._offered_count, self._has_forgotten = 0, False
        self._to_replay: list[int] = []
        self.queued: Counter[tuple[str, int]] = Counter()

    def add_seeds(self) -> None:
        seeds = list(self._name_seeds().items())
        for start in range(0, len(seeds), _SEEDS_AT_ONCE):
            self._add(
                Record(
                    url,
                    Role.SEED,
                    0,
                    as_linked=seed if seed not in (url, url + "?") else None,
                    clean=(0, FAR),
                )
                for url, seed in seeds[start : start + _SEEDS_AT_ONCE]
            )
            self._seek_sitemaps(url for url, _ in seeds[start : start + _SEEDS_AT_ONCE])

    def _name_seeds(self) -> dict[str, str]:
        """Give each seed its name in the frontier. Two that the user told apart stay two."""
        spellings: dict[str, list[str]] = {}
        for seed in self._plan.job.seeds:
            spellings.setdefault(self._plan.identity(seed), []).append(seed)
        return {
            url if len(alike) == 1 or seed == url + "?" else seed: seed
            for url, alike in spellings.items()
            for seed in alike
        }

    def foresee(self, batch: Sequence[Outcome]) -> set[str]:
        """Most of the URLs that committing this batch will look up."""
        lines = set[str]()
        for outcome in batch:
            if (document := outcome.document) and document.links:
                page = Record.of(outcome.task)
                offered = self._offered_from(page, self._links.flags(page, document))
                lines.update(set(links.unpack(document.links)[:_LINKS_AT_ONCE]) - offered)
        targets = (Link.from_line(line).url for line in islice(lines, _LINKS_AT_ONCE))
        return {*map(self._plan.identity, targets), *(outcome.task.url for outcome in batch)}

    def follow(self, page: Record, document: Document) -> None:
        if page.role is Role.FORWARDED and document.type.family == "page":
            self._expander.say_if_outside(page.url)
        self._follow(page, document, first=True)
        self._replay_improved()

    def follow_redirect(self, source: Record, target: str) -> None:
        mark = sitemaps.MARK if self._plan.is_sitemap(source.url) else ""
        if source.detail != (known_as := self._links.identity(target) + mark):
            source.detail = known_as
            self._frontier.settle(source)
        self._offer_redirect(source, target)
        self._break_loop(source)
        self._replay_improved()

    def learn(self, record: Record, outcome: Outcome) -> None:
        """Take in what an answer says of other URLs."""
        if record.reason is Reason.PROBE:
            self._to_replay += self._sessions.judge(record)
            self._replay_improved()
        for other in self._names.learn(outcome):
            if other.reason:
                self.queue(other)
            self._frontier.save(other)

    def readmit_external(self) -> None:
        """Queue what --external none refused, if its host may now be contacted."""
        for record in self._frontier.ended_as(Reason.EXTERNAL):
            if self.boundary.allows(record.detail):
                self.queue(record)
                self._frontier.save(record)

    def replay(self, pages: Iterable[Record]) -> None:
        self._to_replay += (page.id for page in pages)
        self._replay_improved()

    def queue(self, record: Record) -> None:
        """Queue it, or give it the reason why not. The caller stores it."""
        task = record.task()
        if reason := self._plan.admit(task):
            record.reason, record.detail = reason, ""
        else:
            self._frontier.enqueue(record, self._plan.rank(task))
            self.queued[urls.origin(record.url), record.rank] += 1

    def must_be_opened(self, record: Record, before: Task) -> bool:
        """Whether a URL that was taken as a mere file has since earned a look at its links."""
        if record.reason is Reason.EXTERNAL:
            return self.boundary.allows(record.detail)
        if is_untrusted(record.task()) and not is_untrusted(before):
            return not record.has_links
        if self._plan.is_sitemap(record.url):
            # A guess may come to nothing, but the same file is missed once something names it.
            return record.reason is Reason.NO_SITEMAP and record.role > before.role
        if record.reason is Reason.CHECKED:
            return self._plan.is_only_checked(before) and not self._plan.is_only_checked(
                record.task()
            )
        if record.reason is Reason.LANGUAGE and self._plan.job.seeds_in_any_language:
            return before.role < Role.FORWARDED <= record.role
        if before.role is Role.ASSET < record.role and self._plan.tells_assets_apart:
            # A script, say, that was fetched as an asset and is linked to as well.
            may_be_text = not media.by_name(urls.name(record.url)).family
            return may_be_text and record.verdict is not Verdict.FAILED and not record.has_links
        was_file = before.role in (Role.FILE, Role.LISTED) and record.role > before.role
        if not was_file or record.verdict is Verdict.FAILED or record.has_links:
            return False
        return record.reason is Reason.SCOPE or self._plan.may_have_links(record.task())

    def _follow(self, page: Record, document: Document, *, first: bool) -> None:
        if page.role >= Role.FORWARDED and not document.is_listing:
            self._expander.take_in_folder(page, document)
        lines = links.unpack(document.links) if document.links else []
        if self._plan.is_sitemap(page.url):
            self._follow_sitemap(page, lines)
            return
        # A page's trap rules weigh all its links together. A plain listing, which may be huge,
        # has no such rule.
        step = _LINKS_AT_ONCE if document.is_listing and not document.text_hash else len(lines)
        for start in range(0, len(lines) or 1, step or 1):
            self._offer(page, document, lines[start : start + step], first)

    def _offer(self, page: Record, document: Document, lines: list[str], first: bool) -> None:
        flags = self._links.flags(page, document)
        offered = set() if document.is_listing else self._offered_from(page, flags)
        lines = list(filterfalse(offered.__contains__, lines))
        if lines and self._has_forgotten and self._links.only_roles_count:
            # Most are repeats after all, and a link can do nothing for what is a page already.
            pages = self._frontier.pages_among([line[1:] for line in lines])
            offered.update(repeats := [line for line in lines if line[1:] in pages])
            self._offered_count += len(repeats)
            lines = [line for line in lines if line[1:] not in pages]
        if not (lines or document.text_hash):
            return
        offers: dict[str, Record] = {}
        fresh: list[tuple[str, str]] = []
        linked: set[str] = set()
        respelled: list[str] = []
        for line in self._pulse.through(lines):
            if offer := self._links.offer(page, link := Link.from_line(line), flags):
                if link.hop in _MAY_LEAD_TO_A_PAGE:
                    linked.add(offer.url)
                if offer.as_linked:
                    respelled.append(offer.url)
                fresh.append((line, offer.url))
                if (other := offers.setdefault(offer.url, offer)) is not offer:
                    self._links.improve(other, offer)
        found = self._pulse.through(self._frontier.find_all(list(offers)))
        known = {record.url: record for record in found}
        if held := self._hold(page, (o for url, o in offers.items() if url not in known)):
            offers = {url: offer for url, offer in offers.items() if url not in held}
        if respelled:
            self._sessions.count_merged(len(respelled) - len({*respelled} - known.keys()))
        trapped: set[str] = set()
        if self.traps and (document.text_hash or document.link_hash):
            new = [
                url
                for url, offer in offers.items()
                if offer.role >= Role.FILE and (url not in known or known[url].role < Role.FILE)
            ]
            trapped = self.traps.cut(page, document, new, count=first)
            for url in trapped:
                offers[url] = Record(url, Role.TRAPPED, FAR, parent=page.id)
        offered.update(line for line, url in fresh if url not in trapped and url not in held)
        self._offered_count += len(fresh)
        self._add((offer for url, offer in offers.items() if url not in known), linked)
        for url, record in self._pulse.through(known.items()):
            self._merge(record, offers[url], is_linked=url in linked)

    def _hold(self, page: Record, offers: Iterable[Record]) -> set[str]:
        """Return the URLs that must wait until it is known whether they hold a session id."""
        doubted = [o.url for o in offers if urls.tokens(o.url) and not self._plan.admit(o.task())]
        held, probes = self._sessions.hold(page, doubted)
        self._add(probes)
        return held

    def _offered_from(self, page: Record, flags: PageFlags) -> set[str]:
        if self._offered_count > _REMEMBERED_LINES:
            self.forget_offers()
            self._has_forgotten = True
        return self._offered.setdefault(self._links.context(page, flags), set())

    def forget_offers(self) -> None:
        self._offered.clear()
        self._offered_count = 0

    def _add(self, offers: Iterable[Record], linked: Container[str] = ()) -> None:
        remaining = iter(offers)
        for some in self._pulse.through(iter(lambda: list(islice(remaining, _ADDED_AT_ONCE)), [])):
            for record in some:
                if record.url in linked:
                    self._names.doubt(record)
                self.queue(record)
            self._frontier.add(some)

    def _merge(self, record: Record, offer: Record, *, is_linked: bool) -> None:
        before = record.task()
        is_improved = self._links.improve(record, offer)
        if (is_linked and self._names.doubt(record)) or is_improved:
            if record.reason in _NOT_ADMITTED and not record.has_links:
                is_due = True
            else:
                is_due = bool(record.reason) and self.must_be_opened(record, before)
            if is_due:
                record.redirects = offer.redirects
                self.queue(record)
            elif record.has_links:
                self._to_replay.append(record.id)
        elif record.facts == before.facts:
            return
        self._frontier.save(record)

    def _replay_improved(self) -> None:
        while self._to_replay:
            # Oldest first: like a breadth-first search, that lowers each page about once.
            batch, self._to_replay = dict.fromkeys(self._to_replay), []
            for page in map(self._frontier.get, batch):
                if page.reason is Reason.REDIRECT:
                    self._redirect_again(page)
                elif page.reason is Reason.QUARANTINED:
                    # Its links are not stored yet. They are followed again on its release.
                    continue
                elif page.has_links and (document := self._state.document(page.url)):
                    self._follow(page, document, first=False)

    def _redirect_again(self, source: Record) -> None:
        """Offer its target anew, which may since have proved to hold a session id."""
        target = source.detail
        if (known_as := self._sessions.drop_from(target)) != target:
            source.detail = known_as
            self._frontier.settle(source)
        self._offer_redirect(source, target)

    def _offer_redirect(self, source: Record, target: str) -> None:
        if source.role >= Role.FORWARDED and self.boundary.add(source.detail):
            self.readmit_external()
        if source.role >= Role.FORWARDED and not self._plan.job.seeds_only:
            self._expander.follow(source.url, source.detail)
            if self._scope.is_home(source.detail):
                self._seek_sitemaps([source.detail])
        link = Link(Hop.REDIRECT, target.removesuffix(sitemaps.MARK))
        if self._plan.is_sitemap(source.url):
            self._accept([self._links.offer_from_sitemap(source, link)])
            return
        offer = self._links.offer(source, link, PageFlags())
        if offer and not self._hold(source, [offer]):
            self._accept([offer])

    def _seek_sitemaps(self, seeds: Iterable[str]) -> None:
        if self._plan.reads_sitemaps:
            self._accept(_sitemap(sitemaps.start_for(seed), sitemaps.NAMED, 0) for seed in seeds)

    def _follow_sitemap(self, sitemap: Record, lines: list[str]) -> None:
        """No trap rule applies, as a sitemap has an end."""
        if not lines and sitemaps.is_robots(sitemap.url):
            self._accept(
                [_sitemap(sitemaps.guess_for(sitemap.url), sitemaps.GUESSED, 1, sitemap.id)]
            )
        for start in range(0, len(lines), _LINKS_AT_ONCE):
            found = map(Link.from_line, lines[start : start + _LINKS_AT_ONCE])
            self._accept(self._links.offer_from_sitemap(sitemap, link) for link in found)

    def _accept(self, offers: Iterable[Record]) -> None:
        new = {offer.url: offer for offer in offers}
        for record in list(self._frontier.find_all(list(new))):
            self._merge(record, new.pop(record.url), is_linked=True)
        self._add(new.values(), linked=new)

    def _break_loop(self, source: Record) -> None:
        """A redirect back along its own chain is tried again, as a cookie may have been set."""
        chain = [source]
        while len(chain) <= limits.REDIRECTS:
            step = self._frontier.find(chain[-1].detail)
            if step is None or step.reason is not Reason.REDIRECT:
                return
            if step.id == source.id:
                target = chain[1] if len(chain) > 1 else step
                target.redirects = source.redirects + 1
                self.queue(target)
                self._frontier.save(target)
                return
            chain.append(step)


def _sitemap(url: str, role: Role, depth: int, parent: int | None = None) -> Record:
    return Record(url, role, depth, parent=parent, as_linked=url.removesuffix(sitemaps.MARK))
