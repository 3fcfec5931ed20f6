"""Keeps a replayed script from reading another site, or our own pages.

A script can read whatever its own origin serves. So a site's port serves, beside the site's own
files, only the files of hosts that were saved just to be embedded, and the styles, scripts and
fonts of other sites. All else is redirected to another origin, where the browser's rules hold.
"""

import re
from collections.abc import Iterable
from enum import Enum, auto

from sitecomb.common import media, urls
from sitecomb.replay.listener import BrowserRequest
from sitecomb.saved.base import Response
from sitecomb.templates.environment import style

SHOWN = ("image", "video", "audio")
_SCRIPT = re.compile(r".*(?:java|ecma)script")
# By what a browser wants a file for, the types that another site may give for that.
_SHARED = {
    "style": re.compile("text/css"),
    "font": re.compile(r".*(?:font|octet-stream).*"),
    **dict.fromkeys(("script", "worker", "sharedworker", "audioworklet", "paintworklet"), _SCRIPT),
}
_OWN = "'self' data: blob:"
_OF_OUR_PAGES = {"x-content-type-options": "nosniff", "connection-allowlist": ""}


class Where(Enum):
    """Says on which origin a request is answered."""

    HERE = auto()
    ITS_OWN = auto()  # that of the URL's site
    PICTURES = auto()  # one from which a page can show a picture or a film, and not read it


def where(
    request: BrowserRequest, home: str, url: str, *, is_site: bool, response: Response | None
) -> Where:
    """Decide that for a URL that is asked for on the port of the origin `home`."""
    if urls.origin(url) == home:
        return Where.HERE
    if request.is_for_a_window:
        return Where.ITS_OWN
    mime = response.mime if response else ""
    if urls.site(url) == urls.site(home + "/") or not (is_site or mime in media.PAGES):
        return Where.HERE
    if request.destination in SHOWN:
        return Where.PICTURES if response else Where.HERE
    shared = _SHARED.get(request.destination)
    has_no_body = response is None or "location" in response.fields
    return Where.HERE if shared and (has_no_body or shared.fullmatch(mime)) else Where.ITS_OWN


def site_policy(host: str, framed: Iterable[str] = (), pictures: str = "") -> dict[str, str]:
    """Return the content policy of a saved file, which may frame those origins of the server."""
    frames = " ".join(framed)
    rules = [
        f"default-src {_OWN} 'unsafe-inline' 'unsafe-eval'",
        *(f"{name} {_OWN} {frames}" for name in ("frame-src", "object-src") if frames),
        *(f"{name} {_OWN} {pictures}" for name in ("img-src", "media-src") if pictures),
        f"form-action 'self' {frames}".strip(),
        f"frame-ancestors 'self' http://{host}:*",
    ]
    return {"content-security-policy": "; ".join(rules)}


def on_own_origin(page: Response) -> Response:
    """Return one of our pages so that no other page can frame it, or keep a hold on its window."""
    policy = {
        "content-security-policy": f"{style('serve').policy}; frame-ancestors 'none'",
        "cross-origin-opener-policy": "same-origin",
    }
    return page._replace(fields=page.fields | _OF_OUR_PAGES | policy)


def on_a_sites_origin(page: Response, host: str) -> Response:
    """Return one of our pages so that the browser counts it as of no origin at all."""
    # No script is allowed all the same. Without that word, a browser's own tools fail in the page.
    sandbox = "sandbox allow-scripts allow-forms allow-downloads"
    sandbox += " allow-top-navigation-by-user-activation"
    policy = f"{style('serve').policy}; {sandbox}; frame-ancestors http://{host}:*"
    fields = {"content-security-policy": policy, "origin-agent-cluster": ""}
    return page._replace(fields=page.fields | _OF_OUR_PAGES | fields)
