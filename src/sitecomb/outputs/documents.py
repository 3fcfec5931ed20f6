"""What `grep` and `text` share: which files they take, and how they have them read."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

from sitecomb import documents
from sitecomb.common import limits, media, urls
from sitecomb.common.errors import OptionError
from sitecomb.common.media import FileType
from sitecomb.common.model import (
    NOT_UNPACKED,
    Effect,
    Need,
    Passage,
    Problem,
    Reason,
    Row,
    Task,
    Text,
)
from sitecomb.common.patterns import lazy_regex
from sitecomb.common.units import show_count
from sitecomb.config import options
from sitecomb.config.job import Job
from sitecomb.config.options import option
from sitecomb.engine.output.base import LocalInput, Output
from sitecomb.engine.output.content import Content

# A match's start and end, and then whatever else tells it from another, such as its term.
HitT = TypeVar("HitT", bound=tuple[Any, ...])

# Raise this when a reader comes to find text that it missed, so that no 304 keeps an older row.
_READERS = 3
# An older row for a .txt file is kept, unless its path may be a mailbox's, such as 2024-May.txt.
_MAY_BE_MAIL = lazy_regex(r"(19|20)\d\d|mail|mbox|message|list|archive|digest", re.IGNORECASE)
_NO_TEXT = ("image", "video", "audio", "archive", "program", "font")
_PICTURES = ("jpg", "png", "gif", "webp", "bmp", "tif", "jp2")
_CLOSED = Problem(Reason.UNREADABLE, NOT_UNPACKED)
_CELL_END = lazy_regex(r"\t|\n\n")


@dataclass(frozen=True, kw_only=True)
class DocumentOutput(Output):
    """An output that wants the text of pages, of documents and of the files packed in them."""

    takes_only_text = True
    local_input = LocalInput.FILES
    names_archives = True
    keeps_rows = True
    most_bytes = limits.SEARCHED_BYTES

    ocr: bool = option(
        False,
        options.switch,
        "Read scanned pages and pictures with Tesseract, in the languages of --language or else "
        "in English.",
        group="Documents",
        shapes_crawl=True,
        is_recent=True,
    )

    @property
    def takes_assets(self) -> bool:
        # A scan is as often shown in a page as linked from it.
        return self.ocr

    def key_for(self, url: str, kind: FileType, languages: tuple[str, ...]) -> str:
        is_plain = kind.extension == "txt" and url.endswith(".txt")
        if kind.family == "page" or (is_plain and not _MAY_BE_MAIL.search(urlsplit(url).path)):
            return self.cache_key
        return f"{self.cache_key}{_READERS}{'+'.join(languages) if self.ocr else ''} "

    def check_job(self, job: Job, outputs: Sequence[Output]) -> None:
        try:
            self.ocr_models(job.language)
        except ValueError as error:
            raise OptionError("ocr", str(error)) from None

    def ocr_models(self, languages: tuple[str, ...]) -> str:
        """Return the models that Tesseract is to use, or nothing without `ocr`."""
        if not self.ocr:
            return ""
        from sitecomb.documents.ocr import models_for

        return models_for(languages or ("eng",))

    def refuses(self, kind: FileType, name: str) -> Reason | None:
        # An archive that cannot be opened is taken so that it can be named as not searched.
        is_taken = kind.family == "archive" or (self.ocr and kind.extension in _PICTURES)
        return None if is_taken or not holds_no_text(kind, name) else Reason.NO_TEXT

    def takes_embedded(self, kind: FileType) -> bool:
        return self.ocr and (kind.family == "image" or kind == media.UNKNOWN)

    def takes_binary(self, kind: FileType, start: bytes) -> bool:
        # A file that is no archive, under the name of one, is to be reported as damaged.
        is_false = kind.family == "archive" and not start.startswith(b"\x1f\x8b")
        is_picture = self.ocr and documents.may_hold_text(start, with_ocr=True)
        is_false &= not documents.is_closed_archive(start)
        return is_picture or is_false or super().takes_binary(kind, start)

    def need(self, task: Task) -> Need:
        return Need.NOTHING if media.is_closed(media.by_name(urls.name(task.url))) else Need.BODY

    def without_body(self, content: Content) -> list[Effect]:
        """Return the effects of a result that is unchanged, or that was not worth a request."""
        rows: list[Effect] = [*self.kept_rows(content)]
        name = urls.name(content.url)
        is_closed = media.is_closed(content.document.type) or media.is_closed(media.by_name(name))
        return [_CLOSED] if is_closed and not rows else rows

    def row_of_text(
        self, content: Content, make_row: Callable[[Iterable[Passage], Callable[[], bool]], str]
    ) -> Iterator[Effect]:
        """Yield the row that is made of a result's text, and what could not be read of it.

        The passages can be gone through only once, as each is read when it is asked for. After
        that, the second argument of `make_row` tells whether a cover was left unread.
        """
        if content.capture is None:
            yield from self.without_body(content)
            return
        if content.known_text or content.document.type.family == "page":
            text = content.text()
            assert text
            has_text = any(passage.text.strip() for passage in text.passages)
            row = make_row(text.passages, lambda: False)
        else:
            extraction = documents.Extraction(
                *content.file(), self.ocr_models(content.job_languages)
            )
            row = make_row(passages := extraction.passages(), lambda: extraction.has_unread_cover)
            # The gaps are not known before the end.
            for _ in passages:
                pass
            if not extraction.has_parts:
                yield unread(content.document.type)
                return
            text, has_text = Text([], extraction.gap, extraction.is_too_large), extraction.has_text
        if has_text or not text.gap:
            yield Row(self.name, row)
        yield from gaps_in(text)


@dataclass(frozen=True, kw_only=True)
class ContentOutput(DocumentOutput):
    """An output that wants what people read, and not the files that only make a site work."""

    def refuses(self, kind: FileType, name: str) -> Reason | None:
        # A mirror or an archive holds these beside the pages, and they are nobody's content.
        if kind.extension in ("css", "js") or name == "robots.txt":
            return Reason.NO_TEXT
        return super().refuses(kind, name)


def holds_no_text(kind: FileType, name: str) -> bool:
    """Whether a file's type says that it is no single document."""
    # Text may be gzipped, and a server may call a .docx a zip.
    may_hide = kind.extension == "gz" or (kind.extension == "zip" != media.extension(name))
    return kind.family in _NO_TEXT and not may_hide


