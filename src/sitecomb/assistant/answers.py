"""Gives each tool's result as text for a model and as a structure, both within a size."""

import json
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from typing_extensions import TypedDict

from sitecomb.assistant.finding import Opening, opening_for
from sitecomb.assistant.pages import Landmark, PageSections
from sitecomb.common.errors import UsageError
from sitecomb.ranking.index import path_to

MOST_CHARACTERS = 20_000
MOST_WITH_FIND = 4_000
_SHARE_OF_OUTLINE = 0.3
_LONGEST_HEADING = 80
_LONGEST_TITLE = _LONGEST_FRAGMENT = 200


class ToolAnswer(NamedTuple):
    """Holds one result in both of its forms."""

    text: str
    structure: Any

    @property
    def size(self) -> int:
        return max(len(self.text), len(json.dumps(self.structure, ensure_ascii=False)))


class PageAnswer(TypedDict):
    url: str
    title: str | None
    date: str | None
    markdown: str
    outline: list[str]
    length: int
    next_start: int | None
    note: str


class SectionRow(TypedDict):
    url: str
    title: str
    headings: list[str]
    snippet: str
    date: str


class SearchAnswer(TypedDict):
    results: list[SectionRow]
    note: str


class SiteRow(TypedDict):
    site: str
    url: str | None
    date: str
    state: str
    pages: int | None
    queued: int
    failed: int
    note: str


class SitesAnswer(TypedDict):
    sites: list[SiteRow]
    note: str


class ChangeRow(TypedDict):
    url: str
    change: str
    diff: str | None


class ChangesAnswer(TypedDict):
    site: str
    before: str | None
    after: str
    changes: list[ChangeRow]
    next_start: int | None
    note: str


def fitted(make: Callable[[int], ToolAnswer], count: int, most: int) -> ToolAnswer:
    """Return the answer with as many as fit of `count` things, such as rows or characters."""
    low, high = min(count, 1), count
    if (whole := make(count)).size <= most:
        return whole
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if make(middle).size <= most else (low, middle)
    return make(low)


def page_answer(
    page: PageSections, tool: str, find: str, start: int, asked: int | None
) -> ToolAnswer:
    """Give a page from that offset on, or from just before the next place with the words to `find`.

    It has at most the characters `asked` for. The top of one that is cut comes with its outline.
    """
    markdown, find = page.markdown, find.strip()
    most = asked or (MOST_WITH_FIND if find else MOST_CHARACTERS)
    start, table_head = opening_for(find, markdown, start, most) if find else Opening(start)
    if start and start >= len(markdown):
        raise UsageError(f"start is past the end, as it has {len(markdown):,} characters")
    title, url = page.title and page.title[:_LONGEST_TITLE], page.url
    outline = [] if start or find else _outline(list(page.outline()), int(most * _SHARE_OF_OUTLINE))

    def make(length: int) -> ToolAnswer:
        end = _cut(markdown, start, start + length)
        notes = [f"Some of it could not be read: {page.gap[:200]}."] if page.gap else []
        if table_head:
            notes.append("The table's head is repeated here. Its first rows are left out.")
        if is_cut := end < len(markdown):
            notes.append(
                f"This is characters {start} to {end} of {len(markdown)}. "
                f"For the rest, call {tool} with the same url and start={end}."
            )
        if shown := outline if is_cut and len(outline) > 1 else []:
            notes.append("For one section, give its #fragment, or its start with this same url.")
        structure = PageAnswer(
            url=url,
            title=title,
            date=page.date,
            markdown=table_head + markdown[start:end],
            outline=shown,
            length=len(markdown),
            next_start=end if is_cut else None,
            note=" ".join(notes),
        )
        head = "\n".join(filter(None, [title, url, page.date and f"As of {page.date}"]))
        parts = [head, shown and "\n".join(["Outline:", *shown]), structure["markdown"]]
        parts.append(structure["note"] and f"[{structure['note']}]")
        return ToolAnswer("\n\n".join(each for each in parts if each), structure)

    return fitted(make, min(len(markdown) - start, most + 1), most)


