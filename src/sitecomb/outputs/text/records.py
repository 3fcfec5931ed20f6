"""The rows that wait in the state, and the records that are made of them."""

import base64
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sitecomb.common import urls
from sitecomb.common.model import Reason
from sitecomb.engine.output.results import Results
from sitecomb.saved.kinds import CHUNK_COLUMNS, DESCRIBING, is_chunk

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# In the order in which they are written. A chunk's, and then the user's own, precede the last two.
COLUMNS = ("url", "aliases", *DESCRIBING, "markdown", "text")
OWN_MARK = "="  # no field's name has it
_OLDER_CAPTURE = re.compile(r"https?://[^#]*#\d{4}-\d\d-\d\dT")


def key_of(field: str) -> str:
    """Return the key of a user's field in a record. In CSV, it may have a built-in one's name."""
    return OWN_MARK + field if field in COLUMNS else field


def pack(
    digest: str,
    matched: Sequence[str] | None,
    records: Sequence[tuple[str, Mapping[str, object]]],
    *,
    has_unread_cover: bool = False,
) -> str:
    """Return the row of one result, given the fragment and the fields of each of its records.

    Results with one `digest` have the same content. `matched` names the options whose selectors
    matched, and is None unless it is a page.
    """
    lines = (fragment.encode() + _as_json(values) for fragment, values in records)
    # The text repeats the Markdown, from further back than deflate can see.
    packed = base64.b64encode(zstd.compress(b"\n".join(lines), 1)).decode()
    cover = "true, " * has_unread_cover
    return f'[{json.dumps(digest if records else "")}, {json.dumps(matched)}, {cover}"{packed}"]'


def text_in(row: str) -> str:
    """Return the title, the user's own fields and the text in a row."""
    lines: list[str] = []
    for number, record in enumerate(_unpack("", [], json.loads(row)[-1])):
        values = record.as_dict()
        own = {key.removeprefix(OWN_MARK): values[key] for key in values if key not in COLUMNS}
        if is_chunk(values):
            own = {} if number else {k: v for k, v in own.items() if k not in CHUNK_COLUMNS}
        lines += [] if number else [values.get("title") or ""]
        for key, found in own.items():
            lines += (f"{key}: {text}" for text in (found if isinstance(found, list) else [found]))
        lines.append(values.get("text", ""))
    return "\n".join(lines)


class CorpusRecord(NamedTuple):
    """A page or document, or a chunk or row of one, with the other URLs that have its content."""

    url: str
    aliases: list[str]
    values: bytes  # the other fields, as JSON

    def as_json(self) -> bytes:
        """Return it as one line, without the cost of parsing what is JSON already."""
        names = _as_json({"url": self.url, "aliases": self.aliases})
        return b"".join((names[:-1], b", ", memoryview(self.values)[1:]))

    def as_dict(self) -> dict[str, Any]:
        """Return its fields by name."""
        return {"url": self.url, "aliases": self.aliases, **json.loads(self.values)}


def _unpack(url: str, aliases: list[str], packed: str) -> Iterator[CorpusRecord]:
    for line in filter(None, zstd.decompress(base64.b64decode(packed)).split(b"\n")):
        start = line.index(b'{"') if line.startswith(b"#") else 0
        yield CorpusRecord(url + line[:start].decode(), aliases, line[start:])


class Corpus:
    """The records of a pass in order of URL, which is the same however the crawl went."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.pages = 0
        self.written = 0  # how many records have been yielded
        self.empty: set[str] = set()  # the URLs that have no content
        self.with_unread_cover: set[str] = set()
        self.matched: set[str] = set()
        self.owners: dict[str, str] = {}  # for each alias, the URL of its record
        self._urls: list[str] = []
        groups = defaultdict(list)
        for url, digest, matched, _ in self._rows():
            self.pages += matched is not None
            self.matched.update(matched or ())
            if digest:
                self._urls.append(url)
                groups[digest].append(url)
            else:
                self.empty.add(url)
        self.count = len(groups)
        self._find_aliases(group for group in groups.values() if len(group) > 1)

    def __iter__(self) -> Iterator[CorpusRecord]:
        aliases = defaultdict(list)
        for alias, owner in sorted(self.owners.items()):
            aliases[owner].append(alias)
        for url, digest, _, packed in self._rows():
            if digest and url not in self.owners:
                for record in _unpack(url, aliases.get(url, []), packed):
                    self.written += 1
                    yield record

    def urls(self) -> Iterator[str]:
        """Yield the URL of each record, without reading the rows again."""
        return (url for url in self._urls if url not in self.owners)

    def _rows(self) -> Iterator[tuple[str, str, list[str] | None, str]]:
        for result in self._results.by_url():
            if _OLDER_CAPTURE.match(result.url):
                continue
            # Base64 has nothing in it to unescape, and is nearly all of the row.
            start = result.data.rindex('"', 0, -2) + 1
            digest, matched, *cover, _ = json.loads(result.data[:start] + '"]')
            if cover:
                self.with_unread_cover.add(result.url)
            yield result.url, digest, matched, result.data[start:-2]

    def _find_aliases(self, groups: Iterable[list[str]]) -> None:
        for group in groups:
            owner = min(group, key=len)
            self.owners.update((url, owner) for url in group if url != owner)
        for index, _ in self._results.problems([Reason.DUPLICATE]):
            folder = urls.folder(index)
            self.owners[index] = self.owners.get(folder, folder)


def _as_json(value: object) -> bytes:
    # Some readers of lines take these two for line ends.
    written = json.dumps(value, ensure_ascii=False)
    return (
        written.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").encode(errors="replace")
    )
