"""The options of `text`, and what it wants of a crawl."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from sitecomb.common.errors import OptionError
from sitecomb.common.media import FileType
from sitecomb.common.model import Effect, Extract, Reason
from sitecomb.config import options
from sitecomb.config.job import Job
from sitecomb.config.options import choice, option
from sitecomb.engine.output.base import Keeps, Storage, Writer
from sitecomb.engine.output.content import Content
from sitecomb.engine.output.result_files import Sink
from sitecomb.engine.output.results import Results
from sitecomb.outputs.documents import DocumentOutput
from sitecomb.outputs.endings import promises_format
from sitecomb.outputs.text import records, writers
from sitecomb.outputs.text.fields import Field, Selectors, read_fields
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

if TYPE_CHECKING:
    from sitecomb.engine.feature import Feature

_FORMATS = {
    **dict.fromkeys((".md", ".markdown", ".txt"), "markdown"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    ".parquet": "parquet",
}

_content = partial(option, group="Content", shapes_crawl=True)
_selectors = partial(_content, (), options.selectors, metavar="CSS", repeatable=True)


@dataclass(frozen=True, kw_only=True)
class MainText(DocumentOutput):
    """The main content of each page and document, as one record."""

    name = "text"
    extract = Extract.TREE
    shown_options = ("select", "drop")

    select: tuple[str, ...] = _selectors("The content is what matches. Repeatable.")
    drop: tuple[str, ...] = _selectors("Leave out what matches. Repeatable.")
    whole_page: bool = _content(
        False, options.switch, "Keep menus, footers and all else that a page shows."
    )
    field: tuple[str, ...] = _content(
        (),
        read_fields,
        "Add a field with the texts that match, or with CSS@attribute their attributes. "
        "Repeatable.",
        metavar="NAME=CSS",
        repeatable=True,
    )
    format: str = option(
        "",
        choice("markdown", "folder", "jsonl", "parquet"),
        "All pages in a row, a .md file a page, a line a page, or a table. "
        "[default: by the ending of --output]",
        metavar="markdown|folder|jsonl|parquet",
        group="Output",
    )
    output: Path | None = option(
        None,
        options.path,
        "Write to this .jsonl, .parquet or .md file, or else fill this folder.",
        metavar="PATH",
        short="-o",
        group="Output",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "format", _format_for(self.output, self.format))
        if self.select and self.whole_page:
            raise OptionError("whole_page", "a selector says what the content is; give one of them")
        if self.format == "parquet" and not find_spec("pyarrow"):
            raise OptionError("format", "Parquet needs pyarrow: install sitecomb[parquet]")

    @cached_property
    def _asked(self) -> Selectors:
        return Selectors(self.select, self.drop, self.whole_page, list(map(Field.of, self.field)))

    @property
    def home(self) -> Path | None:
        return self.output if self.format == "folder" else None

    @property
    def usual_name(self) -> str:
        return f"text.{self.format}" if self.format in ("jsonl", "parquet") else "text"

    def check_place(self) -> None:
        if self.format in ("folder", "parquet") and self.output in (None, Path("-")):
            raise OptionError("output", f"the format {self.format} cannot go to standard output")

    def refuses(self, kind: FileType, name: str) -> Reason | None:
        # A mirror or an archive holds these beside the pages, and they are nobody's content.
        if kind.extension in ("css", "js") or name == "robots.txt":
            return Reason.NO_TEXT
        return super().refuses(kind, name)

    def effects(self, content: Content) -> Iterable[Effect]:
        if content.capture is None:
            return self.without_body(content)
        from sitecomb.outputs.text import reading

        ocr = self.ocr_models(content.job_languages)
        return reading.effects(self.name, self._asked, content, ocr)

    @property
    def keeps(self) -> Keeps:
        return Keeps.TEXT

    @property
    def chooses_text(self) -> bool:
        return bool(self.select or self.drop or self.whole_page)

    def main_text(self, content: Content) -> str | None:
        row = content.kept(self.cache_key)
        return records.text_in(row) if row else None

    def features(self) -> Sequence["Feature"]:
        from sitecomb.outputs.large_rows import LargeRows

        return [LargeRows()]

    def storage(self, job: Job, state: State, worker: int, staging: Staging) -> Storage | None:
        if self.home is None:
            return None
        from sitecomb.outputs.text.folder import TextFolder

        return TextFolder(job, self.name, self.home, state, worker, staging)

    def writer(self, results: Results, sink: Sink) -> Writer:
        return writers.TextWriter(self, results, sink, self.format, self._asked)

    def empty_file(self) -> bytes:
        return writers.empty_file(self.format, self._asked.fields)

    def entries(self, path: Path) -> Iterator[str]:
        return writers.urls_in(self.format, path)


def _format_for(place: Path | None, stated: str) -> str:
    """Return the format, which for Markdown says whether the place is a file or a folder."""
    if stated not in ("", "markdown") or place is None or place == Path("-"):
        return stated or "markdown"
    ending = place.suffix.lower()
    if os.path.isdir(place):
        return "folder"
    if ending in _FORMATS:
        return stated or _FORMATS[ending]
    if promises_format(place) and not stated:
        raise OptionError(
            "output",
            f"text cannot write a {ending} file; end the name with .jsonl, .parquet or .md, "
            "or with a slash for a folder, or give a format",
        )
    return "markdown" if os.path.exists(place) or promises_format(place) else "folder"
