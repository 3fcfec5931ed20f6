"""Holds what one request is answered from, and writes the addresses that lead on from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import quote, urlencode

from sitecomb.common import urls
from sitecomb.replay.addresses import PREFIX
from sitecomb.replay.catalog import Catalog
from sitecomb.replay.contents import Contents, Staleness
from sitecomb.replay.date import Date
from sitecomb.replay.ports import OWN_PAGES, PortKey, Ports
from sitecomb.replay.stand_ins import LOCAL
from sitecomb.saved.base import KeptVersion
from sitecomb.templates.environment import decoded


@dataclass(frozen=True)
class BrowserVisit:
    """Stands for a look at the source as of one date."""

    contents: Contents
    date: Date
    default_date: Date  # that of the printed address, and of a link that names none
    ports: Ports
    host: str  # the browser's name for this machine

    @cached_property
    def catalog(self) -> Catalog:
        return self.contents.catalog(self.date.moment)

    @cached_property
    def name(self) -> str:
        """This is what the source is called."""
        return self.contents.given.resolve().name or "/"

    def at(self, date: Date) -> "BrowserVisit":
        return replace(self, date=date)

    def at_moment(self, moment: float) -> "BrowserVisit":
        return self.at(Date.at(moment))

    def at_version(self, version: KeptVersion) -> "BrowserVisit":
        return self.at(Date.of_version(version))

    def staleness(self, url: str) -> Staleness | None:
        return self.contents.staleness(url, self.date.moment)

    def label(self, url: str) -> str:
        """Return a URL as people read it: with no scheme, unless its site is saved under both."""
        if url.startswith(LOCAL):
            return self.name + decoded(url.removeprefix(LOCAL))
        twins = {f"{scheme}://{urls.site(url)}" for scheme in ("http", "https")}
        return decoded(url if twins <= self.catalog.origins else url.partition("//")[2])

    def origin_for(self, origin: str) -> str:
        """Return the server's origin that stands for a saved one, whose port is opened for it."""
        return f"http://{self.host}:{self.ports.open(PortKey(origin, self.date))}"

    def address_of(self, url: str) -> str:
        """Return the address of a URL on its site's own origin, whose port is opened for it."""
        return self.origin_for(origin := urls.origin(url)) + url.removeprefix(origin)

    def link(self, url: str) -> str:
        """Return an address that leads to a URL, and that opens no port before it is followed."""
        url, mark, fragment = url.partition("#")
        origin = urls.origin(url)
        if (port := self.ports.number_of(PortKey(origin, self.date))) is None:
            return self.page("open", url=url) + mark + fragment
        return f"http://{self.host}:{port}{url.removeprefix(origin)}{mark}{fragment}"

    def page(self, name: str = "", /, **parameters: object) -> str:
        """Return the address of one of our own pages."""
        port = self.ports.number_of(PortKey(OWN_PAGES, self.default_date))
        if self.date != self.default_date:
            parameters.setdefault("at", self.date.text)
        query = urlencode(parameters, safe="/:", errors="replace", quote_via=quote)
        return f"http://{self.host}:{port}{PREFIX}{name}{'?' * bool(query)}{query}"
