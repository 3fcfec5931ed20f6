"""Turns a saved response into one that works on the server."""

import codecs
import re
from contextlib import suppress

from sitecomb.common import limits, media
from sitecomb.common.model import Capture, Head
from sitecomb.net import coding
from sitecomb.replay import relinking
from sitecomb.replay.listener import BrowserRequest
from sitecomb.saved.base import Response, StoredBody

_MARKUP = (*media.PAGES, media.SVG)
_FRAMESET = re.compile(rb"<frameset", re.IGNORECASE)
_CODE = re.compile(r".*(?:[/+]json|script|mpegurl|dash\+xml)")


def relinked(
    response: Response, request: BrowserRequest, relinker: relinking.Relinker, bar: str
) -> Response:
    """Return it with its URLs on the server. A page in a window gains the guard, and the bar."""
    mime, fields = response.mime, dict(response.fields)
    if "refresh" in fields:
        fields["refresh"] = relinker.in_header(fields["refresh"])
    is_text = mime.startswith("text/") or mime in _MARKUP or _CODE.fullmatch(mime)
    if not is_text or (body := _unpacked(response, request.destination)) is None:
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
    elif _CODE.fullmatch(mime) and request.is_load:
        body = relinker.in_code(body)
    if mime == "text/html" and request.is_for_a_window:
        # After a frameset only a comment is kept, from which the guard makes the bar.
        bar += f"<!--{bar}-->" if bar and _FRAMESET.search(body) else ""
        body = relinking.guarded(body) + bar.encode("ascii", "xmlcharrefreplace")
    return Response(response.status, fields, StoredBody.of(body))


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
