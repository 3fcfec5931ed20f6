"""Makes the page that shows how two versions of a URL differ, line by line and word by word."""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from sitecomb.common import limits, media, urls
from sitecomb.refresh import diffs, view
from sitecomb.replay import rendering
from sitecomb.replay.crawl_facts import stored_text
from sitecomb.replay.pages.parameters import BadRequest, Parameters
from sitecomb.replay.visit import BrowserVisit
from sitecomb.saved.base import Response

_WORDS = re.compile(f"({view.WORD.pattern})")
_LONGEST_MARKED = 10_000  # characters of a line whose words are compared
# PDFium reads one document at a time.
_READING = threading.Lock()


class DiffLine(NamedTuple):
    """Holds a line of a unified diff, or with the sign `@` the gap before a group of them."""

    sign: str
    text: str
    counterpart: str | None = None  # the line that it replaces, or that replaces it

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """Yield its text in parts, each with whether the counterpart lacks it."""
        if self.counterpart is None or len(self.text + self.counterpart) > _LONGEST_MARKED:
            yield self.text, False
            return
        words, done = _WORDS.split(self.text), 0
        for start, end, *_ in diffs.hunks(words, _WORDS.split(self.counterpart)):
            yield "".join(words[done:start]), False
            yield "".join(words[start:end]), True
            done = end
        yield "".join(words[done:]), False


def lines_of(unified: Iterable[str]) -> list[DiffLine]:
    """Read a unified diff that has no header, and pair each removed line with an added one."""
    lines = list[DiffLine]()
    for is_edit, some in groupby(filter(None, unified), lambda line: line[0] in "+-"):
        run = list(some)
        if not is_edit:
            lines += (DiffLine(line[0], line[1:]) for line in run)
            continue
        sides = {sign: [line[1:] for line in run if line[0] == sign] for sign in "-+"}
        for sign, other in ("-+", "+-"):
            counterparts = iter(sides[other])
            lines += (DiffLine(sign, text, next(counterparts, None)) for text in sides[sign])
    return lines


def page(visit: BrowserVisit, parameters: Parameters) -> Response:
    url, kept = visit.contents.versions(parameters.url())
    digests, as_source = (
        [parameters.get(side, "") for side in ("old", "new")],
        "source" in parameters,
    )
    if not all(digests):
        raise BadRequest("Choose two versions to compare.")
    bodies = [visit.contents.source.body(url, each) for each in digests]
    texts = [None if body is None else _text(visit, url, body, as_source) for body in bodies]
    if None in texts and not as_source:
        texts = [_stored_text(visit, url, each) for each in digests]
    old, new = texts
    lines = None if old is None or new is None else lines_of(diffs.unified(old, new))
    by_digest = {each.sha256: each for each in kept}
    named = {"url": url, "old": digests[0], "new": digests[1]}
    return rendering.page(
        "difference",
        visit=visit,
        here=("difference", named | ({"source": "1"} if as_source else {})),
        named=named,
        url=url,
        sides=[by_digest.get(each) for each in digests],
        part=None if lines is None else parameters.part_of(lines),
        is_kept=None not in bodies,
        has_source=all(body is not None and not _is_binary(body) for body in bodies),
        as_source=as_source,
    )


def _stored_text(visit: BrowserVisit, url: str, sha256: str) -> list[str] | None:
    text = visit.contents.from_state(lambda snapshot: stored_text(snapshot, url, sha256))
    return None if text is None else view.View.from_stored(text).shown


def _text(visit: BrowserVisit, url: str, body: bytes, as_source: bool) -> list[str] | None:
    """Return the lines that a reader sees of a body, or those of its source."""
    from sitecomb import documents
    from sitecomb.refresh.copies import view_of_page

    if len(body) > limits.DIFFED_BYTES:
        return None
    answer, name = visit.contents.present.find(url), urls.name(url)
    content_type = answer.response.fields.get("content-type", "") if answer else ""
    kind = media.identify(content_type, name, body[:1_024]) or media.UNKNOWN
    # A document that cannot be read has no text to compare, which the page says.
    with suppress(Exception), _READING:
        if kind.family == "page" and not (as_source or visit.contents.has_stand_ins):
            return view_of_page(body, content_type, url).shown
        if as_source or kind.family == "page" or not media.promises_text(kind):
            codec = media.charset(content_type) or "utf-8"
            return None if _is_binary(body) else view.lines_of(body.decode(codec, "replace"))
        read = documents.read_text(body, f"file.{kind.extension}", content_type)
        if read and not read.gap:
            return view.lines_of("\n".join(passage.text for passage in read.passages))
    return None


def _is_binary(body: bytes) -> bool:
    return b"\0" in body[:8_192] or body.startswith(b"%PDF-")
