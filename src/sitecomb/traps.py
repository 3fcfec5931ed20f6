"""The rules that end a runaway branch. `engine.trapwatch` applies them to the crawl's state."""

import re
from collections import Counter
from typing import NamedTuple

from sitecomb import urls

_SAME_SEGMENT = 6
_SAME_RUN = 3
_PAGING = re.compile(r"p|pg|.*page.*|offset|start|skip|from|seite|pagina", re.IGNORECASE)


def path_runs_away(url: str) -> bool:
    """A word six times in a path, or a run of segments three times in a row."""
    segments = urls.path(url).split("/")[1:]
    if len(segments) - len(set(segments)) < 2 * (_SAME_RUN - 1):
        return False
    if any(n >= _SAME_SEGMENT for word, n in Counter(segments).items() if not word.isdigit()):
        return True
    return any(
        run * _SAME_RUN == segments[start : start + width * _SAME_RUN]
        and len(set(run)) > 1
        and not "".join(run).isdigit()
        for width in range(2, 9)
        for start in range(len(segments) - width * _SAME_RUN + 1)
        for run in [segments[start : start + width]]
    )


def repeats_a_segment(url: str) -> bool:
    segments = urls.path(url).split("/")[1:-1]
    return len(set(segments)) < len(segments)


def family(url: str) -> str:
    """What the query variants of one page share: the address and the parameters' names."""
    address, _, query = url.partition("?")
    names = {pair.partition("=")[0] if "=" in pair else "" for pair in query.split("&")}
    return f"{address}?{'&'.join(sorted(names))}"


def is_news(page: str, link: str) -> bool:
    """Whether a new link is more than the page's own parameters carried elsewhere."""
    if not urls.query(link):
        return True
    return family(link) != family(page) and not _values(page) <= _values(link)


def _values(url: str) -> set[str]:
    return {pair.rpartition("=")[2] for pair in urls.query(url).split("&")}


class Drought(NamedTuple):
    """How many variants of one family in a row have led on to more and to nothing else."""

    linkless: int = 0
    wordless: int = 0  # ... and had no words of their own either

    def after(self, *, new_links: bool, new_words: bool) -> "Drought":
        if new_links:
            return Drought()
        return Drought(self.linkless + 1, 0 if new_words else self.wordless + 1)

    def ends(self, family: str) -> bool:
        # A numbered list may well differ only in its numbers, so it gets more room than a calendar.
        paged = any(map(_PAGING.fullmatch, family.partition("?")[2].split("&")))
        return self.wordless > (1_000 if paged else 200) or self.linkless > 10_000
