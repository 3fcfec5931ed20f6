"""`get`: save each result as a file."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from sitecomb import media, urls
from sitecomb.config import options
from sitecomb.config.job import Job
from sitecomb.config.options import choice, option
from sitecomb.config.secrets import Secrets
from sitecomb.errors import OptionError
from sitecomb.layout import BUILT_IN, CONVERTIBLE, OWN_FOLDER, Layout
from sitecomb.media import FileType
from sitecomb.model import Capture, Document, Effect, Outcome, Place, Reason, SavedFile, Task, Write
from sitecomb.outputs.base import Ending, Output, OutputSummary, Storage, Writer, folder_option
from sitecomb.outputs.checksums.storage import CheckedStorage
from sitecomb.outputs.content import Content
from sitecomb.outputs.files import names
from sitecomb.outputs.files.storage import save
from sitecomb.outputs.mirror import templates
from sitecomb.outputs.mirror.deletion import Deletion
from sitecomb.outputs.result_files import Sink
from sitecomb.outputs.results import Results
from sitecomb.store.frontier import Record
from sitecomb.store.staging import Staging
from sitecomb.store.state import State
from sitecomb.units import show_count

_ADOPTED = b""  # the content of a write whose file is already in place


@dataclass(frozen=True, kw_only=True)
class Files(Output):
    name = "get"

    saves_files = syncs = True
    usual_name = "files"
    shown_options = ("layout",)

    output: Path = folder_option("downloads", "Where to save.")
    layout: str = option(
        "tree",
        choice(*BUILT_IN),
        "DIR/<host>/<path>, or DIR/<extension>/<name>.",
        shapes_crawl=True,
    )
    cut_dirs: int | None = option(
        None,
        options.whole(0, 1000),
        "Leave out the host's folder and N more.",
        shapes_crawl=True,
        is_recent=True,
    )
    recheck: bool = option(
        False, options.switch, "Ask about every file, even if its listing shows no change."
    )
    convert_links: bool = option(
        False,
        options.switch,
        "Rewrite links in HTML and CSS, so that the mirror can be browsed from disk.",
        shapes_crawl=True,
    )
    delete: bool = option(
        False, options.switch, "Remove the files that the server no longer has, if unedited."
    )
    max_delete: int | None = option(
        None, options.whole(0), "Remove none if over N would go. [default: half of the files]"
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
        if self.cut_dirs is not None and (self.path_template or self.layout != Files.layout):
            raise OptionError("cut_dirs", "it works on the tree layout only")
        if self.sidecar_text != Files.sidecar_text and not self.sidecar_path:
            raise OptionError("sidecar_text", 'it needs a sidecar_path, such as "{file}.txt"')
        if self.max_delete is not None and not self.delete:
            raise OptionError("max_delete", "it limits deleting, which is off; add --delete")

        object.__setattr__(self, "removes_gone", self.delete)
        # From disk, listings are the way from a folder to its files.
        object.__setattr__(self, "takes_listings", self.convert_links)
        object.__setattr__(self, "opens_listed_pages", self.walk_listed_pages)
        object.__setattr__(self, "asks_about_all", self.recheck)

    @property
    def home(self) -> Path:
        return self.output

    @property
    def file_layout(self) -> Layout:
        """How its files are named."""
        name = self.layout if self.cut_dirs is None else f"tree, cut by {self.cut_dirs}"
        return Layout(self.path_template or name, self.sidecar_path, self.convert_links)

    def place_of(self, url: str, kind: FileType, suggested: str | None) -> Place:
        """Name a file by the layout."""
        if self.layout == "type":
            return names.by_type(url, kind, suggested)
        place = names.in_tree(url, kind, suggested)
        if self.cut_dirs is None:
            return place
        return place._replace(folders=place.folders[1 + self.cut_dirs :])

    def storage(self, job: Job, state: State, worker: int, staging: Staging) -> Storage:
        storage = _MirrorStorage(self.name, self.output, state, worker, staging, self.file_layout)
        storage.secrets, storage.files = job.logins.secrets, self
        storage.deletion = Deletion(storage.store, state, self.max_delete) if self.delete else None
        return storage

    def writer(self, results: Results, sink: Sink) -> Writer:
        return _MirrorWriter(self, results, sink)

    def effects(self, content: Content) -> Iterable[Effect]:
        if not content.capture:
            return
        if content.capture.is_borrowed:
            document = content.document
            yield Write(
                self.name, _ADOPTED, (document.facts.size, document.sha256, document.type.mime)
            )
            return
        values = templates.values_of(content) if self.path_template or self.sidecar_path else {}
        if self.path_template:
            place = templates.place(self.path_template, values)
        else:
            place = self.place_of(content.url, content.document.type, content.suggested_name)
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
    files: Files
    deletion: Deletion | None

    def open(self) -> None:
        super().open()
        files = self.files
        is_plain = not (files.path_template or files.sidecar_path or files.convert_links)
        # Or a first run would look on disk for each file in vain.
        has_files = any(entry.name != OWN_FOLDER for entry in files.output.iterdir())
        self._may_adopt = is_plain and has_files

    def unclaimed(self, url: str) -> tuple[str, os.stat_result] | None:
        # A page's request would cost as much as the question, and wget may have rewritten it.
        name = urls.name(url)
        if not (self._may_adopt and name) or urls.query(url) or media.names_page(name):
            return None
        path = self._plain_path(url)
        status = self.store.unclaimed(url, path)
        return status and (self.store.folder.on_disk(path), status)

    def commit(self, record: Record, outcome: Outcome, twin: str | None) -> None:
        for write in outcome.effects:
            if isinstance(write, Write) and (write.output, write.content) == (self._name, _ADOPTED):
                path = self._plain_path(record.url)
                if not self.store.claim(SavedFile(record.url, path, *write.details)):
                    outcome.reason, outcome.detail = Reason.UNSAVABLE, f"{path} is another URL's"
                return
        super().commit(record, outcome, twin)

    def _plain_path(self, url: str) -> str:
        place = self.files.place_of(url, media.by_name(urls.name(url)), None)
        return "/".join((*place.folders, place.name))

    def copy_of(self, url: str, sha256: str) -> Callable[[], bytes | None] | None:
        return self.store.copy_of(url, sha256)

    def doubts(self) -> list[str]:
        return self.deletion.doubts() if self.deletion else []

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
            is_deleted = self.deletion is None or self.deletion.run(ending)
            is_converted = self.store.conversions.is_empty or self._convert(ending)
        finally:
            is_listed = super().finish(ending)
        return is_deleted and is_converted and is_listed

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
