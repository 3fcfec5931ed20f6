"""`get`: save each result as a file."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sitecomb import media, urls
from sitecomb.config import options
from sitecomb.config.job import Job
from sitecomb.config.options import choice, option
from sitecomb.config.secrets import Secrets
from sitecomb.errors import OptionError
from sitecomb.layout import BUILT_IN, CONVERTIBLE, Layout
from sitecomb.model import Capture, Document, Effect, Place, Reason, SavedFile, Task
from sitecomb.outputs.base import Ending, Output, OutputSummary, Storage, Writer, folder_option
from sitecomb.outputs.checksums.storage import CheckedStorage
from sitecomb.outputs.content import Content
from sitecomb.outputs.files import names
from sitecomb.outputs.files.storage import save
from sitecomb.outputs.mirror import templates
from sitecomb.outputs.result_files import Sink
from sitecomb.outputs.results import Results
from sitecomb.store.frontier import Record
from sitecomb.store.staging import Staging
from sitecomb.store.state import State
from sitecomb.units import show_count


@dataclass(frozen=True, kw_only=True)
class Files(Output):
    name = "get"

    saves_files = True
    usual_name = "files"
    shown_options = ("layout",)

    output: Path = folder_option("downloads", "Where to save.")
    layout: str = option(
        "tree",
        choice(*BUILT_IN),
        "DIR/<host>/<path>, or DIR/<extension>/<name>.",
        shapes_crawl=True,
    )
    convert_links: bool = option(
        False,
        options.switch,
        "Rewrite links in HTML and CSS, so that the mirror can be browsed from disk.",
        shapes_crawl=True,
    )
    path_template: str | None = option(
        None,
        templates.path_template,
        "Each file's path under the output folder, in place of a layout.",
        shapes_crawl=True,
        has_flag=False,
    )
    sidecar_path: str | None = option(
        None,
        templates.sidecar_path,
        "Where to write a file that describes each download.",
        shapes_crawl=True,
        has_flag=False,
    )
    sidecar_text: str = option(
        "url={url}\ncontent-type={content_type}\nsha256={sha256}\ntime={time}\n",
        templates.sidecar_text,
        "What that file says.",
        has_flag=False,
    )

    walk_listed_pages: bool = option(
        True,
        options.switch,
        "Follow the links in the HTML files that a directory listing names.",
        shapes_crawl=True,
        has_flag=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.path_template and self.layout != Files.layout:
            raise OptionError("path_template", "it takes the place of layout; give one of them")
        if self.sidecar_text != Files.sidecar_text and not self.sidecar_path:
            raise OptionError("sidecar_text", 'it needs a sidecar_path, such as "{file}.txt"')

        # From disk, listings are the way from a folder to its files.
        object.__setattr__(self, "takes_listings", self.convert_links)
        object.__setattr__(self, "opens_listed_pages", self.walk_listed_pages)

    @property
    def home(self) -> Path:
        return self.output

    @property
    def file_layout(self) -> Layout:
        """How its files are named."""
        return Layout(self.path_template or self.layout, self.sidecar_path, self.convert_links)

    def storage(self, job: Job, state: State, worker: int, staging: Staging) -> Storage:
        storage = _MirrorStorage(self.name, self.output, state, worker, staging, self.file_layout)
        storage.secrets = job.logins.secrets
        return storage

    def writer(self, results: Results, sink: Sink) -> Writer:
        return _MirrorWriter(self, results, sink)

    def effects(self, content: Content) -> Iterable[Effect]:
        if not content.capture:
            return
        values = templates.values_of(content) if self.path_template or self.sidecar_path else {}
        if self.path_template:
            place = templates.place(self.path_template, values)
        else:
            name = names.in_tree if self.layout == "tree" else names.by_type
            place = name(content.url, content.document.type, content.suggested_name)
        if self.convert_links:
            place = names.for_browsers(place, content.url, content.document.type)
            if content.document.type.mime in CONVERTIBLE:
                place = place._replace(source=_source(content.url, content.capture))
        if self.sidecar_path:
            values |= {"sidecar_path": self.sidecar_path, "sidecar_text": self.sidecar_text}
            place = place._replace(sidecar=values)
        # From disk, a page's scripts could not run. A file named as XHTML must not hold HTML.
        mime = content.document.type.mime
        rendered = content.capture.rendered if place.source and mime == "text/html" else None
        if place.source and rendered is not None:
            place = place._replace(source=(place.source[0], "utf-8"))
        yield save(self.name, content, place, rendered, mime)


class _MirrorStorage(CheckedStorage):
    secrets: Secrets

    def can_reuse(self, task: Task, url: str, document: Document) -> bool:
        return self.holds(task, document.sha256)

    def is_needless(self, record: Record, file: SavedFile, place: Place, twin: str | None) -> bool:
        # A page is saved as rendered, and a refresh that fails at that must keep it.
        saved = record.reason is Reason.UNRENDERED and place.source and self.store.saved(file.url)
        if saved and self.store.is_there(saved):
            return True
        return super().is_needless(record, file, place, twin)

    def place_beside(self, record: Record, place: Place, path: str) -> None:
        if place.sidecar and self.store.sidecars:
            staged, frontier = self.staging.new_path(), self._state.frontier
            sidecar = templates.stage_sidecar(place.sidecar, path, record, frontier, staged)
            self.store.sidecars.place(*sidecar, staged)

    def finish(self, ending: Ending) -> bool:
        try:
            is_converted = self.store.conversions.is_empty or self._convert(ending)
        finally:
            is_listed = super().finish(ending)
        return is_converted and is_listed

    def _convert(self, ending: Ending) -> bool:
        from sitecomb.outputs.mirror.converter import Converter

        parts = self.store, self._state, self.staging, self.secrets, ending
        return not ending.must_stop() and Converter(*parts).run()


class _MirrorWriter(Writer):
    def summary(self) -> OutputSummary:
        return OutputSummary(f"{show_count(self.results.saved(), 'file')} in {self.output.home}")


def _source(url: str, capture: Capture) -> tuple[str, str | None]:
    """Links are relative to where the file came from. A mirror's query may be a signature."""
    base = (
        url
        if urls.without_tokens(capture.url) == urls.without_tokens(url)
        else capture.url.partition("?")[0]
    )
    return base, media.charset(capture.head.get("content-type"))
