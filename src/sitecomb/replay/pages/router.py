"""Answers the requests on the origin of our own pages."""

from collections.abc import Callable
from dataclasses import replace

from sitecomb.common.errors import SitecombError
from sitecomb.replay import rendering
from sitecomb.replay.addresses import Addresses
from sitecomb.replay.date import Date
from sitecomb.replay.listener import BrowserRequest
from sitecomb.replay.pages import differences, folders, history, not_saved, start
from sitecomb.replay.pages.parameters import BadRequest, Parameters
from sitecomb.replay.pages.search import SearchPage
from sitecomb.replay.visit import BrowserVisit
from sitecomb.replay.watcher import Patience, SourceWatcher
from sitecomb.saved.base import Response


class Router:
    """Finds the page that a request names, and the date that it is for."""

    def __init__(self, watcher: SourceWatcher) -> None:
        self._watcher, self._search = watcher, SearchPage(watcher.contents().given)
        self._pages: dict[str, Callable[[BrowserVisit, Parameters], Response]] = {
            "": start.page,
            "folder": folders.page,
            "search": self._search.page,
            "changes": history.changes,
            "versions": history.versions,
            "difference": differences.page,
            "open": _open,
        }

    def answer(self, visit: BrowserVisit, request: BrowserRequest) -> Response:
        if request.destination not in ("", "document"):
            return rendering.plain(403, "This address serves only pages, in a window of their own.")
        if request.target == "/":
            return rendering.redirect(visit.page())
        name, pairs = Addresses.own_page_at(request.target) or (None, {})
        if name not in self._pages:
            return _problem(visit, 404, "There is no such page.")
        parameters = Parameters(pairs)
        if visit.contents.is_plain and name != "search":
            visit = replace(visit, contents=self._watcher.contents(Patience.LONG))
        try:
            if typed := parameters.pop("at", ""):
                visit = visit.at(_date(typed, visit))
            return self._pages[name](visit, parameters)
        except BadRequest as error:
            return _problem(visit, 400, str(error))
        except SitecombError as error:
            return _problem(visit, 500, f"{error}.")

    def close(self) -> None:
        self._search.close()


def _date(typed: str, visit: BrowserVisit) -> Date:
    try:
        return Date.read(typed, visit.contents.source.passes.ends)
    except ValueError as error:
        raise BadRequest(f"{error}.") from None


def _open(visit: BrowserVisit, parameters: Parameters) -> Response:
    """Lead to a URL on its site's own origin for the date."""
    answer = visit.catalog.find(url := parameters.url())
    if answer is None:
        return not_saved.page(visit, url, None)
    return rendering.redirect(visit.address_of(url))


def _problem(visit: BrowserVisit, status: int, text: str) -> Response:
    return rendering.page("problem", status, visit=visit, here=("", {}), text=text)
