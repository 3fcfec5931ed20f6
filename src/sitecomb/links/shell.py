"""Tells a page that is empty, or has no menu, until its scripts have run."""

import re
from itertools import islice

from turbohtml import Document, Element, Text

from sitecomb.common import urls
from sitecomb.common.model import Hop
from sitecomb.common.patterns import lazy_regex
from sitecomb.links import scripts

# A shell may have a link or two, such as one on how to turn scripts on.
_MOST_LINKS = 3
_MOST_LETTERS = 100
# Menus and a footer alone have fewer of these.
_BLOCKS, _MANY = ("p", "pre", "code", "dd", "tr"), 6
_UNSHOWN = frozenset(("title", "script", "style", "noscript", "template"))
_MENUS = _UNSHOWN | {"a", "aside", "footer", "header", "nav"}
_USUAL_MOUNTS = "#root, #app, #__next, #__nuxt, app-root, main"
_CONTENT = ("img", "svg", "video", "audio", "canvas", "object", "embed", "input", "textarea")
_MOUNTS = lazy_regex(r"_*(?:app|root|next|nuxt|gatsby|svelte)|.*-(?:app|root)", re.IGNORECASE)
_WAITING = lazy_regex(r"|.{0,30}(?:\bloading\b.{0,30}|\.\.\.|…)", re.IGNORECASE)
_EMPTY_BOX = lazy_regex(rb"<((?i:div|nav|ul|aside)\b[^<>]*+)>\s*+</(?i:div|nav|ul|aside)>")
_MENU_NAME = lazy_regex(rb"nav|menu|toc|sidebar", re.IGNORECASE)
# Only so much of a body is looked at for a menu, as every page of a crawl is.
_TOP = 4_000


def lacks_menu(body: bytes, url: str, lines: list[str]) -> bool:
    """Whether a page links to no other of its site, or starts with an empty place for a menu."""
    own, itself = Hop.LINK + urls.origin(url) + "/", Hop.LINK + url
    if not any(line.startswith(own) and line != itself for line in lines):
        return True
    top = max(0, body.find(b"<body"))
    return any(map(_MENU_NAME.search, _EMPTY_BOX.findall(body, top, top + _TOP)))


def may_be_shell(body: bytes) -> bool:
    """Whether a page that would not otherwise be parsed is worth it."""
    return b"<script" in body and body.count(b"</a>") <= _MOST_LINKS


def is_shell(tree: Document, lines: list[str]) -> bool:
    """`lines` are its links. The checks that rule out most pages at the least cost come first."""
    has_menus = len(lines) > _MOST_LINKS and lines[_MOST_LINKS].startswith(Hop.LINK)
    if has_menus and len([*islice(tree.iter_elements(_BLOCKS), _MANY)]) == _MANY:
        return False
    if not any(scripts.runs(each.attr("type") or "") for each in tree.iter_elements("script")):
        return False
    if has_menus and not any(map(_is_empty, tree.select(_USUAL_MOUNTS))):
        return False
    if any(line.startswith((Hop.ONWARD, Hop.FRAME)) for line in lines):
        return False
    body = tree.select_one("body")
    if body is None or (words := _few_words(body, _MENUS if has_menus else _UNSHOWN)) is None:
        return False
    if has_menus or (_WAITING.fullmatch(words) and not _has_content(body)):
        return True
    return any(map(_is_empty, filter(_is_mount, body.iter_elements())))


def _is_mount(element: Element) -> bool:
    return bool(_MOUNTS.fullmatch(element.attr("id") or "") or _MOUNTS.fullmatch(element.tag))


def _is_empty(element: Element) -> bool:
    words = _few_words(element, _UNSHOWN)
    if words is None or not _WAITING.fullmatch(words):
        return False
    # An svg is likely to be a spinner.
    return element.select_one("img, video, canvas, input") is None


def _has_content(body: Element) -> bool:
    return any(not each.closest("noscript, template") for each in body.iter_elements(_CONTENT))


def _few_words(root: Element, passed_over: frozenset[str]) -> str | None:
    """The text that it shows, or None as soon as that is more than a placeholder's."""
    words, waiting = "", [iter(root.children)]
    while waiting:
        node = next(waiting[-1], None)
        if node is None:
            waiting.pop()
        elif isinstance(node, Element) and node.tag not in passed_over:
            waiting.append(iter(node.children))
        elif isinstance(node, Text):
            words = " ".join([*words.split(), *node.data.split()])
            if len(words) > _MOST_LETTERS:
                return None
    return words
