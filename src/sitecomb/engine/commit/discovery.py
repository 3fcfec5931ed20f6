"""Follows a page's links into the frontier, inside the commit's transaction.

First-seen-wins is wrong under concurrency. When a better way to a page turns up, its role and depth
improve and its stored links are followed again, without a fetch.
"""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import filterfalse, islice
from operator import itemgetter

from sitecomb import links
from sitecomb.common import limits, urls
from sitecomb.common.model import Document, Hop, Outcome, Reason, Role, Task, TaskKind
from sitecomb.engine.observer import Observer
from sitecomb.engine.policy.file_names import FileNames
from sitecomb.engine.policy.links import LinkPolicy, PageFlags, respelling
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.policy.scope import Boundary, ScopeExpander
from sitecomb.engine.policy.script_needs import ScriptNeeds
from sitecomb.engine.policy.session_ids import SessionIds
from sitecomb.engine.policy.tasks import NO_REQUEST
from sitecomb.links import Link
from sitecomb.rules.scope import Scope
from sitecomb.rules.traps import TrapRules
from sitecomb.rules.yields import page_lines
from sitecomb.rules.yields.rule import YieldRule
from sitecomb.store import notes
from sitecomb.store.frontier import FAR, Record
from sitecomb.store.state import State

_REMEMBERED_LINES = 100_000
_SEEDS_AT_ONCE = _LINKS_AT_ONCE = 5_000
# What is embedded, or named by a listing, is what its name says.
_MAY_LEAD_TO_A_PAGE = (Hop.LINK, Hop.VIEW, Hop.ACTION, Hop.ONWARD)
_MAY_VARY = (Hop.LINK, Hop.VIEW, Hop.ACTION, Hop.MENTION)
_ACTIONS = (Reason.ACTION, Reason.UNSAFE)
_PUT_OFF = (Reason.DEFERRED, Reason.REPEAT)
# The verdicts that a better role or depth can overturn.
_NOT_ADMITTED = (
    Reason.EMBEDDED,
    Reason.NOT_A_PAGE,
    Reason.SCOPE,
    Reason.DEPTH,
    Reason.NOFOLLOW,
    *_ACTIONS,
    Reason.STRAY,
    Reason.TRAP,
    Reason.FOLLOW,
    Reason.FOREIGN_SITEMAP,
    Reason.NESTED_SITEMAP,
)


