"""Reads the links and the anchors of a Markdown file, as GitHub shows it.

The file becomes HTML that holds little but its links and headings, each on the line that it has in
the source. So what reads a page's targets, with their lines, reads these too.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from html import escape
from typing import TYPE_CHECKING

import turbohtml

from sitecomb.common import urls
from sitecomb.outputs.check import targets
from sitecomb.outputs.check.targets import Anchors, Targets

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

_FRONT_MATTER = re.compile(r"---[ \t]*+\n(?=[\w-]++:).*?\n---[ \t]*+(?=\n|\Z)", re.DOTALL)
_FOOTNOTE = re.compile(r"^\[\^[^\]\s]++\]:", re.MULTILINE)
_BARE_URL = re.compile(r"(?<![^\s(*_~])(?:https?://|www\.)[\w-][^\s<]*+")
# GitHub shows these tags as text.
_FILTERED = re.compile(
    r"<(?=/?(?:title|textarea|style|xmp|iframe|noembed|noframes|script|plaintext)\b)", re.IGNORECASE
)
_PLACE = "place"  # the type of a token that only says where the next one starts
_ATTRIBUTES = {"link_open": ("a", "href"), "image": ("img", "src")}


def read(body: bytes, url: str) -> tuple[Targets, Anchors]:
    """Return the file's targets and anchors."""
    encoding = "utf-16" if body.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    markup = _as_html(re.sub(r"\r\n?", "\n", body.decode(encoding, "replace"))).encode()
    tree = turbohtml.parse(markup, encoding="utf-8")
    headings = (each.text for each in tree.select("h1, h2, h3, h4, h5, h6"))
    names = list(dict.fromkeys([*_numbered(map(slug, headings)), *targets.anchors_in(tree)]))
    # A URL cannot lead above its root, though a path in a repository can.
    steps = "../" * urls.path(url).count("/")
    above = [
        (element, name, reference)
        for element, name, reference in tree.links()
        if name and reference.removeprefix("./").startswith(steps)
    ]
    for element, name, _ in above:
        element.attrs[name] = ""
    found = targets.of_page(tree, url, markup, set(names))
    for element, _, reference in above:
        found.lines.setdefault(targets.MALFORMED + reference, []).append(element.source_line or 1)
    return found, Anchors(names, "", is_markup=False)


def slug(heading: str) -> str:
    """Return the anchor that GitHub makes of a heading's text."""
    kept = (c for c in heading.lower() if c in " -_" or _is_part_of_a_word(c))
    return "".join(kept).replace(" ", "-")


def _is_part_of_a_word(character: str) -> bool:
    return unicodedata.category(character).startswith(("L", "M", "Nd", "Nl", "Pc"))


def _numbered(slugs: Iterable[str]) -> Iterator[str]:
    """Tell equal anchors apart, as `usage`, `usage-1` and `usage-2`."""
    repeats = Counter[str]()
    for plain in slugs:
        name = plain
        while name in repeats:
            repeats[plain] += 1
            name = f"{plain}-{repeats[plain]}"
        repeats[name] = 0
        yield name


def _as_html(source: str) -> str:
    if matter := _FRONT_MATTER.match(source):
        source = "\n" * matter[0].count("\n") + source[matter.end() :]
    # Or a footnote of one word would be taken for the definition of a link.
    source = _FOOTNOTE.sub("-", source)
    parts, line = list[str](), 0
    for start, markup in _pieces(_parser().parse(source)):
        parts += "\n" * (start - line), markup
        line = max(line, start) + markup.count("\n")
    return "".join(parts)


def _pieces(tokens: list["Token"]) -> Iterator[tuple[int, str]]:
    """Yield markup, with the line from 0 on which it starts."""
    line, is_heading = 0, False
    for token in tokens:
        line = token.map[0] if token.map else line
        if token.type == "html_block":
            yield line, _FILTERED.sub("&lt;", token.content)
        elif token.type in ("heading_open", "heading_close"):
            is_heading = token.nesting > 0
            yield line, f"<{token.tag}>" if is_heading else f"</{token.tag}>"
        elif token.type == "inline":
            yield from _inline_pieces(token, line, is_heading)


def _inline_pieces(inline: "Token", first: int, is_heading: bool) -> Iterator[tuple[int, str]]:
    line, counted, counted_to, is_linked = first, first, 0, False
    for token in inline.children or ():
        if token.type == _PLACE:
            at = token.meta[_PLACE]
            line = counted = counted + inline.content.count("\n", counted_to, at)
            counted_to = at
        elif token.type in _ATTRIBUTES:
            tag, name = _ATTRIBUTES[token.type]
            is_linked |= tag == "a"
            yield line, f'<{tag} {name}="{escape(str(token.attrs[name]))}">'
        elif token.type == "link_close":
            is_linked = False
            yield line, "</a>"
        elif token.type == "html_inline":
            if tag_a := re.match(r"<(/?)a[\s>]", token.content, re.IGNORECASE):
                is_linked = not tag_a[1]
            yield line, _FILTERED.sub("&lt;", token.content)
        elif token.type in ("softbreak", "hardbreak"):
            line += 1
        elif token.type in ("text", "code_inline"):
            if token.type == "text" and not is_linked:
                yield from ((line, f'<a href="{escape(u)}"></a>') for u in _urls_in(token.content))
            if is_heading:
                yield line, escape(token.content)


def _urls_in(text: str) -> Iterator[str]:
    """Yield the URLs that are links with no markup, less the punctuation that follows them."""
    for url in _BARE_URL.findall(text):
        end, unopened = len(url), url.count(")") - url.count("(")
        while url[end - 1] in "?!.,:;*_~'\"" or (url[end - 1] == ")" and unopened > 0):
            end, unopened = end - 1, unopened - (url[end - 1] == ")")
        yield "http://" * url.startswith("www.") + url[:end]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def normalizeLink(self, url: str) -> str:
            return url

    parser = Parser("commonmark").enable(["table", "strikethrough"])
    parser.inline.ruler.before("link", _PLACE, _note_place)
    return parser


def _note_place(state: "StateInline", silent: bool) -> bool:
    """Add a token with the place at which a link may start, as the parser keeps none."""
    if not silent and state.src.startswith(("[", "![", "<"), state.pos):
        state.push(_PLACE, "", 0).meta[_PLACE] = state.pos
    return False
