"""Checks the chunks of a manual on disk against its pages, with a parser that is not ours."""

import re
from collections import Counter, defaultdict
from html.parser import HTMLParser
from urllib.parse import unquote

SIZE = 2_000


class _Anchors(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.names, self.terms, self._is_after_a_term = set(), set(), False
        self._tables = 0
        self.feed(markup)

    def handle_endtag(self, tag):
        self._tables -= tag == "table"

    def handle_starttag(self, tag, attrs):
        found = dict(attrs)
        self.names |= {found.get("id"), found.get("name") if tag == "a" else None}
        self._tables += tag == "table"
        # Terms in a row share one definition, and one in a table's cell stays in its table.
        if tag == "dt" and found.get("id") and not (self._is_after_a_term or self._tables):
            self.terms.add(found["id"])
        if tag in ("dt", "dd", "dl"):
            self._is_after_a_term = tag == "dt"


def faults_in(pages, chunks, folder):
    """Count each kind of fault. The records are of files, whose paths start from `folder`."""
    by_page, faults = defaultdict(list), Counter()
    for chunk in chunks:
        by_page[chunk["url"].partition("#")[0]].append(chunk)
    faults["ids used twice"] = len(chunks) - len({chunk["id"] for chunk in chunks})
    for page in pages:
        own = by_page[page["url"]]
        anchors = _Anchors((folder / page["url"]).read_text("utf-8"))
        used = {unquote(chunk["url"].partition("#")[2]) for chunk in own} - {""}
        faults["anchors that are not there"] += len(used - anchors.names)
        faults["terms with no link"] += len(anchors.terms - used)
        words = iter(re.findall(r"\w+", "\n".join(chunk["text"] for chunk in own)))
        is_whole = all(word in words for word in re.findall(r"\w+", page["text"]))
        faults["pages not whole"] += not is_whole
        faults["chunks too long"] += sum(map(_is_too_long, own))
    return +faults


def _is_too_long(chunk):
    markdown = chunk["markdown"]
    is_one_row = markdown.startswith("|") and markdown.count("\n") <= 2
    is_code = re.match(r"[-> \d.]*```", markdown) and markdown.endswith("```")
    return len(markdown) > SIZE and not (is_one_row or is_code)
