"""Serves saved results over HTTP, on loopback."""

import datetime
import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Self

from sitecomb.common import urls
from sitecomb.common.errors import OptionError
from sitecomb.config import options
from sitecomb.replay import isolation
from sitecomb.replay.addresses import PREFIX, Addresses
from sitecomb.replay.date import PRESENT, Date
from sitecomb.replay.listener import LOOPBACK, BrowserRequest
from sitecomb.replay.pages.router import Router
from sitecomb.replay.ports import OWN_PAGES, PICTURES, PortKey, Ports
from sitecomb.replay.responses import Responder
from sitecomb.replay.visit import BrowserVisit
from sitecomb.replay.watcher import Patience, SourceWatcher
from sitecomb.saved.base import Response
from sitecomb.templates.environment import show_moment

_MOST_MISSING = 1_000
# An answer may give one of these another value, or an empty one to leave it out.
_ON_EVERY_ANSWER = {
    # This one covers navigation and WebRTC too, in the browsers that know it.
    "connection-allowlist": "(response-origin);redirects=allow",
    "x-dns-prefetch-control": "off",
    "cross-origin-resource-policy": "same-origin",
    # Or two pages that set `document.domain` would be of one origin, whatever their ports.
    "origin-agent-cluster": "?1",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Server:
    """Serves saved results in the background until it is closed. `sitecomb.serve` makes one."""

    def __init__(
        self,
        watcher: SourceWatcher,
        port: int,
        date: Date,
        has_bar: bool,
        note: Callable[[str], None],
    ) -> None:
        self._watcher, self._date, self._note = watcher, date, note
        self._responder = Responder(watcher, self._on_missing, has_bar)
        self._router = Router(watcher)
        self._missing, self._lock = set[str](), threading.Lock()
        self._ports, home = Ports(self._answer, note), urls.origin(watcher.contents().start)
        try:
            self._addresses = Addresses(home, self._pinned(home, port))
            self._own_pages = self._pinned(OWN_PAGES)
        except OSError as error:
            self._ports.close()
            raise OptionError("port", f"cannot listen on {port}: {error.strerror}") from None

    @property
    def url(self) -> str:
        """The address to open, such as `http://127.0.0.1:8000/`."""
        return self._addresses.own + "/"

    @property
    def start_page(self) -> str:
        """The address of the page that lists what is saved, and leads to the search."""
        return self._own_pages + PREFIX

    @property
    def missing(self) -> list[str]:
        """The URLs that were asked for and are not saved, up to 1,000."""
        with self._lock:
            return sorted(self._missing)

    def address_of(self, url: str) -> str:
        """Return the address at which an original URL is served."""
        contents, addresses = self._watcher.contents(Patience.SHORT), self._addresses
        if (resolved := urls.resolve(contents.start, url)) is None:
            raise OptionError("url", "expected an http or https URL")
        if contents.is_site(origin := urls.origin(resolved)):
            addresses = Addresses(origin, self._pinned(origin))
        return addresses.of(resolved) + "".join(url.partition("#")[1:])

    def close(self) -> None:
        """Stop serving, and free the ports."""
        self._ports.close()
        self._router.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _pinned(self, origin: str, port: int = 0) -> str:
        number = self._ports.open(PortKey(origin, self._date), number=port, is_pinned=True)
        return f"http://{LOOPBACK}:{number}"

    def _answer(self, key: PortKey, request: BrowserRequest) -> Response:
        contents = self._watcher.contents(Patience.NONE if request.is_load else Patience.SHORT)
        host = request.authority.partition(":")[0]
        visit = BrowserVisit(contents, key.date, self._date, self._ports, host)
        if key.origin == OWN_PAGES:
            response = isolation.on_own_origin(self._router.answer(visit, request))
        elif key.origin == PICTURES:
            response = self._responder.picture(visit, request)
        else:
            response = self._responder.answer(visit, key.origin, request)
        fields = _ON_EVERY_ANSWER | isolation.site_policy(host) | response.fields
        return response._replace(fields={name: value for name, value in fields.items() if value})

    def _on_missing(self, url: str) -> None:
        with self._lock:
            if url in self._missing or len(self._missing) >= _MOST_MISSING:
                return
            self._missing.add(url)
        self._note(f"not saved: {url}")


def serve(
    folder: str | os.PathLike[str],
    *,
    port: int = 0,
    at: str | datetime.date | datetime.timedelta | None = None,
    bar: bool = True,
) -> Server:
    """Serve a mirror, an archive or any other source on loopback, with pages to browse and search.

    It returns at once. With no port, a free one is taken. `at` is a date, an age such as "7d", or
    "previous", as of which the source is shown. Without `bar`, pages do not show their dates.
    """
    return start(folder, port, at, bar, logging.getLogger("sitecomb").info)


def start(
    folder: object, port: object, at: object, bar: object, note: Callable[[str], None]
) -> Server:
    """Check the arguments and start a server, which tells `note` what it cannot show."""
    path: Path = options.checked("folder", options.path, folder)
    if type(port) is not int or not 0 <= port <= 65_535:
        raise OptionError("port", "expected a whole number from 0 to 65535")
    has_bar, watcher = options.checked("bar", options.switch, bar), SourceWatcher(path, note)
    contents, date = watcher.contents(), PRESENT
    if at is not None:
        date = options.checked("at", lambda each: Date.read(each, contents.source.passes.ends), at)
    if not contents.catalog(date.moment).files:
        raise OptionError("at", f"{path} keeps nothing from as early as {show_moment(date.moment)}")
    return Server(watcher, port, date, has_bar, note)
