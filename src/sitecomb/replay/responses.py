"""Decides the answer to each of a browser's requests."""

import bisect
import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from html import escape
from importlib.resources import files
from typing import NamedTuple

from sitecomb.common import limits, media, urls
from sitecomb.common.model import Capture, Head
from sitecomb.net import coding
from sitecomb.replay import relinking
from sitecomb.replay.addresses import Addresses
from sitecomb.replay.catalog import PAGES, Catalog
from sitecomb.saved.base import Response, StoredBody

_GUARD = files(__package__).joinpath("guard.js").read_bytes()
_MARKUP = (*PAGES, media.SVG)
_CODE = re.compile(r".*(?:[/+]json|script|mpegurl|dash\+xml)")
_WINDOWS = ("document", "iframe", "frame", "embed", "object")
_MOST_LISTED = 1_000


class BrowserRequest(NamedTuple):
    """Holds what the answer depends on."""

    target: str  # the path and query
    posted: bytes | None
    referrer: str
    destination: str  # what a browser wants it for, as in Sec-Fetch-Dest; empty from other clients


class Responder:
    """Answers from a catalog. `own_port` gives an origin the addresses at which it is the home."""

    def __init__(
        self,
        catalog: Catalog,
        own_port: Callable[[str], Addresses | None],
        on_missing: Callable[[str], None],
    ) -> None:
        self._catalog, self._own_port, self._on_missing = catalog, own_port, on_missing

    def answer(self, request: BrowserRequest, addresses: Addresses) -> Response:
        """Return what was saved for the request, or a page that says it was not."""
        if request.target == relinking.GUARD:
            return Response(200, {"content-type": "text/javascript"}, StoredBody.of(_GUARD))
        if request.destination == "serviceworker":
            # It would outlive the server, and answer for whatever has the port next.
            return Response(200, {"content-type": "text/javascript"})
        if (url := addresses.url_at(request.target)) is None:
            return plain(400, "That is no address.")
        if meant := self._meant_by_referrer(request, addresses):
            return Response(307, {"location": addresses.of(meant)})
        response = self._catalog.find(url, request.posted)
        if response is None:
            return self._not_saved(url, request, addresses)
        if target := response.fields.get("location"):
            return response._replace(fields={"location": addresses.of(target)})
        is_visit = request.destination == "document" and response.mime in PAGES
        if (
            is_visit
            and urls.origin(url) != addresses.home
            and (own := self._own_port(urls.origin(url)))
        ):
            # Its scripts may go by the path in the address bar.
            return Response(307, {"location": own.of(url)})
        return self._relinked(url, response, request.destination, addresses)

    def _meant_by_referrer(self, request: BrowserRequest, addresses: Addresses) -> str | None:
        """Return the URL that a path from the root means in a file of another origin, if saved."""
        source = request.referrer.removeprefix(addresses.own)
        url = addresses.url_at(source) if source.startswith("/") else None
        if url is None or urls.origin(url) == addresses.home:
            return None
        meant = addresses._replace(home=urls.origin(url)).url_at(request.target)
        is_other = meant and meant != addresses.url_at(request.target)
        return meant if meant and is_other and self._catalog.find(meant, request.posted) else None

    def _relinked(
        self, url: str, response: Response, destination: str, addresses: Addresses
    ) -> Response:
        mime, fields = response.mime, dict(response.fields)
        relinker = relinking.Relinker(url, addresses, self._catalog.sites)
        if "refresh" in fields:
            fields["refresh"] = relinker.in_header(fields["refresh"])
        is_text = mime.startswith("text/") or mime in _MARKUP or _CODE.fullmatch(mime)
        if not is_text or (body := _unpacked(response, destination)) is None:
            return response._replace(fields=fields)
        fields.pop("content-encoding", None)
        if mime == "text/html" and (codec := _wide_codec(body, fields["content-type"])):
            body = body.decode(codec, "replace").encode()
            fields["content-type"] = f"{mime}; charset=utf-8"
        if not media.charset(fields["content-type"]) and _is_utf8(body):
            # The header's charset may not be on record, and a browser never guesses this one.
            fields["content-type"] = f"{mime}; charset=utf-8"
        if mime in _MARKUP:
            body = relinker.in_markup(body)
        elif mime == "text/css":
            body = relinker.in_stylesheet(body)
        elif _CODE.fullmatch(mime) and destination not in ("", *_WINDOWS):
            body = relinker.in_code(body)
        if mime == "text/html" and destination in _WINDOWS:
            body = relinking.guarded(body)
        return Response(response.status, fields, StoredBody.of(body))

    def _not_saved(self, url: str, request: BrowserRequest, addresses: Addresses) -> Response:
        start, is_root = self._catalog.start, request.target == "/"
        if is_root and url != start and start.startswith(url):
            return Response(302, {"location": addresses.of(start)})
        if request.target == "/favicon.ico":
            # The browser asks for it by itself.
            return Response(204, {})
        saved = self._catalog.urls
        first = bisect.bisect_left(saved, url)
        near = saved[first : first + _MOST_LISTED + 1] if url.endswith("/") else []
        below = [each for each in near if each.startswith(url) and each != url]
        if not below:
            self._on_missing(url)
        rows = [
            f'<li><a href="{escape(addresses.of(each))}">{escape(each.removeprefix(url))}</a>'
            for each in below[:_MOST_LISTED]
        ]
        page = f"<!doctype html><title>Not saved</title><h1>Not saved</h1><p>{escape(url)}"
        if below:
            page += f"<h2>Saved below it</h2><ul>{''.join(rows)}</ul>"
            page += "<p>and more" * (len(below) > _MOST_LISTED)
        status = 200 if below and (is_root or url == start) else 404
        return Response(
            status, {"content-type": "text/html; charset=utf-8"}, StoredBody.of(page.encode())
        )


def plain(status: int, text: str) -> Response:
    """Return an answer of the server's own."""
    body = StoredBody.of(f"{text}\n".encode(errors="replace"))
    return Response(status, {"content-type": "text/plain; charset=utf-8"}, body)


def _unpacked(response: Response, destination: str) -> bytes | None:
    """Return a body for relinking, if it can be held. Only a browser gets a packed file opened."""
    if response.body.size > limits.PAGE_BYTES:
        return None
    if "content-encoding" not in response.fields:
        return response.body.read()
    if destination:
        capture = Capture("", Head(200, response.fields), response.body.read(), response.body.size)
        with suppress(coding.CodingError):
            body = coding.start_of(capture, limits.PAGE_BYTES + 1)
            return body if len(body) <= limits.PAGE_BYTES else None
    return None


def _wide_codec(body: bytes, content_type: str) -> str | None:
    """Return the codec of a page in UTF-16, whose markup cannot be changed as ASCII."""
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    label = (media.charset(content_type) or "").lower()
    if label.startswith("utf-16") and not body.startswith(codecs.BOM_UTF8):
        return "utf-16-be" if label == "utf-16be" else "utf-16-le"
    return None


def _is_utf8(body: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        return not body.decode().isascii()
    return False
