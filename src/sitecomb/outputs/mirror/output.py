"""`get`: save each result as a file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sitecomb.common import media, urls
from sitecomb.common.errors import OptionError
from sitecomb.common.layout import BUILT_IN, CONVERTIBLE, Layout
from sitecomb.common.media import FileType
from sitecomb.common.model import Capture, Effect, Need, Place, Row, Task, Write
from sitecomb.common.units import parse_duration, show_count
from sitecomb.config import options
from sitecomb.config.job import Job
from sitecomb.config.options import choice, option
from sitecomb.engine.output.base import Keeps, Output, OutputSummary, Storage, Writer, folder_option
from sitecomb.engine.output.content import Content
from sitecomb.engine.output.result_files import Sink
from sitecomb.engine.output.results import Results
from sitecomb.outputs.files.storage import headers_for, save
from sitecomb.outputs.mirror import retention, templates
from sitecomb.outputs.mirror.dry_run.results import DryRunStorage, DryRunWriter
from sitecomb.outputs.mirror.storage import ADOPTED, MirrorStorage
from sitecomb.store.files import names
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

if TYPE_CHECKING:
    from sitecomb.engine.feature import Feature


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
    cut_dirs: int | None = option(
        None,
        options.whole(0, 1000),
        "Leave out the host's folder and N more.",
        shapes_crawl=True,
        is_recent=True,
    )
    names: str | None = option(
        None,
        choice("exact", "portable"),
        "Keep the server's names where this disk can, or use names that suit every system. "
        "[default: exact for the files of a listing]",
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
    keep_versions: str = option(
        "90d", retention.period, "Keep what is replaced or deleted for this long; 0 keeps none."
    )
    keep_versions_size: int | None = option(
        None,
        retention.size,
        "The most that those versions take. [default: 1GB, or a quarter of the mirror if more]",
    )
    dry_run: bool = option(
        False, options.switch, "Print what would be fetched and deleted, and change nothing."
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
        if self.names == "exact" and self.path_template:
            raise OptionError("names", "a path_template gives portable names only")
        if self.sidecar_text != Files.sidecar_text and not self.sidecar_path:
            raise OptionError("sidecar_text", 'it needs a sidecar_path, such as "{file}.txt"')
        if self.max_delete is not None and not self.delete:
            raise OptionError("max_delete", "it limits deleting, which is off; add --delete")

    @property
    def takes_listings(self) -> bool:
        # From disk, listings are the way from a folder to its files.
        return self.convert_links

    @property
    def opens_listed_pages(self) -> bool:
        return self.walk_listed_pages

    @property
    def keeps(self) -> Keeps:
        return Keeps.BODY

    @property
    def home(self) -> Path:
        return self.output

    @property
    def file_layout(self) -> Layout:
        """How its files are named."""
        name = self.layout if self.cut_dirs is None else f"tree, cut by {self.cut_dirs}"
        keeps = parse_duration(self.keep_versions) > 0 and self.keep_versions_size != 0
        return Layout(self.path_template or name, self.sidecar_path, self.convert_links, keeps)

    @property
    def _tree_name(self) -> str | None:
        """This is the name of its layout, if that follows the server's folders."""
        return None if self.path_template or self.layout == "type" else self.file_layout.name

    def place_of(self, url: str, kind: FileType, suggested: str | None) -> Place:
        """Name a file by the layout."""
        if self.layout == "type":
            return names.by_type(url, kind, suggested)
        place = names.in_tree(url, kind, suggested)
        if self.cut_dirs is None:
            return place
        return place._replace(folders=place.folders[1 + self.cut_dirs :])

    def check_job(self, job: Job, outputs: Sequence[Output]) -> None:
        if self.dry_run and (len(outputs) > 1 or (job.state and not job.state_folder)):
            raise OptionError("dry_run", "it cannot be used with another output or a shared state")

    def need(self, task: Task) -> Need:
        return Need.HEADERS if self.dry_run else Need.BODY

    def features(self) -> Sequence["Feature"]:
        from sitecomb.outputs.mirror.feature import Mirror
        from sitecomb.outputs.mirror.sync.feature import Sync

        features = [
            Mirror(self.name, self._tree_name, self.cut_dirs),
            Sync(self.name, recheck=self.recheck),
        ]
        if self.delete:
            from sitecomb.outputs.files.deleting import Deleting

            features.append(Deleting(self.name))
        if self.dry_run:
            from sitecomb.outputs.mirror.dry_run.feature import DryRun

            features.append(DryRun())
        return features

    def storage(self, job: Job, state: State, worker: int, staging: Staging) -> Storage:
        kind = DryRunStorage if self.dry_run else MirrorStorage
        storage = kind(self.name, self.output, state, worker, staging, self.file_layout)
        is_plain = not (self.path_template or self.sidecar_path or self.convert_links)
        storage.secrets = job.logins.secrets
        storage.names, storage.cut_dirs = self.names, self.cut_dirs
        storage.plain_place = self._plain_place if is_plain else None
        if self.delete:
            storage.delete_gone(self.max_delete)
        limits = parse_duration(self.keep_versions), self.keep_versions_size
        storage.retention = retention.Retention(storage.store, *limits)
        return storage

    def writer(self, results: Results, sink: Sink) -> Writer:
        return (DryRunWriter if self.dry_run else _MirrorWriter)(self, results, sink)

    def effects(self, content: Content) -> Iterable[Effect]:
        document, capture = content.document, content.capture
        if capture and capture.is_adopted:
            size, mime = capture.size, document.type.mime
            headers = headers_for(content, None, size, mime)
            yield Write(self.name, ADOPTED, (size, document.sha256, mime, headers))
        elif self.dry_run:
            yield Row(self.name, "")
        elif capture:
            yield self._saving(content, capture)

    def _saving(self, content: Content, capture: Capture) -> Write:
        values = templates.values_of(content) if self.path_template or self.sidecar_path else {}
        if self.path_template:
            place = templates.place(self.path_template, values)
        else:
            place = self.place_of(content.url, content.document.type, content.suggested_name)
        if self.convert_links:
            place = names.for_browsers(place, content.url, content.document.type.mime)
            if content.document.type.mime in CONVERTIBLE:
                place = place._replace(source=_source(content.url, capture))
        if self.sidecar_path:
            values |= {"sidecar_path": self.sidecar_path, "sidecar_text": self.sidecar_text}
            place = place._replace(sidecar=values)
        # From disk, a page's scripts could not run. A file named as XHTML must not hold HTML.
        mime = content.document.type.mime
        rendered = capture.rendered if place.source and mime == "text/html" else None
        if place.source and rendered is not None:
            place = place._replace(source=(place.source[0], "utf-8"))
        return save(self.name, content, place, rendered, mime)

    def _plain_place(self, url: str) -> Place:
        return self.place_of(url, media.by_name(urls.name(url)), None)


class _MirrorWriter(Writer):
    def summary(self) -> OutputSummary:
        headline = f"{show_count(self.results.saved(), 'file')} in {self.output.home}"
        notes, warnings = retention.summary(self.results.state, self.output.home)
        return OutputSummary(headline, warnings, notes=notes)


def _source(url: str, capture: Capture) -> tuple[str, str | None]:
    """Links are relative to where the file came from. A mirror's query may be a signature."""
    base = (
        url
        if urls.without_tokens(capture.url) == urls.without_tokens(url)
        else capture.url.partition("?")[0]
    )
    return base, media.charset(capture.head.get("content-type"))
