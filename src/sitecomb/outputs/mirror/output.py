"""`get`: save each result as a file."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sitecomb import media, urls
from sitecomb.config import options
from sitecomb.config.options import choice, option
from sitecomb.errors import OptionError
from sitecomb.layout import BUILT_IN, CONVERTIBLE, Layout
from sitecomb.model import Capture, Effect, Need, Task
from sitecomb.outputs.base import Content, Destination, Output
from sitecomb.outputs.files import names
from sitecomb.outputs.mirror import templates


@dataclass(frozen=True, kw_only=True)
class Files(Output):
    name = "get"

    output: Path = option(
        Path("downloads"), options.path, "Where to save.", metavar="DIR", short="-o", group="Output"
    )
    layout: str = option(
        "tree",
        choice(*BUILT_IN),
        "DIR/<host>/<path>, or DIR/<extension>/<name>.",
        metavar="tree|type",
        group="Output",
        shapes_crawl=True,
    )
    convert_links: bool = option(
        False,
        options.switch,
        "Rewrite links in HTML and CSS, so that the mirror can be browsed from disk.",
        group="Output",
        shapes_crawl=True,
    )
    path_template: str | None = option(
        None,
        templates.path_template,
        "Each file's path under the output folder, in place of a layout.",
        group="Output",
        shapes_crawl=True,
        has_flag=False,
    )
    sidecar_path: str | None = option(
        None,
        templates.sidecar_path,
        "Where to write a file that describes each download.",
        group="Output",
        shapes_crawl=True,
        has_flag=False,
    )
    sidecar_text: str = option(
        "url={url}\ncontent-type={content_type}\nsha256={sha256}\ntime={time}\n",
        templates.sidecar_text,
        "What that file says.",
        group="Output",
        has_flag=False,
    )

    walk_listed_pages: bool = option(
        True,
        options.switch,
        "Follow the links in the HTML files that a directory listing names.",
        group="Output",
        shapes_crawl=True,
        has_flag=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.path_template and self.layout != Files.layout:
            raise OptionError("path_template", "it takes the place of layout; give one of them")
        if self.sidecar_text != Files.sidecar_text and not self.sidecar_path:
            raise OptionError("sidecar_text", 'it needs a sidecar_path, such as "{file}.txt"')

    @cached_property
    def destination(self) -> Destination:
        layout = Layout(self.path_template or self.layout, self.sidecar_path, self.convert_links)
        return Destination(self.output, layout)

    @property
    def opens_listed_pages(self) -> bool:
        return self.walk_listed_pages

    @property
    def takes_listings(self) -> bool:
        """From disk, they are the way from a folder to its files."""
        return self.convert_links

    def need(self, task: Task) -> Need:
        return Need.BODY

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
        yield place


def _source(url: str, capture: Capture) -> tuple[str, str | None]:
    """Links are relative to where the file came from. A mirror's query may be a signature."""
    base = (
        url
        if urls.without_tokens(capture.url) == urls.without_tokens(url)
        else capture.url.partition("?")[0]
    )
    return base, media.charset(capture.head.get("content-type"))
