"""Templates for the paths of saved files, and for the sidecar that describes each."""

import hashlib
import string
import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from sitecomb.common import limits, media, urls
from sitecomb.common.model import Place, Reason, SavedFile
from sitecomb.common.units import printable
from sitecomb.config import options
from sitecomb.engine.output.content import Content
from sitecomb.store.files import names
from sitecomb.store.frontier import Frontier, Record

_OF_A_PATH = ("host", "site", "path", "name", "ext", "url_md5", "sha256", "time")
_OF_A_SIDECAR_PATH = (*_OF_A_PATH, "file", "file_name")
_OF_THE_ANSWER = ("url", "fetched_url", "content_type", "size", "seconds")
_OF_THE_CRAWL = ("linked_url", "id", "depth")


_Reader = Callable[[object], str]


def _template(fields: tuple[str, ...], *, is_path: bool) -> _Reader:
    def read(value: object) -> str:
        template = options.text(value)
        used = [part[1:] for part in string.Formatter().parse(template) if part[1] is not None]
        for field, style, conversion in used:
            if field not in fields:
                advice = options.nearest(field or "", fields) or f"; there are {', '.join(fields)}"
                raise ValueError(f"{{{field}}} is not a field{advice}")
            if conversion or (style and (field != "time" or "{" in style)):
                raise ValueError("only {time} takes a format, as in {time:%Y-%m-%d}")
        sample = _fill(template, dict.fromkeys(fields, "x") | {"time": "2000-01-01"})
        is_relative = not {"", ".", ".."} & set(sample.split("/")) and sample[1:3] != ":/"
        if is_path and not (is_relative and "\\" not in sample and sample.isprintable()):
            raise ValueError("expected a file's path inside the output folder, with / in it")
        if is_path and not used:
            raise ValueError("it has no field, so every file would get the same name")
        return template

    return read


path_template: _Reader = _template(_OF_A_PATH, is_path=True)
sidecar_path: _Reader = _template(_OF_A_SIDECAR_PATH, is_path=True)
sidecar_text: _Reader = _template(
    (*_OF_A_SIDECAR_PATH, *_OF_THE_ANSWER, *_OF_THE_CRAWL), is_path=False
)


def values_of(content: Content) -> dict[str, str]:
    """Those that a path may use are safe in one already."""
    url, document, capture = content.url, content.document, content.capture
    assert capture
    in_tree = names.in_tree(url, document.type, content.suggested_name)
    host = urls.host(url).replace(":", "_")
    return {
        "host": host,
        "site": urls.site(url),
        "path": "/".join((*in_tree.folders[1:], in_tree.name)),
        "name": in_tree.name,
        "ext": document.type.extension or media.extension(in_tree.name) or "bin",
        "url_md5": hashlib.md5(url.encode(), usedforsecurity=False).hexdigest(),
        "sha256": document.sha256 or "",
        "time": datetime.now().astimezone().isoformat(timespec="seconds"),
        "url": url,
        "fetched_url": capture.url,
        "content_type": printable(capture.head.get("content-type")),
        "size": str(document.facts.size),
        "seconds": f"{capture.seconds:.3f}",
    }


def place(template: str, values: dict[str, str]) -> Place:
    path = _fill(template, values)
    return names.at(path.replace(":", "_") if sys.platform == "win32" else path, values["url"])


def _fill(template: str, values: dict[str, str]) -> str:
    return template.format_map(values | {"time": datetime.fromisoformat(values["time"])})


def stage_sidecar(
    values: dict[str, str], file: str, record: Record, frontier: Frontier, staged: str
) -> tuple[SavedFile, Place]:
    """Write the sidecar of the file at that path, and return its facts and where it goes."""
    values = values | {
        "file": file,
        "file_name": file.rpartition("/")[2],
        "id": str(record.id),
        "depth": str(min(record.depth, record.depth_away)),
        "linked_url": _before_redirects(record, frontier),
    }
    text = _fill(values["sidecar_text"], values).encode()
    Path(staged).write_bytes(text)
    sha256 = hashlib.sha256(text).hexdigest()
    return SavedFile(record.url, "", len(text), sha256, "text/plain"), place(
        values["sidecar_path"], values
    )


def _before_redirects(record: Record, frontier: Frontier) -> str:
    for _ in range(min(record.redirects, limits.REDIRECTS)):
        parent = frontier.get(record.parent) if record.parent else None
        if parent is None or parent.reason is not Reason.REDIRECT:
            break
        record = parent
    return record.url
