"""A result's content, as outputs are shown it. Each part is worked out once, if it is asked for."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from sitecomb import documents, links
from sitecomb.common import urls
from sitecomb.common.model import (
    Capture,
    Document,
    Hop,
    Passage,
    Prose,
    Task,
    Text,
)
from sitecomb.extract.fetched import Fetched
from sitecomb.net import headers
from sitecomb.store import staging


def row_key(cache_key: str, languages: tuple[str, ...] | None) -> str:
    """A kept row answers its output's question, asked of the text in these languages."""
    return cache_key + ",".join(languages or ())


class Content(NamedTuple):
    """A result as an output sees it. All from `stage` on need a capture, so not a 304."""

    task: Task
    document: Document
    fetched: Fetched | None
    languages: tuple[str, ...] | None  # the only ones to keep of its text, if not all
    hide: Callable[[str], str] = str  # puts placeholders for the login's secrets in a text
    known_text: Text | None = None
    job_languages: tuple[str, ...] = ()  # those of --language

    @property
    def url(self) -> str:
        """The URL of the result."""
        return self.task.url

    @property
    def capture(self) -> Capture | None:
        """The response as it was sent. None if it is unchanged, or no output needed its body."""
        return self.fetched.capture if self.fetched else None

    @property
    def fetched_at(self) -> str | None:
        """When it was fetched, in UTC: now, unless an archive says when or a file cannot."""
        date = self.capture.date if self.capture else None
        with suppress(ValueError, OverflowError):
            moment = datetime.now(UTC) if date is None else datetime.fromisoformat(date)
            moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
            return moment.isoformat(timespec="seconds").replace("+00:00", "Z")
        return None

    @property
    def suggested_name(self) -> str | None:
        """The file name that the server gives."""
        return headers.file_name(self.fetched.capture.head) if self.fetched else None

    @property
    def _response(self) -> Fetched:
        assert self.fetched, "the body was not fetched"
        return self.fetched

    def new_path(self) -> str:
        return self._response.new_path()

    def kept(self, cache_key: str) -> str | None:
        """Return the row that an earlier pass made under that key, if the body is unchanged."""
        rows = self.document.rows
        data: str | None = (
            json.loads(rows).get(row_key(cache_key, self.languages)) if rows else None
        )
        return data

    def stage(self, data: bytes | None) -> str:
        """Put the data, or with None the body, in a staging file that has the server's date."""
        content = self._response.body.content if data is None else data
        path = content if isinstance(content, str) else self.new_path()
        if isinstance(content, bytes):
            staging.write(path, content)
        seconds = headers.timestamp(self._response.capture.head.get("last-modified"))
        if seconds is not None and seconds >= 0:
            # FAT has no date before 1980, and some network shares let none be set.
            with suppress(OSError):
                os.utime(path, (seconds, seconds))
        return path

    def body(self) -> bytes:
        """Return the body, without its content coding."""
        return self._response.body.read()

    def title_and_text(self) -> tuple[str, str]:
        """Return a page's title and visible text, less what --drop-other-languages drops."""
        page = self._response.page_text
        return page.title, self._wanted_prose() if self.languages else page.body

    def with_text(self, text: Text) -> "Content":
        """Return the same result, for which another reader has found the text."""
        return self._replace(known_text=text)

    def text(self) -> Text | None:
        """Return the text of a page or document, or None if it holds none."""
        if self.known_text:
            return self.known_text
        if self.document.type.family != "page":
            return documents.read_text(*self.file())
        text = self._wanted_prose() if self.languages else self._response.page_text.searchable
        return Text([Passage(text)])

    def file(self) -> tuple[bytes | str, str, str]:
        """Return the body or the path of a large one, the file's name, and its stated type."""
        if read_as := self._response.capture.read_as:
            return self._response.body.content, "", read_as
        name = self.suggested_name or urls.name(self.url)
        return self._response.body.content, name, self._response.capture.head.get("content-type")

    def prose(self) -> Prose:
        """Return a page's paragraphs with their languages."""
        prose = self._response.prose
        if self.languages is None:
            return prose
        return Prose(
            [paragraph for paragraph in prose.paragraphs if paragraph.language in self.languages],
            {code: weight for code, weight in prose.weights.items() if code in self.languages},
        )

    def references(self) -> list[tuple[Hop, str]]:
        """Return what it links to and embeds, each kind in document order."""
        lines = links.unpack(self.document.links) if self.document.links else []
        lines = [line for line in lines if line[0] != Hop.BUTTON]
        return [(links.HOPS[line[0]], line[1:].partition("\t")[0]) for line in lines]

    def _wanted_prose(self) -> str:
        return "\n\n".join(text for text, _ in self.prose().paragraphs)
