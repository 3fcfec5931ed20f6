"""`grep`: one row for each document searched, with its matches."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sitecomb import limits, media, urls
from sitecomb.config import options
from sitecomb.config.options import choice, option
from sitecomb.errors import OptionError
from sitecomb.media import FileType
from sitecomb.model import (
    NOT_UNPACKED,
    Effect,
    Extract,
    Need,
    Passage,
    Problem,
    Reason,
    Row,
    Task,
    Text,
)
from sitecomb.outputs.base import Content, Output, file_option
from sitecomb.units import readable

if TYPE_CHECKING:
    from sitecomb.outputs.matching import Matcher

_NO_TEXT = ("image", "video", "audio", "archive", "program", "font")
_ARCHIVE = Problem(Reason.UNREADABLE, NOT_UNPACKED)

_search = partial(option, group="Search", shapes_crawl=True)


class Match(NamedTuple):
    page: int | None
    place: str | None
    before: str
    words: str
    after: str

    @property
    def snippet(self) -> str:
        return self.before + self.words + self.after


class Found(NamedTuple):
    """A document's matches. `total` counts those beyond the ones kept, too."""

    total: int
    matches: list[Match]

    @classmethod
    def of(cls, data: str) -> "Found":
        total, matches = json.loads(data)
        return cls(total, [Match(*match) for match in matches])


@dataclass(frozen=True, kw_only=True)
class Grep(Output):
    name = "grep"
    takes_assets = False
    takes_only_text = True
    names_archives = True
    keeps_rows = True
    most_bytes = limits.SEARCHED_BYTES

    keyword: str
    mode: str = _search(
        "default",
        choice("default", "exact", "fuzzy", "regex"),
        "Ignore case, typography and line ends; match literally; allow typos too; or read "
        "KEYWORD as a regular expression.",
        metavar="default|exact|fuzzy|regex",
        short="-m",
    )
    edits: int | None = _search(
        None,
        options.whole(0, 9),
        "Typos allowed in fuzzy mode. [default: 0 up to 3 letters, 1 up to 7, else 2]",
        metavar="N",
    )
    whole_words: bool = _search(False, options.switch, "Match whole words only.", short="-w")
    urls_only: bool = _search(
        False, options.switch, "Print only the URLs that match.", short="-l", group="Output"
    )
    count: bool = _search(
        False, options.switch, "Print each matching URL's count.", short="-c", group="Output"
    )
    format: str = option(
        "text",
        choice("text", "json", "jsonl", "csv"),
        "A line a match, one report, a line a document, or a row a match.",
        metavar="text|json|jsonl|csv",
        group="Output",
    )
    output: Path | None = file_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.edits is not None and self.mode != "fuzzy":
            raise OptionError("edits", "it applies only in fuzzy mode")
        try:
            object.__setattr__(self, "keyword", _as_typed(options.text(self.keyword)))
            _matcher(self.keyword, self.mode, self.whole_words, self.edits)
        except ValueError as error:
            raise OptionError("keyword", str(error)) from None

    def crawl_config(self) -> dict[str, object]:
        return super().crawl_config() | {"keyword": self.keyword}

    @property
    def extract(self) -> Extract:
        return Extract.TEXT

    def refuses(self, kind: FileType, name: str) -> Reason | None:
        # An archive is taken so that it can be named as not searched.
        return Reason.NO_TEXT if kind.family != "archive" and holds_no_text(kind, name) else None

    def need(self, task: Task) -> Need:
        name = urls.name(task.url)
        return Need.NOTHING if _is_archive(media.by_name(name), name) else Need.BODY

    def effects(self, content: Content) -> Iterable[Effect]:
        kind = content.document.type
        if content.capture is None:
            rows = self.kept_rows(content)
            # An earlier pass may have found that a gzip file holds no text.
            is_textless = kind.extension == "gz" and content.kept(self.cache_key) is not None
            is_unread = kind.family == "archive" and not (rows or is_textless)
            yield from [_ARCHIVE] if is_unread else rows
            return
        text = content.text()
        if text is None and (_is_archive(kind, urls.name(content.url)) or content.is_archive()):
            yield _ARCHIVE
        elif text is None and media.promises_text(kind):
            yield Problem(Reason.UNREADABLE, f"no text could be read from this .{kind.extension}")
        elif text is None:
            yield Problem(Reason.NO_TEXT)
        else:
            if not text.gap or any(passage.text.strip() for passage in text.passages):
                yield Row(self.name, json.dumps(self._search(text.passages)))
            yield from gaps_in(text)

    def _search(self, passages: list[Passage]) -> Found:
        from sitecomb.outputs.matching.excerpts import excerpt

        matcher = _matcher(self.keyword, self.mode, self.whole_words, self.edits)
        most = 0 if self.urls_only or self.count else limits.MATCHES_SHOWN
        total, matches = 0, []
        for stored, page, place in passages:
            # Or `$` would not match at the end of a line from Windows or a PDF.
            text = stored.replace("\r\n", "\n").replace("\r", "\n")
            for start, end in matcher.find(text):
                total += 1
                if total <= most:
                    matches.append(Match(page, place, *map(readable, excerpt(text, start, end))))
        return Found(total, matches)


def holds_no_text(kind: FileType, name: str) -> bool:
    # Text may be gzipped, and a server may call a .docx a zip.
    may_hide = kind.extension == "gz" or (kind.extension == "zip" != media.extension(name))
    return kind.family in _NO_TEXT and not may_hide


def _is_archive(kind: FileType, name: str) -> bool:
    return kind.family == "archive" and holds_no_text(kind, name)


def _as_typed(keyword: str) -> str:
    """Decode the bytes of an argument that the locale could not, as under `LC_ALL=C`."""
    try:
        return keyword.encode("utf-8", "surrogateescape").decode()
    except UnicodeError:
        raise ValueError(
            "the keyword is neither in the locale's encoding nor in UTF-8; "
            "set LC_ALL to the terminal's locale"
        ) from None


def gaps_in(text: Text) -> list[Problem]:
    reason = Reason.TOO_LARGE if text.is_too_large else Reason.UNREADABLE
    return [Problem(reason, text.gap)] if text.gap else []


@lru_cache(maxsize=4)
def _matcher(keyword: str, mode: str, whole_words: bool, edits: int | None) -> "Matcher":
    from sitecomb.outputs.matching import make_matcher

    return make_matcher(keyword, mode, whole_words=whole_words, edits=edits)
