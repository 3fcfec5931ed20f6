"""Decides the answer to each request on the port of a saved site."""

from collections.abc import Callable
from dataclasses import replace
from email.utils import formatdate
from importlib.resources import files

from sitecomb.common import urls
from sitecomb.replay import bodies, isolation, relinking, rendering
from sitecomb.replay.addresses import Addresses
from sitecomb.replay.catalog import CatalogAnswer
from sitecomb.replay.contents import Staleness
from sitecomb.replay.isolation import Where
from sitecomb.replay.listener import BrowserRequest
from sitecomb.replay.pages import not_saved
from sitecomb.replay.ports import PICTURES
from sitecomb.replay.rendering import plain, redirect
from sitecomb.replay.visit import BrowserVisit
from sitecomb.replay.watcher import Patience, SourceWatcher
from sitecomb.saved.base import Response, StoredBody

_GUARD = files(__package__).joinpath("guard.js").read_bytes()
_MOST_FRAMED = 20


class Responder:
    """Answers for the saved sites. `on_missing` is told of each URL that is not saved."""

    def __init__(
        self, watcher: SourceWatcher, on_missing: Callable[[str], None], has_bar: bool
    ) -> None:
        self._watcher, self._on_missing, self._has_bar = watcher, on_missing, has_bar

    def answer(self, visit: BrowserVisit, home: str, request: BrowserRequest) -> Response:
        """Return what was saved for a request on that origin's port, or say why nothing was."""
        addresses = Addresses(home, f"http://{request.authority}")
        if request.target == relinking.GUARD:
            return Response(200, {"content-type": "text/javascript"}, StoredBody.of(_GUARD))
        if request.destination == "serviceworker":
            # It would outlive the server, and answer for whatever has the port next.
            return Response(200, {"content-type": "text/javascript"})
        if (own_page := addresses.own_page_at(request.target)) is not None:
            return redirect(visit.page(own_page[0], **own_page[1]))
        if (url := addresses.url_at(request.target)) is None:
            return plain(400, "That is no address.")
        if meant := _meant_by_referrer(visit, request, addresses):
            return redirect(addresses.of(meant), 307)
        if urls.origin(url) != home and (twin := _under_saved_scheme(visit, url)):
            # Whether the twin is saved or not, or this would tell what another site has.
            return redirect(addresses.of(twin), 307)
        answer = visit.catalog.find(url, request.posted, request.is_load)
        if answer is None and not request.is_load:
            visit = replace(visit, contents=self._watcher.contents(Patience.LONG))
            answer = visit.catalog.find(url, request.posted)
        match _where(visit, request, home, url, answer):
            case Where.ITS_OWN:
                return redirect(visit.address_of(url), 307)
            case Where.PICTURES:
                return redirect(Addresses("", visit.origin_for(PICTURES)).of(url), 307)
        if answer is None:
            return self._not_saved(visit, url, request, addresses)
        if target := answer.response.fields.get("location"):
            response = redirect(addresses.of(target), answer.response.status)
        else:
            response = self._replayed(visit, url, answer, request, addresses)
        return response._replace(fields=response.fields | _memento(answer) | _mark(visit, answer))

    def picture(self, visit: BrowserVisit, request: BrowserRequest) -> Response:
        """Answer on the port from which one site shows the pictures and films of another."""
        addresses = Addresses("", f"http://{request.authority}")
        is_allowed = request.destination in isolation.SHOWN and not request.is_cross_site
        url = addresses.url_at(request.target) if is_allowed else None
        if not (url and (answer := visit.catalog.find(url, None, is_load=True))):
            return plain(404, "This address serves only the pictures and films in a page.")
        # To this header, two ports of an IP address are not even of the same site.
        fields = answer.response.fields | {"cross-origin-resource-policy": "cross-origin"}
        if target := fields.get("location"):
            fields["location"] = addresses.of(target)
        return answer.response._replace(fields=fields | _memento(answer))

    def _replayed(
        self,
        visit: BrowserVisit,
        url: str,
        answer: CatalogAnswer,
        request: BrowserRequest,
        addresses: Addresses,
    ) -> Response:
        relinker = relinking.Relinker(url, addresses, visit.catalog.authorities)
        has_bar = self._has_bar and request.destination == "document"
        bar = _bar(visit, answer, addresses) if has_bar else ""
        response = bodies.relinked(answer.response, request, relinker, bar)
        if not request.is_for_a_window:
            return response
        # A frame that a script makes is most likely of an origin that has many pages.
        likely = (origin for origin, _ in visit.contents.page_counts.most_common(_MOST_FRAMED))
        named = [origin for origin in relinker.framed if origin in visit.catalog.origins]
        others = sorted({*named[:_MOST_FRAMED], *likely} - {addresses.home})
        pictures = visit.origin_for(PICTURES) if len(visit.catalog.origins) > 1 else ""
        policy = isolation.site_policy(visit.host, map(visit.origin_for, others), pictures)
        return response._replace(fields=response.fields | policy)

    def _not_saved(
        self, visit: BrowserVisit, url: str, request: BrowserRequest, addresses: Addresses
    ) -> Response:
        contents, start = visit.contents, visit.contents.start
        if request.target == "/favicon.ico":
            # The browser asks for it by itself.
            return Response(204, {})
        if request.target == "/" and start.startswith(url) and not request.is_load:
            is_one_site = contents.page_counts and not contents.has_several_sites
            has_start = is_one_site and not contents.is_plain and visit.catalog.find(start)
            return redirect(addresses.of(start) if has_start else visit.page())
        if request.is_load:
            page = plain(404, "Not saved.")
        else:
            back = request.referrer if request.referrer.startswith(addresses.own + "/") else None
            page = isolation.on_a_sites_origin(not_saved.page(visit, url, back), visit.host)
        if page.status == 404:
            self._on_missing(url)
        return page


