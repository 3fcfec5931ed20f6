"""Measure how much of a page's chosen content survives as Markdown.

    python -m benchmarks.round_trip [--data FOLDER] [--every N] [--manuals N] [--show KIND]

The Markdown is rendered back to HTML by markdown-it. The letters and digits of both trees are
aligned, and each word or element of the source is looked for at its own place in the result.
Nothing here uses the writer's rules. The exit code is 1 if a kind is under its floor in FLOORS.
"""

import argparse
import re
import sys
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import ada_url
import turbohtml
from markdown_it import MarkdownIt
from rapidfuzz.distance import Indel

from sitecomb.extract.main_content import extract
from sitecomb.extract.markdown import from_html
from tests.support.extraction import MANUALS, labelled_pages, tree_of

DATA = Path(__file__).parents[2] / "shared" / "data" / "main-content"
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
FLOORS = {
    "words": 0.999,
    "emphasis": 0.99,
    "struck": 0.99,
    "superscripts": 0.97,
    "links": 0.99,
    "cells": 0.95,
    "inline code": 0.99,
    "code blocks": 0.98,
    "no HTML": 1,
}
STYLES = {
    **dict.fromkeys(("b", "strong"), "bold"),
    **dict.fromkeys(("i", "em"), "italic"),
    **dict.fromkeys(("del", "s", "strike"), "struck"),
    **dict.fromkeys(("code", "kbd", "samp", "tt", "pre"), "code"),
}
KIND_OF_STYLE = {
    "bold": "emphasis",
    "italic": "emphasis",
    "struck": "struck",
    "code": "inline code",
}
UNSHOWN = {"script", "style", "template", "svg", "rt", "rp", "annotation", "title", "iframe"}
BLOCK = re.compile(
    "p|div|h[1-6r]|[uod]l|li|d[dt]|t[dhr]|table|caption|pre|br|blockquote|section|article|aside"
    "|header|footer|main|nav|figure|figcaption|details|summary|form|address|center"
)
CELL_ROLES = ("cell", "gridcell", "columnheader", "rowheader")
WORD = re.compile(r"([^\W_]+)")
# These read the same on the line as above it.
LEVEL = re.compile(r"st|nd|rd|th|TM|SM", re.IGNORECASE)


class Letter(NamedTuple):
    gap: str  # the spaces and punctuation before it
    styles: frozenset
    link: str | None
    cell: turbohtml.Element | None


class Reading:
    """The letters and digits that a tree shows, and which of them each word and element has."""

    def __init__(self, root, base):
        self.base = base
        self.letters, self.words, self.elements = [], [], []
        self.gap = "\n"
        self.read(root, Letter("", frozenset(), None, None))
        self.text = "".join(word for word, _ in self.words)

    def read(self, element, around):
        tag, start = element.tag, len(self.letters)
        if tag in STYLES:
            around = around._replace(styles=around.styles | {STYLES[tag]})
        if tag == "a":
            around = around._replace(link=address(self.base, element.attr("href")))
        if is_cell(element):
            around = around._replace(cell=element)
        edge = "\n" if BLOCK.fullmatch(tag) or is_cell(element) else ""
        self.gap += edge
        for child in element:
            if isinstance(child, turbohtml.Text):
                self.add(child.data, around)
            elif isinstance(child, turbohtml.Element) and child.tag not in UNSHOWN:
                self.read(child, around)
        self.gap += edge
        if len(self.letters) > start:
            self.elements.append((element, range(start, len(self.letters))))

    def add(self, text, around):
        first, *rest = WORD.split(shown(text))
        self.gap += first
        for word, gap in zip(rest[::2], rest[1::2], strict=True):
            self.words.append((word, len(self.letters)))
            self.letters += [Letter(self.gap, *around[1:]), *[around] * (len(word) - 1)]
            self.gap = gap


def shown(text):
    return re.sub("[\x00-\x08\x7f-\x9f]", "", text)


def address(base, href):
    try:
        url = ada_url.join_url(base, href) if href is not None else ""
    except ValueError:
        return None
    return unquote(url).rstrip("#") if url.startswith(("http", "mailto:")) else None


def is_cell(element):
    return element.tag in ("td", "th") or element.attr("role") in CELL_ROLES


def holds_data(table):
    """Whether a table has rows and columns of its own, and is not declared to be for layout."""
    if table is None or table.attr("role") == "presentation" or table.select_one("table"):
        return False
    rows = table.select("tr, [role=row]")
    return sum(sum(map(is_cell, row.iter_elements())) > 1 for row in rows) > 1


