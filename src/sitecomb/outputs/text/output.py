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
from sitecomb.common.model import Effect, Extract
from sitecomb.config import options
from sitecomb.config.job import Job
from sitecomb.config.options import choice, option
from sitecomb.engine.output.base import Keeps, Storage, Writer
from sitecomb.engine.output.content import Content
from sitecomb.engine.output.result_files import Sink
from sitecomb.engine.output.results import Results
from sitecomb.extract.fetched import Fetched
from sitecomb.outputs.documents import ContentOutput
from sitecomb.outputs.endings import promises_format
from sitecomb.outputs.text import records, writers
from sitecomb.outputs.text.selectors import Field, TextChoices, read_fields, read_selector
from sitecomb.saved.kinds import CHUNK_COLUMNS
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

if TYPE_CHECKING:
    from sitecomb.engine.feature import Feature

_FORMATS = {
    **dict.fromkeys((".md", ".markdown", ".txt"), "markdown"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    ".parquet": "parquet",
    ".csv": "csv",
}
CHUNK_SIZE = 2_000
# Raise this when the same body comes to give another record, so that no 304 keeps an older one.
_WRITER = 3

_content = partial(option, group="Content", shapes_crawl=True)
_selectors = partial(_content, (), options.selectors, metavar="CSS", repeatable=True)
_recent = partial(_content, is_recent=True)


@dataclass(frozen=True, kw_only=True)
class MainText(ContentOutput):
    """Gives the main content of each page and document: whole, in chunks or in rows."""

    name = "text"
    extract = Extract.TREE
    shown_options = ("select", "drop", "each")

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
    each: str | None = _recent(
        None, read_selector, "Give a record for each match, and look for the fields inside it."
    )
    chunks: bool = _recent(False, options.switch, "Give a record for each section.")
    chunk_size: int = _recent(
        CHUNK_SIZE, options.whole(1), "Split a section that has more characters than this."
    )
    no_links: bool = _recent(False, options.switch, "Keep a link's words, without its target.")
    format: str = option(
        "",
        choice("markdown", "folder", "jsonl", "parquet", "csv"),
        "All records in a row, a .md file a page, a line a record, a table, or a table of the "
        "fields alone. [default: by the ending of --output]",
        metavar="markdown|folder|jsonl|parquet|csv",
        group="Output",
    )
    output: Path | None = option(
        None,
        options.path,
        "Write to this .jsonl, .parquet, .csv or .md file, or else fill this folder.",
        metavar="PATH",
        short="-o",
        group="Output",
    )
    delete: bool = option(
        False, options.switch, "In a folder, remove the files of pages that are gone, if unedited."
    )
    max_delete: int | None = option(
        None, options.whole(0), "Remove none if over N would go. [default: half of the files]"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["_stated_format"] = self.format
        object.__setattr__(self, "format", _format_for(self.output, self.format))
        if self.select and self.whole_page:
            raise OptionError("whole_page", "a selector says what the content is; give one of them")
        if self.format == "parquet" and not find_spec("pyarrow"):
            raise OptionError("format", "Parquet needs pyarrow: install sitecomb[parquet]")
        if self.max_delete is not None and not self.delete:
            raise OptionError("max_delete", "it limits deleting, which is off; add --delete")
        self._check_records()

    def _check_records(self) -> None:
        """Refuse options that disagree about what a record is."""
        if self.chunk_size != CHUNK_SIZE and not self.chunks:
            raise OptionError("chunk_size", "it is the size of chunks, which are off; add --chunks")
        if self.each and self.chunks:
            raise OptionError("chunks", "a record is a section or a match of --each; give one")
        if self.format == "csv" and self.chunks:
            raise OptionError("chunks", "CSV holds only fields; write .jsonl or .parquet")
        if self.format == "csv" and not (self.field or self.each):
            raise OptionError("format", "CSV needs --field or --each to say what its columns are")
        if self.format == "folder" and (self.each or self.chunks):
            raise OptionError(
                "each" if self.each else "chunks",
                "a folder has a file for each whole page; end --output with .jsonl or .parquet",
            )
        built_in = ("url",) if self.format == "csv" else records.COLUMNS
        for name, selector, attribute in self._asked.fields:
            if name.lower() in built_in or (self.chunks and name.lower() in CHUNK_COLUMNS):
                raise OptionError("field", f"the name {name.lower()!r} is built in; choose another")
            if not (selector or self.each):
                raise OptionError("field", f"{name}=@{attribute} has no selector; it needs --each")

    @cached_property
    def _asked(self) -> TextChoices:
        fields, size = list(map(Field.of, self.field)), self.chunk_size if self.chunks else 0
        parts = self.select, self.drop, self.whole_page, fields, self.each or ""
        return TextChoices(*parts, no_links=self.no_links, chunk_size=size)

    def key_for(self, url: str, kind: FileType, languages: tuple[str, ...]) -> str:
        return f"{super().key_for(url, kind, languages)}w{_WRITER} "

    def language_weights(self, fetched: Fetched) -> dict[str, int]:
        """Say how much of a page's record is in each language, for `--language` to go by."""
        from sitecomb.outputs.text import rows

        return rows.weigh_languages(self._asked, fetched)

    @property
    def home(self) -> Path | None:
        return self.output if self.format == "folder" else None

    @property
    def usual_name(self) -> str:
        if self.format in ("jsonl", "parquet", "csv"):
            return f"text.{self.format}"
        if self.each or self.chunks:
            return "text.md" if vars(self)["_stated_format"] else "text.jsonl"
        return "text"

    def check_place(self) -> None:
        if self.format in ("folder", "parquet") and self.output in (None, Path("-")):
            raise OptionError("output", f"the format {self.format} cannot go to standard output")
        if self.delete and self.format != "folder":
            raise OptionError("delete", "it is for a folder; a file holds only the present pages")

    def effects(self, content: Content) -> Iterable[Effect]:
        if content.capture is None:
            return self.without_body(content)
        from sitecomb.outputs.text import rows

        ocr = self.ocr_models(content.job_languages)
        return rows.effects(self.name, self._asked, content, ocr)

    @property
    def keeps(self) -> Keeps:
        return Keeps.TEXT

    @property
    def chooses_text(self) -> bool:
        return bool(self.select or self.drop or self.whole_page or self.each)

    def main_text(self, content: Content) -> str | None:
        key = self.key_for(content.url, content.document.type, content.job_languages)
        row = content.kept(key) or content.kept(self.cache_key)
        return records.text_in(row) if row else None

    def features(self) -> Sequence["Feature"]:
        from sitecomb.outputs.files.deleting import Deleting
        from sitecomb.outputs.large_rows import LargeRows

        return [LargeRows(), Deleting(self.name)] if self.delete else [LargeRows()]

    def storage(self, job: Job, state: State, worker: int, staging: Staging) -> Storage | None:
        if self.home is None:
            return None
        from sitecomb.outputs.text.folder import TextFolder

        folder = TextFolder(job, self.name, self.home, state, worker, staging)
        if self.delete:
            folder.delete_gone(self.max_delete)
        return folder

    def writer(self, results: Results, sink: Sink) -> Writer:
        return writers.TextWriter(self, results, sink, self.format, self._asked)

    def empty_file(self) -> bytes:
        return writers.empty_file(self.format, self._asked)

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
            f"text cannot write a {ending} file; end the name with .jsonl, .parquet, .csv or .md, "
            "or with a slash for a folder, or give a format",
        )
    return "markdown" if os.path.exists(place) or promises_format(place) else "folder"
