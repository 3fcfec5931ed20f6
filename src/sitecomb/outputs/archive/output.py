"""The options of `archive`, and what it wants of the engine."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from sitecomb.common.errors import OptionError
from sitecomb.common.model import Capture, Effect, Extract, Row, Write
from sitecomb.common.units import show_count
from sitecomb.config import options
from sitecomb.config.job import Job
from sitecomb.config.options import choice, option
from sitecomb.engine.output.base import Keeps, Output, OutputSummary, Storage, Writer, folder_option
from sitecomb.engine.output.content import Content
from sitecomb.engine.output.result_files import Sink
from sitecomb.engine.output.results import Results
from sitecomb.outputs.archive.index import Append
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

if TYPE_CHECKING:
    from sitecomb.engine.feature import Feature

_LONGEST_TITLE = 200


def _formats(value: object) -> tuple[str, ...]:
    words = options.listed(value)
    if not words:
        raise ValueError("name at least one of warc, wet, wacz")
    return tuple(sorted(set(map(choice("warc", "wet", "wacz"), words))))


def _file_name(value: object) -> str:
    """Kept as text, as it is relative to the archive's folder and not to the working one."""
    return str(options.path(value))


@dataclass(frozen=True, kw_only=True)
class Archive(Output):
    name = "archive"
    takes_listings = True
    keeps_rows = True

    # Or pages would replay without their images and styles.
    job_defaults: ClassVar = {"external": "assets"}

    output: Path = folder_option("archive", "Where to write.")
    format: tuple[str, ...] = option(
        ("warc", "wet"),
        _formats,
        "What to write, from warc, wet and wacz.",
        metavar="LIST",
        repeatable=True,
        shapes_crawl=True,
    )
    wet_file: str | None = option(
        None,
        _file_name,
        "Join the text of a finished crawl into this file, and list failed URLs in <name>.LOG.",
        metavar="FILE",
        has_flag=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.wet_file and self.format != ("wet",):
            raise OptionError("wet_file", 'it needs format = "wet"')

    @property
    def records_responses(self) -> bool:
        return self.format != ("wet",)

    @property
    def extract(self) -> Extract:
        return Extract.PROSE if self.format != ("warc",) else Extract.NOTHING

    @property
    def keeps(self) -> Keeps:
        return Keeps.BODY if self.records_responses else Keeps.TEXT

    @property
    def home(self) -> Path:
        return self.output

    def features(self) -> Sequence["Feature"]:
        from sitecomb.outputs.archive.feature import Exchanges

        return [Exchanges()]

    def storage(self, job: Job, state: State, worker: int, staging: Staging) -> Storage:
        from sitecomb.outputs.archive.storage import ArchiveStorage

        return ArchiveStorage(job, state, worker, self.output, self.format, self.wet_file)

    def writer(self, results: Results, sink: Sink) -> Writer:
        return _ArchiveWriter(self, results, sink)

    def record(self, capture: Capture, new_path: Callable[[], str], *, is_data: bool) -> Write:
        from sitecomb.outputs.archive import records

        if capture.head.status == 304 and capture.original:
            return self._write(records.not_modified(capture.url, capture.head, capture.original))
        append = records.exchange(capture, new_path)
        return self._write(records.as_data(append, capture) if is_data else append)

    def effects(self, content: Content) -> Iterable[Effect]:
        from sitecomb.outputs.archive import records

        capture, document, response = content.capture, content.document, None
        # It shows a later pass that this version was archived, so that a 304 will do.
        yield Row(self.name, "")
        if capture is None:
            return
        if self.records_responses:
            is_read = "wacz" in self.format and records.has_text(document)
            title = _title(content, is_read) if document.type.family == "page" else None
            append = records.exchange(
                capture, content.new_path, source=document.sha256, title=title
            )
            response = append.entry
            if capture.rendered is not None:
                # It goes first, so that a search of the stream can pass over the page as sent.
                yield self._write(records.rendering(capture.rendered, response))
            yield self._write(append)
        if "wet" in self.format and records.has_text(document):
            yield self._write(
                records.conversion(capture, content.prose(), response, document.sha256)
            )

    def _write(self, append: Append) -> Write:
        return Write(self.name, append.members, (append.series, append.length, append.entry))


class _ArchiveWriter(Writer):
    def summary(self) -> OutputSummary:
        urls = show_count(self.results.count(), "URL")
        return OutputSummary(f"{urls} archived in {self.output.home}")


def _title(content: Content, is_read: bool) -> str:
    """Return a page's name for the WACZ's list of pages."""
    paragraphs = content.prose().paragraphs if is_read else []
    return content.hide(paragraphs[0].text)[:_LONGEST_TITLE] if paragraphs else ""