def search_answer(rows: Sequence[SectionRow], note: str, most: int) -> ToolAnswer:
    """Give the best sections."""
    rows = list(map(_bounded, rows))

    def make(count: int) -> ToolAnswer:
        texts = []
        for row in rows[:count]:
            path = " > ".join(path_to(row["title"], row["headings"]))
            texts.append(f"{path}\n{row['url']} ({row['date'][:10]})\n{row['snippet']}")
        said = " ".join(filter(None, [note, _left_out(len(rows) - count)]))
        text = "\n\n".join(filter(None, [*texts, said]))
        return ToolAnswer(text, SearchAnswer(results=[*rows[:count]], note=said))

    return fitted(make, len(rows), most)


def sites_answer(rows: Sequence[SiteRow], note: str) -> ToolAnswer:
    """Give what is saved."""

    def make(count: int) -> ToolAnswer:
        said = " ".join(filter(None, [note, _left_out(len(rows) - count)]))
        text = "\n\n".join(filter(None, [*map(site_text, rows[:count]), said]))
        return ToolAnswer(text, SitesAnswer(sites=[*rows[:count]], note=said))

    return fitted(make, len(rows), MOST_CHARACTERS)


def site_text(row: SiteRow) -> str:
    """Describe one site."""
    counts = [f"{row['pages']} pages saved"] if row["pages"] is not None else []
    counts += [f"{row[name]} {name}" for name in ("queued", "failed") if row[name]]
    condition = ", ".join([row["state"], *counts, f"as of {row['date']}"])
    return "\n".join(filter(None, [f"site: {row['site']}", row["url"], condition, row["note"]]))


def changes_answer(whole: ChangesAnswer, start: int, most: int) -> ToolAnswer:
    """Give the changes from that one on. A diff may take up to a quarter of the answer."""
    rows = [row | {"diff": _shortened(row["diff"], most // 4)} for row in whole["changes"][start:]]

    def make(count: int) -> ToolAnswer:
        following = start + count if count < len(rows) else None
        more = f" For the rest, call changes with start={following}." if following else ""
        structure = whole | {"changes": rows[:count], "next_start": following}
        structure["note"] += more
        texts = [f"{r['change']}: {r['url']}\n{r['diff'] or ''}".strip() for r in rows[:count]]
        return ToolAnswer(
            "\n\n".join([f"site: {whole['site']}\n{structure['note']}", *texts]), structure
        )

    return fitted(make, len(rows), most)


def _bounded(row: SectionRow) -> SectionRow:
    """Cut what a page has made as long as it likes."""
    address, mark, fragment = row["url"].rpartition("#")
    return row | {
        "url": address if mark and len(fragment) > 5 * _LONGEST_FRAGMENT else row["url"],
        "headings": [each[:_LONGEST_TITLE] for each in row["headings"]],
    }


def _shortened(diff: str | None, most: int) -> str | None:
    # The row has the URL already.
    hunks = diff and diff[diff.find("\n@@") + 1 :]
    if hunks and len(hunks) > most:
        return f"{hunks[:most]}\n[The diff goes on. Raise max_characters, or read the page.]"
    return hunks


def _left_out(count: int) -> str:
    return f"{count} more did not fit." if count else ""


def _cut(markdown: str, start: int, end: int) -> int:
    """Return where to stop: at the end of a block if there is one near, or else of a line."""
    if end >= len(markdown):
        return len(markdown)
    for joint in ("\n\n", "\n", " "):
        if (found := markdown.rfind(joint, end - (end - start) // 4, end)) > start:
            return found + len(joint)
    return end


def _outline(landmarks: list[Landmark], most: int) -> list[str]:
    """Return a line for each heading, down to the level that fits."""

    def line(each: Landmark) -> str:
        heading = each.heading[:_LONGEST_HEADING]
        return f"{'  ' * (each.depth - top)}{heading} " + (
            f"#{each.fragment}"
            if 0 < len(each.fragment) <= _LONGEST_FRAGMENT
            else f"start={each.start}"
        )

    top = min((each.depth for each in landmarks), default=0)
    lines: list[str] = []
    for depth in sorted({each.depth for each in landmarks}):
        deeper = [line(each) for each in landmarks if each.depth <= depth]
        if sum(len(each) + 4 for each in deeper) > most:
            if len(lines) > 1:
                break
            # Some of the headings are of more use than the title alone.
            step = 1 + sum(len(each) + 4 for each in deeper) // max(most - 50, 1)
            return [*islice(deeper, 0, None, step), f"(one heading in {step} is shown)"]
        lines = deeper
    return lines