def unread(kind: FileType) -> Problem:
    """Return the verdict on a file in which no reader found anything."""
    if media.is_closed(kind):
        return _CLOSED
    if media.promises_text(kind):
        return Problem(Reason.UNREADABLE, f"no text could be read from this .{kind.extension}")
    return Problem(Reason.NO_TEXT)


def notes_on_covers(count: int) -> list[str]:
    """Return what a summary says of that many documents whose covers are pictures."""
    shown = show_count(count, "document")
    return [f"The first or last page of {shown} is a picture. To read it, add --ocr."][:count]


def gaps_in(text: Text) -> list[Problem]:
    reason = Reason.TOO_LARGE if text.is_too_large else Reason.UNREADABLE
    return [Problem(reason, text.gap)] if text.gap else []


def hits_in(passage: Passage, find: Callable[[str], Iterable[HitT]]) -> Iterator[tuple[str, HitT]]:
    """Yield each match in a passage, with the text that it lies in.

    A sheet's cell matches as it is shown, and only failing that by its value.
    """
    if passage.alternatives:
        yield from _hits_in_versions((passage.text, *passage.alternatives), find)
        return
    # Or `$` would not match at the end of a line from Windows or a PDF.
    text = passage.text.replace("\r\n", "\n").replace("\r", "\n")
    values = passage.values
    if not values or values == text or not (by_value := list(find(values))):
        yield from ((text, hit) for hit in find(text))
        return
    shown = [(cell, text, hit) for cell, hit in _by_cell(text, find(text))]
    matched = {(cell, *hit[2:]) for cell, _, hit in shown}
    others = [
        (c, values, hit) for c, hit in _by_cell(values, by_value) if (c, *hit[2:]) not in matched
    ]
    for _, source, hit in sorted(shown + others, key=lambda match: match[0]):
        yield source, hit


def _hits_in_versions(
    versions: Iterable[str], find: Callable[[str], Iterable[HitT]]
) -> Iterator[tuple[str, HitT]]:
    """Yield the matches in each version of a text, less those that an earlier version had."""
    earlier: Counter[tuple[object, ...]] = Counter()
    for version in versions:
        own: Counter[tuple[object, ...]] = Counter()
        for text, hit in hits_in(Passage(version), find):
            # Versions wrap their lines differently, and a plain one may set headings in capitals.
            key = ("".join(text[hit[0] : hit[1]].casefold().split()), *hit[2:])
            own[key] += 1
            if own[key] > earlier[key]:
                yield text, hit
        earlier |= own


def _by_cell(rows: str, hits: Iterable[HitT]) -> Iterator[tuple[int, HitT]]:
    """Yield each match with the number of the cell that it starts in."""
    ends = [end.end() for end in _CELL_END.finditer(rows)]
    return ((bisect_right(ends, hit[0]), hit) for hit in hits)
