"""Says which bytes of a response are kept as its file, and which headers say how to read them."""

import json
from collections.abc import Iterator, Mapping

from sitecomb.common import limits, media, urls
from sitecomb.common.model import Capture, Head
from sitecomb.net import coding, headers
from sitecomb.store.files.manifest import HEADERS

_BEYOND_THE_TYPE = frozenset(HEADERS) - {"content-type"}
_LONGEST_VALUE = 2_000
_SAMPLED = 50_000  # characters


def decoded(capture: Capture) -> Iterator[bytes]:
    """Yield the body as `get` saves it: without the compression that was only for the journey."""
    return coding.pieces(capture.body, _in_transit(capture))


def says_nothing(head: Head) -> bool:
    """Whether a response adds nothing to its media type, which is so for most and quick to see."""
    return _BEYOND_THE_TYPE.isdisjoint(head.fields) and ";" not in head.get("content-type")


def headers_of(capture: Capture) -> dict[str, str]:
    """Return the headers that describe what `decoded` gives.

    A file that is itself packed, such as `.svgz` or `.js.gz`, keeps its Content-Encoding.
    """
    fields = {name: capture.head.get(name) for name in HEADERS if name in capture.head.fields}
    if fields.pop("content-encoding", None):
        sent = coding.as_sent(capture)
        if sent and sent != _in_transit(capture):
            fields["content-encoding"] = sent.partition(",")[0]
    return {name: value for name, value in fields.items() if value}


def pack(fields: Mapping[str, str], mime: str | None) -> str:
    """Return as JSON what those headers add to a file's media type. It is empty if nothing."""
    kept = {name: value for name, value in fields.items() if len(value) <= _LONGEST_VALUE}
    if "content-encoding" not in kept and (charset := media.charset(kept.pop("content-type", ""))):
        kept["content-type"] = f"{mime or 'application/octet-stream'}; charset={charset}"
    return json.dumps(kept, separators=(",", ":"), sort_keys=True) if kept else ""


def needs_charset(path: str, mime: str | None, size: int) -> bool:
    """Whether a file is a text that is not in UTF-8, so that a header may have to explain it."""
    if not (mime or "").startswith("text/") or size > limits.COMPARED_BYTES:
        return False
    try:
        with open(path, encoding="utf-8") as text:
            text.read(_SAMPLED)
    except (OSError, UnicodeDecodeError) as error:
        return isinstance(error, UnicodeDecodeError)
    return False


def _in_transit(capture: Capture) -> str | None:
    if not coding.declared(capture.head):
        return None
    return coding.in_transit(capture, headers.file_name(capture.head) or urls.name(capture.url))
