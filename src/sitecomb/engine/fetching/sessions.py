"""Gets a site's own cookies back when a run takes up a pass, since no cookie is ever stored.

The state notes which URL first set each cookie. A later run, or another worker, asks for those
URLs again before anything else on that domain.
"""

from functools import partial

from sitecomb import urls
from sitecomb.engine.fetching.probe import Prober
from sitecomb.engine.fetching.scheduler import Scheduler
from sitecomb.engine.fetching.sites import Site
from sitecomb.model import Head
from sitecomb.scope import registrable_domain
from sitecomb.store.state import State

_MOST_URLS = 5  # for one domain


class Sessions:
    """Notes where cookies come from, and fetches them again."""

    def __init__(self, state: State, scheduler: Scheduler, prober: Prober) -> None:
        self._state, self._scheduler, self._prober = state, scheduler, prober
        # By domain: the URL that first set each cookie, and the sites that wait for them.
        self._sources: dict[str, dict[str, str]] = {}
        self._waiting: dict[str, list[Site]] = {}
        self._has_any = state.is_shared or bool(state.recall("has_cookies"))

    def note(self, url: str, head: Head) -> bool:
        """Remember the URL if it is the first to set one of its cookies, and say whether it is."""
        sources = self._sources.setdefault(domain := registrable_domain(urls.host(url)), {})
        names = {line.partition("=")[0].strip() for line in head.fields["set-cookie"].split("\n")}
        if names <= sources.keys() or len(set(sources.values())) >= _MOST_URLS:
            return url in sources.values()
        sources |= dict.fromkeys(names - sources.keys(), url)
        self._state.note("has_cookies", True)
        self._state.note(f"cookies of {domain}", list(dict.fromkeys(sources.values())))
        return True

    def prepare(self, site: Site) -> None:
        """Hold a site that is new to this run until its domain's cookies are back."""
        if not self._has_any:
            return
        domain = registrable_domain(site.host.name)
        if domain not in self._sources and (known := self._state.recall(f"cookies of {domain}")):
            self._sources[domain], self._waiting[domain] = {url: url for url in known}, [site]
            site.awaits_cookies = True
            self._fetch(domain, known)
        elif domain in self._waiting:
            self._waiting[domain].append(site)
            site.awaits_cookies = True

    def _fetch(self, domain: str, left: list[str], _answer: object = None) -> None:
        if left:
            self._prober.send(left[0], partial(self._fetch, domain, left[1:]))
            return
        for site in self._waiting.pop(domain):
            site.awaits_cookies = False
            self._scheduler.wake(site)
