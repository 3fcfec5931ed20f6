"""Copies the icons that a page takes from SVG files into the page.

From disk a browser refuses `<use href="icons.svg#up">`, as every file is an origin of its own.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import turbohtml
from turbohtml import Document, Element
from turbohtml.cssom import StyleSheet

from sitecomb.common import urls

_LOCAL_URL = re.compile(r"""(url\(\s*+["']?#)([^"')\s]++)""")
_HREFS = ("href", "xlink:href")
# Through `<use>`, a file's scripts do not run and its styles do not reach the page.
_LEFT_OUT = ("script", "style", "foreignObject")
_NO_PREFIX = re.compile(r"(?!on)(?:xlink:|xml:)?[a-zA-Z][\w-]*", re.ASCII)
# `display: none` would switch off the gradients and clips that icons refer to.
_HOLDER = (
    '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
    'aria-hidden="true" style="position:absolute;width:0;height:0;overflow:hidden">'
    "<defs>{}</defs></svg>"
)


class Icons:
    """Gathers the copies that one page needs."""

    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        """`read` gives the content of a URL's saved SVG file."""
        self._read = read
        self._sprites: dict[str, _Sprite | None] = {}
        self._copies: dict[str, str] = {}

    def add(self, url: str, fragment: str) -> str | None:
        """Return the id of the copy of that element, or None if there is none to copy."""
        if url not in self._sprites:
            body = self._read(url)
            self._sprites[url] = _sprite(body, url) if body else None
        sprite = self._sprites[url]
        if sprite is None or fragment not in sprite.elements:
            return None
        waiting = [fragment]
        while waiting:
            name = waiting.pop()
            if name in sprite.elements and sprite.id_of(name) not in self._copies:
                self._copies[sprite.id_of(name)], needed = sprite.copy(name)
                waiting += needed
        return sprite.id_of(fragment)

    def markup(self) -> str:
        """Return an unseen element that holds the copies, in ASCII, if there are any."""
        markup = _HOLDER.format("".join(self._copies.values())) if self._copies else ""
        return markup.replace("&nbsp;", "&#160;").encode("ascii", "xmlcharrefreplace").decode()


class _Sprite:
    """An SVG file whose elements have been made safe to stand in any page."""

    def __init__(self, body: bytes, url: str) -> None:
        self._url = url
        tree = turbohtml.parse(body.decode("utf-8-sig", "replace"), positions=False)
        _inline_styles(tree)
        root = tree.select_one("svg")
        for element in root.select("*") if root else ():
            is_foreign = root and element.namespace != root.namespace
            if element.tag in _LEFT_OUT or ":" in element.tag or is_foreign:
                element.extract()
        inside = [root, *root.select("*")] if root else []
        # With no fragment, the whole drawing is meant.
        self.elements = {
            e.attr("id") or "": e for e in reversed(inside) if e is root or e.attr("id")
        }
        if root and "" not in self.elements:
            self.elements[""] = root
        self._needs: dict[Element, list[str]] = {each: self._adapt(each) for each in inside}

    def id_of(self, name: str) -> str:
        return f"svg-{urls.digest(f'{self._url}#{name}')}"

    def copy(self, name: str) -> tuple[str, list[str]]:
        """Return an element's markup, and the names of the elements that it refers to."""
        element = self.elements[name]
        own, element.attrs["id"] = element.attr("id"), self.id_of(name)
        markup, element.attrs["id"] = element.html, own or self.id_of(name)
        return markup, [n for each in (element, *element.select("*")) for n in self._needs[each]]

    def _adapt(self, element: Element) -> list[str]:
        """Give its ids and references new names, and return the old names that it refers to."""
        needed: list[str] = []

        def renamed(name: str) -> str:
            needed.append(name)
            return self.id_of(name)

        for name in list(element.attrs):
            value = element.attr(name) or ""
            if not _NO_PREFIX.fullmatch(name) or name == "xmlns":
                del element.attrs[name]
            elif name == "id":
                element.attrs[name] = self.id_of(value)
            elif name in _HREFS and value.startswith("#"):
                element.attrs[name] = "#" + renamed(value[1:])
            elif name in _HREFS and not value.startswith("data:"):
                element.attrs[name] = urls.resolve(self._url, value) or ""
            elif "url(" in value:
                element.attrs[name] = _LOCAL_URL.sub(lambda m: m[1] + renamed(m[2]), value)
        return needed


# Most pages of a site use the same file.
_sprite = lru_cache(maxsize=8)(_Sprite)


def _inline_styles(tree: Document) -> None:
    """Move the file's style rules into `style` attributes. Of two rules, the later wins."""
    sheet = StyleSheet("".join(style.text for style in tree.iter_elements("style")))
    for rule in reversed(list(sheet.rules)):
        with suppress(ValueError, RecursionError):
            for element in tree.select(rule.selector_text):
                element.attrs["style"] = f"{rule.style.text};{element.attr('style') or ''}"
