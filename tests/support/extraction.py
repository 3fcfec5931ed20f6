"""The labelled pages and the manuals on which main-content extraction is measured."""

import hashlib
import json
import lzma
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList

from sitecomb.documents.text import page_parts
from sitecomb.links.html import parse

PARTS = 4
HELD_OUT = 0  # the part on which nothing is trained or tuned
DOCS = Path("/usr/share/doc")


class Manual(NamedTuple):
    folder: Path
    content: str  # selects the theme's content element
    furniture: str  # selects what is in that element and is not content

    def sample(self, count):
        """Return the bytes of that many pages, spread evenly over the manual."""
        paths = sorted(self.folder.rglob("*.html"))
        pages = (path.read_bytes() for path in paths[:: max(1, len(paths) // count)])
        return [page for page in pages if self.expected(page)][:count]

    def expected(self, page):
        element = tree_of(page).select_one(self.content)
        return element and element.remove(f"script, style, {self.furniture}")


_HANDBOOK = ("body", "#banner, body > #title, .docnav")
MANUALS = {
    "Python": Manual(DOCS / "python3.11/html", "div.body", ".headerlink"),
    "PostgreSQL": Manual(DOCS / "postgresql-doc-15/html", "body", ".navheader, .navfooter"),
    "JDK": Manual(DOCS / "openjdk-17-doc/api", "main", "nav"),
    "Handbook, French": Manual(DOCS / "debian-handbook/html/fr-FR", *_HANDBOOK),
    "Handbook, Arabic": Manual(DOCS / "debian-handbook/html/ar-MA", *_HANDBOOK),
    "Handbook, Japanese": Manual(DOCS / "debian-handbook/html/ja-JP", *_HANDBOOK),
}


def labelled_pages(folder):
    """Yield each page, with its registrable `domain` and the `part` that a hash of that names."""
    suffixes = PublicSuffixList()
    with lzma.open(Path(folder) / "pages.jsonl.xz") as lines:
        for page in map(json.loads, lines):
            host = urlsplit(page["url"]).hostname or ""
            domain = suffixes.privatesuffix(host) or host
            part = hashlib.sha256(domain.encode()).digest()[0] % PARTS
            yield {**page, "domain": domain, "part": part}


def tree_of(html):
    return parse(html.encode() if isinstance(html, str) else html, "text/html; charset=utf-8")


def text_of(element):
    """Return the element's plain text. The element is of no use afterwards."""
    element.tag = "div"
    return page_parts(element).body


def code_of(element):
    return [code for pre in element.select("pre") if (code := pre.text.strip())]


def words(text):
    return re.findall(r"\w+", text.lower())


def f1(found, expected):
    found, expected = Counter(words(found)), Counter(words(expected))
    total = found.total() + expected.total()
    return 2 * (found & expected).total() / total if total else 1.0
