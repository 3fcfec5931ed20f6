"""The options of `archive`, and what it wants of the engine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sitecomb import limits
from sitecomb.config import options
from sitecomb.config.options import choice, option
from sitecomb.errors import OptionError
from sitecomb.model import Document, Effect, Extract, Need, Row, Task
from sitecomb.outputs.base import Content, Output

_LONGEST_TITLE = 200


def _formats(value: object) -> tuple[str, ...]:
    words = [word for item in options.texts(value) for word in item.split(",") if word.strip()]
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

    output: Path = option(
        Path("archive"), options.path, "Where to write.", metavar="DIR", short="-o", group="Output"
    )
    format: tuple[str, ...] = option(
        ("warc", "wet"),
        _formats,
        "What to write, from warc, wet and wacz.",
        metavar="LIST",
        group="Output",
        repeatable=True,
        shapes_crawl=True,
    )
    wet_file: str | None = option(
        None,
        _file_name,
        "Join the text of a finished crawl into this file, and list failed URLs in <name>.LOG.",
        metavar="FILE",
        group="Output",
        has_flag=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.wet_file and self.format != ("wet",):
            raise OptionError("wet_file", 'it needs format = "wet"')

    @property
    def home(self) -> Path:
        return self.output

    @property
    def writes_warc(self) -> bool:
        return "warc" in self.format or "wacz" in self.format

    @property
    def extract(self) -> Extract:
        return Extract.NOTHING if self.format == ("warc",) else Extract.PROSE

    def writes_text_of(self, document: Document) -> bool:
        return "wet" in self.format and _is_page(document)

    def need(self, task: Task) -> Need:
        return Need.BODY

    def effects(self, content: Content) -> Iterable[Effect]:
        from sitecomb.outputs.archive import records

        capture, document, response = content.capture, content.document, None
        # It shows a later pass that this version was archived, so that a 304 will do.
        yield Row(self.name, "")
        if capture is None:
            return
        if self.writes_warc:
            title = self._title(content)
            append = records.exchange(
                capture, content.new_path, source=document.sha256, title=title
            )
            response = append.entry
            if capture.rendered is not None:
                # It goes first, so that a search of the stream can pass over the page as sent.
                yield records.rendering(capture.rendered, response)
            yield append
        if self.writes_text_of(document):
            yield records.conversion(capture, content.prose(), response, document.sha256)

    def _title(self, content: Content) -> str | None:
        """For the WACZ's list of pages. None keeps a result off that list."""
        if content.document.type.family != "page":
            return None
        is_read = "wacz" in self.format and _is_page(content.document)
        paragraphs = content.prose().paragraphs if is_read else []
        return paragraphs[0].text[:_LONGEST_TITLE] if paragraphs else ""


def archive_among(outputs: Sequence[Output]) -> Archive | None:
    return next((output for output in outputs if isinstance(output, Archive)), None)


def _is_page(document: Document) -> bool:
    is_readable = (document.facts.size or 0) <= limits.PAGE_BYTES
    return document.type.family == "page" and not document.is_listing and is_readable