def places(source, result):
    """Return where each letter of the source is in the result, or None."""
    if source.text == result.text:
        return list(range(len(source.text)))
    found = [None] * len(source.text)
    for a, b, size in Indel.opcodes(source.text, result.text).as_matching_blocks():
        found[a : a + size] = range(b, b + size)
    # An alignment may take a letter from added text, such as a picture's, next to its own word.
    for word, start in source.words:
        own = found[start : start + len(word)]
        starts = [place - n for n, place in enumerate(own) if place is not None]
        for place in Counter(starts):
            if result.text.startswith(word, place) and place >= 0:
                found[start : start + len(word)] = range(place, place + len(word))
                if result.letters[place].gap:
                    break
    return found


def lines_of(code):
    return [line.rstrip() for line in code.splitlines() if line.strip()]


def verdicts(content, base):
    """Yield the kind of each thing in the content, whether it survived, and the thing."""
    source = Reading(content, base)
    markdown = from_html(content, base).markdown
    tokens = PARSER.parse(markdown)
    page = turbohtml.parse(PARSER.renderer.render(tokens, PARSER.options, {})).find("body")
    result = Reading(page, base)
    found = places(source, result)
    inline = [child for token in tokens for child in token.children or ()]
    yield "no HTML", not any(each.type.startswith("html") for each in tokens + inline), base

    def after(span):
        return [result.letters[found[n]] for n in span if found[n] is not None]

    for word, start in source.words:
        letters = after(range(start, start + len(word)))
        is_whole = len(letters) == len(word) and not any(each.gap for each in letters[1:])
        yield "words", is_whole and bool(letters[0].gap or not source.letters[start].gap), word

    fences = {
        "".join(each.content.split()): each.content for each in tokens if each.type == "fence"
    }
    data_tables = {}
    for element, span in source.elements:
        tag, before = element.tag, source.letters[span[0]]
        if tag == "pre":
            code = fences.get("".join(shown(element.text).split()))
            # Elements may end lines that the text does not.
            is_exact = code and (
                lines_of(code) == lines_of(shown(element.text)) or element.select_one("br, div, p")
            )
            yield "code blocks", bool(is_exact), element
        elif tag in STYLES and not element.closest("pre"):
            letters = after(span)
            is_kept = letters and all(STYLES[tag] in each.styles for each in letters)
            yield KIND_OF_STYLE[STYLES[tag]], bool(is_kept), element
        elif tag in ("sup", "sub") and not LEVEL.fullmatch(element.text.strip()):
            gap = "".join(each.gap for each in after(span[:1]))
            is_apart = set(gap) & set("^_[") or (before.gap[-1:].isspace() and gap[-1:].isspace())
            yield "superscripts", bool(is_apart), element
        elif tag == "a" and before.link and not element.closest("pre"):
            yield "links", any(each.link == before.link for each in after(span)), element
        if is_cell(element):
            table = element.closest("table, [role=table], [role=grid]")
            if table not in data_tables:
                data_tables[table] = holds_data(table)
            if data_tables[table]:
                cells = {each.cell for each in after(span)}
                beside = {each.cell for each in after([span[0] - 1] if span[0] else [])}
                yield "cells", len(cells) == 1 and cells.isdisjoint({None, *beside}), element


def report(name, pages, show):
    """Print the share of each kind that survives, and return whether each reaches its floor."""
    total, kept, having, whole = Counter(), Counter(), Counter(), Counter()
    for url, html in pages:
        lost = {}
        for kind, is_kept, thing in verdicts(extract(tree_of(html)), url):
            total[kind] += 1
            kept[kind] += is_kept
            lost.setdefault(kind, [])
            if not is_kept:
                lost[kind].append(thing)
        having.update(lost.keys())
        whole.update(kind for kind, things in lost.items() if not things)
        for kind in show:
            if things := lost.get(kind):
                example = " ".join(getattr(things[0], "html", things[0]).split())
                print(f"{kind}: {len(things)} in {url}: {example[:200]}")
    print(f"\n{name:22}{'count':>9}{'kept':>9}{'pages':>9}{'all kept':>9}")
    for kind in filter(total.get, FLOORS):
        share, pages_whole = kept[kind] / total[kind], whole[kind] / having[kind]
        print(f"{kind:22}{total[kind]:9}{share:9.4f}{having[kind]:9}{pages_whole:9.3f}")
    return all(kept[kind] >= FLOORS[kind] * total[kind] for kind in total)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of labelled pages")
    parser.add_argument("--every", type=int, default=1, help="take every Nth labelled page")
    parser.add_argument("--manuals", type=int, default=0, help="add N pages of each manual")
    parser.add_argument("--show", action="append", default=[], choices=FLOORS, help="list losses")
    arguments = parser.parse_args()
    sys.setrecursionlimit(5000)
    labelled = islice(labelled_pages(arguments.data), 0, None, arguments.every)
    passed = report("Labelled pages", ((p["url"], p["html"]) for p in labelled), arguments.show)
    for name, manual in MANUALS.items() if arguments.manuals else ():
        pages = enumerate(manual.sample(arguments.manuals))
        report(name, ((f"https://example.org/{n}", html) for n, html in pages), arguments.show)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
