"""What the crawl and the process that drives the browser say to each other."""

from typing import NamedTuple

Fields = list[tuple[str, str]]


class Setup(NamedTuple):
    program: str
    user_agent: str
    folder: str  # for the browser's temporary files


class Started(NamedTuple):
    error: str | None


class Reply(NamedTuple):
    """A response as the browser is given it, with no content coding."""

    status: int
    fields: Fields
    body: bytes


class ExploringLimits(NamedTuple):
    """Limits how far a page is explored, with all its routes together."""

    routes: int
    growth: int  # the times that it grows when it is scrolled to its end
    screens: int


class OpenTab(NamedTuple):
    tab: int
    url: str
    page: Reply
    most: ExploringLimits


class Opened(NamedTuple):
    tab: int


class Progressed(NamedTuple):
    """Says that the page has been scrolled or taken to a route, so its scripts have new work."""

    tab: int


class Ask(NamedTuple):
    """A request that a page wants made."""

    tab: int
    id: str
    method: str
    url: str
    fields: Fields
    is_code: bool  # a script or a stylesheet, as against data
    body: bytes


class Respond(NamedTuple):
    tab: int
    id: str
    reply: Reply | None  # None fails the request


class StopTab(NamedTuple):
    """Give the page as it stands."""

    tab: int


class Closed(NamedTuple):
    tab: int
    html: bytes | None
    error: str | None
    stream: str | None  # the first WebSocket or event stream that it was denied
    is_broken: bool  # the browser failed under it, which may be no fault of the page's


Order = OpenTab | Respond | StopTab
Report = Started | Opened | Progressed | Ask | Closed