class Discovery:
    """Adds seeds, links and redirects to the frontier, and queues those that are admitted."""

    def __init__(self, plan: Plan, state: State, scope: Scope, observer: Observer) -> None:
        self._plan = plan
        self._state = state
        self._frontier = state.frontier
        self._scope = scope
        self._expander = ScopeExpander(plan, state, scope, observer, self.forget_offers)
        self._sessions = SessionIds(state)
        self._links = LinkPolicy(plan, scope, self._sessions)
        self._names = FileNames(plan, state)
        self._traps = None if plan.job.no_trap_rules else TrapRules(state)
        has_rule = not plan.job.no_trap_rules
        self._yields = YieldRule(state, self.queue_again, self.accept) if has_rule else None
        self.boundary = Boundary(plan.job, scope, state, self._traps)
        # Nearly every link repeats one already offered from a like page, and can be passed over.
        self._offered: dict[object, set[str]] = {}
        self._offered_count, self._has_forgotten, self._has_walked = 0, False, False
        self._to_replay: list[int] = []
        self._deferred: list[str] = []
        self._scripts = ScriptNeeds(plan, state, scope, lambda ids: self._to_replay.extend(ids))
        self.queued: Counter[tuple[str, int]] = Counter()

    def add_seeds(self) -> None:
        """Queue the job's seeds, and the tasks that they call for."""
        if self._plan.job.drop_param:
            self._state.set(notes.DROPPED_PARAMETERS, [*self._plan.job.drop_param])
        seeds = list(self._name_seeds().items())
        for start in range(0, len(seeds), _SEEDS_AT_ONCE):
            some = dict(seeds[start : start + _SEEDS_AT_ONCE])
            self._add(
                Record(url, Role.SEED, 0, as_linked=respelling(seed, url), clean=(0, FAR))
                for url, seed in some.items()
            )
            self._add_tasks_for(some)

    def _name_seeds(self) -> dict[str, str]:
        """Give each seed its name in the frontier. Two that the user told apart stay two."""
        spellings: dict[str, list[str]] = {}
        for seed in self._plan.job.seeds:
            spellings.setdefault(self._plan.identity_of_seed(seed), []).append(seed)
        return {
            url if len(alike) == 1 or seed == url + "?" else seed: seed
            for url, alike in spellings.items()
            for seed in alike
        }

    def foresee(self, batch: Sequence[Outcome]) -> set[str]:
        """Return most of the URLs that committing this batch will look up."""
        lines = set[str]()
        for outcome in batch:
            if (document := outcome.document) and document.links:
                page = Record.of(outcome.task)
                offered = self._offered_from(page, self._links.flags(page, document))
                lines.update(set(links.unpack(document.links)[:_LINKS_AT_ONCE]) - offered)
        targets = (Link.from_line(line).url for line in islice(lines, _LINKS_AT_ONCE))
        return {*map(self._plan.identity, targets), *(outcome.task.url for outcome in batch)}

    def take_in(self, record: Record, outcome: Outcome) -> None:
        """Store how a URL has ended, and follow its redirect or its links."""
        document, is_redirect = outcome.document, outcome.reason is Reason.REDIRECT
        traps = self._traps
        record.has_links = is_redirect or bool(document and document.links)
        if is_redirect:
            record.detail = record.kind.name_of(self._links.identity(outcome.detail))
        elif traps and document and (twin := traps.repeated_listing(record.url, document)):
            record.reason, record.detail = Reason.TRAP, f"it repeats {twin}"
            record.has_links = False
        if self._is_due_again(record, outcome.task):
            self.queue_again(record)
        elif record.reason is Reason.TRAP and not document:
            # It was cut in the queue. A link from outside the trap may yet bring it back.
            record.role, record.depth, record.depth_away = Role.TRAPPED, FAR, FAR
            self._frontier.save(record)
            self.forget_offers()
        else:
            self._frontier.save_ending(record)
        self._learn(record, outcome)
        if record.reason is Reason.QUARANTINED and document and document.links:
            # Its links are followed before it is stored.
            policy = document.referrer_policy
            self._state.note_referrer_policy(record.url, document.type.family, policy)
        if self._yields:
            self._yields.note(record, document)
        if is_redirect:
            self._offer_redirect(record, outcome.detail)
            self._break_loop(record)
        elif document and record.has_links:
            if record.role is Role.FORWARDED and document.type.family == "page":
                self._expander.say_if_outside(record.url)
            self._follow(record, document, first=True)
            if not self._has_walked:
                self._has_walked = True
                self._state.set(notes.HAS_WALKED, True)
        self._replay_improved()

    def end_batch(self) -> None:
        """Queue the deferred URLs whose turn has come, at the end of a transaction."""
        if self._yields:
            self._yields.advance()

    def queue_again(self, record: Record) -> None:
        """Queue a URL that has a row, if it is admitted."""
        self._queue(record)
        self._frontier.save(record)

    def _learn(self, record: Record, outcome: Outcome) -> None:
        """Take in what an answer says of other URLs."""
        self._scripts.named.learn(record)
        if record.kind is TaskKind.PROBE:
            self._to_replay += self._sessions.judge(record)
        for other in self._names.learn(outcome):
            if other.reason:
                self._queue(other)
            self._frontier.save(other)

    def accept(self, tasks: Iterable[Record]) -> None:
        """Queue tasks that no link leads to."""
        self._accept(tasks)

    def readmit_external(self) -> None:
        """Queue what --external none refused, if its host may now be contacted."""
        for record in self._frontier.ended_as(Reason.EXTERNAL):
            if self.boundary.allows(record.detail):
                self.queue_again(record)

    def replay(self, pages: Iterable[Record]) -> None:
        """Follow the stored links of these pages again, without a fetch."""
        self._to_replay += (page.id for page in pages)
        self._replay_improved()

    def _queue(self, record: Record, *, defer: bool = False) -> None:
        """Queue it, or give it the reason why not. The caller stores it."""
        task, policy = record.task(), self._plan.policies[record.kind]
        if reason := policy.admit(task):
            is_action = reason is Reason.NOFOLLOW and record.reason in _ACTIONS
            record.reason, record.detail = record.reason if is_action else reason, ""
        elif defer and policy.rank(task) != NO_REQUEST:
            record.reason, record.detail = Reason.DEFERRED, ""
            self._deferred.append(record.url)
        else:
            self._frontier.enqueue(record, policy.rank(task))
            self.queued[urls.origin(record.url), record.rank] += 1

    def _is_due_again(self, record: Record, before: Task) -> bool:
        if record.reason is Reason.EXTERNAL:
            return self.boundary.allows(record.detail)
        return self._plan.policies[record.kind].is_due_again(record, before)

    def _follow(self, page: Record, document: Document, *, first: bool) -> None:
        if page.role >= Role.FORWARDED and not document.is_listing:
            self._expander.take_in_folder(page, document)
        if document.script_needs:
            menus, named = self._scripts.named_pages(page, document)
            self._accept(menus)
            if named:
                self._offer(*named, first=False)
        lines = links.unpack(document.links) if document.links else []
        if page.kind:
            for start in range(0, len(lines) or 1, _LINKS_AT_ONCE):
                self._offer_own(page, [*map(Link.from_line, lines[start : start + _LINKS_AT_ONCE])])
            return
        lines = self._scripts.complete(page, document, lines)
        # A page's trap rules weigh all its links together. A plain listing, which may be huge,
        # has no such rule.
        step = _LINKS_AT_ONCE if document.is_listing and not document.text_hash else len(lines)
        for start in range(0, len(lines) or 1, step or 1):
            self._offer(page, document, lines[start : start + step], first)

    def _offer(self, page: Record, document: Document, lines: list[str], first: bool) -> None:
        flags = self._links.flags(page, document)
        offered = set() if document.is_listing else self._offered_from(page, flags)
        lines = list(filterfalse(offered.__contains__, lines))
        if self._plan.safety:
            self._plan.safety.remember(self._state, lines)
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
        for line in lines:
            if offer := self._links.offer(page, link := Link.from_line(line), flags):
                if link.hop in _MAY_LEAD_TO_A_PAGE:
                    linked.add(offer.url)
                if offer.as_linked and not offer.is_guess:
                    respelled.append(offer.url)
                fresh.append((line, offer.url))
                if (other := offers.setdefault(offer.url, offer)) is not offer:
                    self._links.improve(other, offer)
        found = self._frontier.find_all(list(offers))
        known = {record.url: record for record in found}
        if waiting := self._awaiting_trial(
            page, (o for url, o in offers.items() if url not in known)
        ):
            offers = {url: offer for url, offer in offers.items() if url not in waiting}
        if respelled:
            self._sessions.count_merged(len(respelled) - len({*respelled} - known.keys()))
        trapped: set[str] = set()
        if self._traps and (document.text_hash or document.link_hash):
            new = [
                url
                for url, offer in offers.items()
                if offer.role >= Role.FILE and (url not in known or known[url].role < Role.FILE)
            ]
            embeds = any(line[0] == Hop.EMBED and url not in known for line, url in fresh)
            trapped = self._traps.cut(page, document, new, count=first, embeds=embeds)
            for url in trapped:
                offers[url] = Record(url, Role.TRAPPED, FAR, parent=page.id)
        varied = self._variations(page, document, fresh) - waiting
        self._add((offer for url, offer in offers.items() if url not in known), linked, varied)
        for url, record in known.items():
            self._merge(record, offers[url], is_linked=url in linked, defer=url in varied)
        # Another page may link to these in a way that counts for more.
        unsettled = trapped | waiting
        unsettled.update(
            url for url in varied if (known.get(url) or offers[url]).reason in _PUT_OFF
        )
        offered.update(line for line, url in fresh if url not in unsettled)
        self._offered_count += len(fresh)
        if self._yields and self._deferred:
            self._yields.defer(page, self._deferred)
            self._deferred.clear()

    def _variations(
        self, page: Record, document: Document, fresh: list[tuple[str, str]]
    ) -> set[str]:
        """Return the targets that are left to the yield rule."""
        if not self._yields:
            return set()
        varied = page_lines.variations_among(
            page.url, document.text_hash, map(itemgetter(1), fresh)
        )
        return varied and varied - {url for line, url in fresh if line[0] not in _MAY_VARY}

    def _awaiting_trial(self, page: Record, offers: Iterable[Record]) -> set[str]:
        """Return the URLs that must wait until it is known whether they hold a session id."""
        doubted = [
            o.url for o in offers if urls.tokens(o.url) and not self._plan.pages.admit(o.task())
        ]
        if not doubted:
            return set()
        waiting, probes = self._sessions.put_on_trial(page, doubted)
        self._add(probes)
        return waiting

    def _offered_from(self, page: Record, flags: PageFlags) -> set[str]:
        if self._offered_count > _REMEMBERED_LINES:
            self.forget_offers()
            self._has_forgotten = True
        return self._offered.setdefault(self._links.context(page, flags), set())

    def forget_offers(self) -> None:
        """Empty the cache of links already followed, so that each is judged anew."""
        self._offered.clear()
        self._offered_count = 0

    def _add(
        self, offers: Iterable[Record], linked: Container[str] = (), varied: Container[str] = ()
    ) -> None:
        records = list(offers)
        for record in records:
            if record.url in linked:
                self._names.doubt(record)
            self._queue(record, defer=record.url in varied)
        if records:
            self._frontier.add(records)

    def _merge(
        self, record: Record, offer: Record, *, is_linked: bool, defer: bool = False
    ) -> None:
        before = record.task()
        is_improved = self._links.improve(record, offer)
        is_improved |= is_linked and self._names.doubt(record)
        if record.reason in _PUT_OFF:
            if not defer and offer.role >= Role.FILE:
                self._queue(record)
            elif not is_improved:
                return
        elif is_improved:
            if record.reason in _NOT_ADMITTED and not record.has_links:
                is_due = True
            else:
                is_due = bool(record.reason) and self._is_due_again(record, before)
            if is_due:
                record.redirects = offer.redirects
                self._queue(record, defer=defer and record.reason in _NOT_ADMITTED)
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
            self._frontier.save_ending(source)
        self._offer_redirect(source, target)

    def _offer_redirect(self, source: Record, target: str) -> None:
        if source.role >= Role.FORWARDED and self.boundary.add(source.detail):
            self.readmit_external()
        if source.role >= Role.FORWARDED and not self._plan.job.seeds_only:
            self._expander.follow(source.url, source.detail)
            if self._scope.is_home(source.detail):
                self._add_tasks_for([source.detail])
        link = Link(Hop.REDIRECT, urls.without_fragment(target))
        if source.kind:
            self._offer_own(source, [link])
        elif (offer := self._links.offer(source, link, PageFlags())) and not self._awaiting_trial(
            source, [offer]
        ):
            self._accept([offer])

    def _add_tasks_for(self, seeds: Iterable[str]) -> None:
        policies = self._plan.policies.values()
        self._accept(
            task for seed in seeds for each in policies for task in each.tasks_for_seed(seed)
        )

    def _offer_own(self, source: Record, found: list[Link]) -> None:
        """Follow the links of a task that is no page, as the policy of its kind says."""
        offers = self._plan.policies[source.kind].offers(source, found, self._scope)
        self._accept(
            each if isinstance(each, Record) else self._links.offer_as_from_a_seed(source, each)
            for each in offers
        )

    def _accept(self, offers: Iterable[Record]) -> None:
        new = {offer.url: offer for offer in offers}
        for record in list(self._frontier.find_all(list(new))):
            self._merge(record, new.pop(record.url), is_linked=True)
        self._add(new.values(), linked=new)

    def _break_loop(self, source: Record) -> None:
        """Try a redirect back along its own chain again, as a cookie may have been set."""
        chain = [source]
        while len(chain) <= limits.REDIRECTS:
            step = self._frontier.find(chain[-1].detail)
            if step is None or step.reason is not Reason.REDIRECT:
                return
            if step.id == source.id:
                target = chain[1] if len(chain) > 1 else step
                target.redirects = source.redirects + 1
                self.queue_again(target)
                return
            chain.append(step)
