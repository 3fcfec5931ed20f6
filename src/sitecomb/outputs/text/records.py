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

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# In the order in which they are written. The user's own fields come before the last two.
COLUMNS = (
    *("url", "aliases", "type", "fetched_at", "sha256"),
    *("title", "author", "published", "language", "markdown", "text"),
)
_OLDER_CAPTURE = re.compile(r"https?://[^#]*#\d{4}-\d\d-\d\dT")


def pack(digest: str, matched: Sequence[str] | None, values: Mapping[str, object]) -> str:
    """Return the row of one result.

    Results with one `digest` have the same content, and an empty one means that there is none.
    `matched` names the options whose selectors matched, and is None unless it is a page.
    """
    # The text repeats the Markdown, from further back than deflate can see.
    packed = zstd.compress(_as_json(values), 1)
    return f'[{json.dumps(digest)}, {json.dumps(matched)}, "{base64.b64encode(packed).decode()}"]'


def text_in(row: str) -> str:
    """Return the title, the user's own fields and the text in a row."""
    values = CorpusRecord("", [], json.loads(row)[2]).as_dict()
    fields = [f"{key}: {text}" for key in values if key not in COLUMNS for text in values[key]]
    return "\n".join([values.get("title") or "", *fields, values.get("text", "")])


class CorpusRecord(NamedTuple):
    """One page or document, with the other URLs that have its content."""

    url: str
    aliases: list[str]
    packed: str

    def as_json(self) -> bytes:
        """Return it as one line, without the cost of parsing what is JSON already."""
        names = _as_json({"url": self.url, "aliases": self.aliases})
        return b"".join((names[:-1], b", ", memoryview(self._values())[1:]))

    def as_dict(self) -> dict[str, Any]:
        """Return its fields by name."""
        return {"url": self.url, "aliases": self.aliases, **json.loads(self._values())}

    def _values(self) -> bytes:
        return zstd.decompress(base64.b64decode(self.packed))


class Corpus:
    """The records of a pass in order of URL, which is the same however the crawl went."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.pages = 0
        self.empty: set[str] = set()  # the URLs that have no content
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
                yield CorpusRecord(url, aliases.get(url, []), packed)

    def urls(self) -> Iterator[str]:
        """Yield the URL of each record, without reading the rows again."""
        return (url for url in self._urls if url not in self.owners)

    def _rows(self) -> Iterator[tuple[str, str, list[str] | None, str]]:
        for result in self._results.by_url():
            if _OLDER_CAPTURE.match(result.url):
                continue
            # Base64 has nothing in it to unescape, and is nearly all of the row.
            start = result.data.rindex('"', 0, -2) + 1
            digest, matched, _ = json.loads(result.data[:start] + '"]')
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