def _where(
    visit: BrowserVisit, request: BrowserRequest, home: str, url: str, answer: CatalogAnswer | None
) -> Where:
    if (origin := urls.origin(url)) not in visit.catalog.origins:
        return Where.HERE
    is_site, response = visit.contents.is_site(origin), answer.response if answer else None
    return isolation.where(request, home, url, is_site=is_site, response=response)


def _under_saved_scheme(visit: BrowserVisit, url: str) -> str | None:
    """Return the URL with https for http, or the reverse, if its site is saved only so."""
    if urls.origin(url) in visit.catalog.origins or urls.site(url) not in visit.catalog.authorities:
        return None
    scheme, _, rest = url.partition(":")
    return f"{'http' if scheme == 'https' else 'https'}:{rest}"


def _meant_by_referrer(
    visit: BrowserVisit, request: BrowserRequest, addresses: Addresses
) -> str | None:
    """Return the URL that a path from the root means in a file of another origin, if saved."""
    source = request.referrer.removeprefix(addresses.own)
    url = addresses.url_at(source) if source.startswith("/") else None
    if url is None or urls.origin(url) == addresses.home:
        return None
    meant = addresses._replace(home=urls.origin(url)).url_at(request.target)
    if meant is None or meant == addresses.url_at(request.target):
        return None
    answer = visit.catalog.find(meant, request.posted, request.is_load)
    # A script chooses its referrer, and must not learn by it what another site has.
    is_shared = answer and _where(visit, request, addresses.home, meant, answer) != Where.ITS_OWN
    return meant if is_shared else None


def _bar(visit: BrowserVisit, answer: CatalogAnswer, addresses: Addresses) -> str:
    if answer.saved is None:
        return ""
    return rendering.markup(
        "bar",
        date=visit.date,
        saved_at=answer.saved.saved_at,
        stale=_staleness(visit, answer),
        lacks_query=answer.lacks_query,
        # The page's policy lets it lead only to its own origin, which redirects.
        start=addresses.of_own_page(""),
        versions=addresses.of_own_page("versions", url=answer.saved.url),
    ).strip()


def _staleness(visit: BrowserVisit, answer: CatalogAnswer) -> Staleness | None:
    saved = answer.saved if answer.response.status < 400 else None
    return visit.staleness(saved.url) if saved and saved.mime else None


def _mark(visit: BrowserVisit, answer: CatalogAnswer) -> dict[str, str]:
    """Return the header that marks a stale copy where no bar can: on a file, or for a program."""
    if (stale := _staleness(visit, answer)) is None:
        return {}
    date = f'; date="{formatdate(stale.since, usegmt=True)}"' if stale.since else ""
    return {"sitecomb-stale": stale.kind + date}


def _memento(answer: CatalogAnswer) -> dict[str, str]:
    """Return the headers by which RFC 7089 says what was saved, and when."""
    if answer.saved is None or answer.saved.saved_at is None:
        return {}
    return {
        "memento-datetime": formatdate(answer.saved.saved_at, usegmt=True),
        "link": f'<{answer.saved.url}>; rel="original"',
    }
