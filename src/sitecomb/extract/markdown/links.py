"""Makes the targets of links and pictures absolute, and points them at local files."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from urllib.parse import quote

from ada_url import join_url
from turbohtml import Element, Text

from sitecomb.common import urls
from sitecomb.extract.markdown.characters import one_line
from sitecomb.extract.markdown.syntax import CODE_SPAN, CONTAINERS, TARGET
from sitecomb.links.references import resolve_all

# Scripts that load pictures late keep the real address in these, and a stand-in in `src`.
_PICTURE_SOURCES = ("data-src", "data-lazy-src", "data-original", "src")
_SAFE = r"[!#-'*-;=?-\[\]-_a-~]*+"
_PLAIN_TARGET = re.compile(rf"{_SAFE}(?:\({_SAFE}\){_SAFE})*+")
_UNSAFE = re.compile(r"[^!#-'*-;=?-\[\]-_a-~]+")
_ANY_BASE = "about:blank"
_CODE_BLOCK = rf"{CONTAINERS}(?P<fence>`{{3,}}+)[^`\n]*+\n(?:.*+\n)*?[ >]*+(?P=fence)$"
# Each branch starts with a literal, so that the search skips ahead.
_TOKEN = re.compile(rf"\n{_CODE_BLOCK}|\\.|{CODE_SPAN}|\]\((?P<target>{TARGET})\)", re.MULTILINE)
_ESCAPE = re.compile(r"\\(.)")


def resolve_links(root: Element, base: str) -> None:
    """Make each link's target absolute, and turn a link that leads nowhere into its text."""
    base = base.partition("#")[0]
    folder = urls.folder(base)
    targets: dict[str | None, str | None] = {None: None}
    for link in list(root.iter_elements("a")):
        href = link.attr("href")
        if href not in targets:
            targets[href] = _target(href or "", base, folder)
        if (target := targets[href]) and (link.text.strip() or link.find("img") is not None):
            attributes = link.attrs
            attributes["href"] = target
            if "title" in attributes:
                del attributes["title"]
        else:
            link.unwrap()


def resolve_pictures(root: Element, base: str) -> None:
    """Make each picture's address absolute. One that has none on the web leaves its alt text."""
    for picture in list(root.iter_elements("img")):
        alt = one_line(picture.attr("alt") or "")
        sources = [picture.attr(name) or "" for name in _PICTURE_SOURCES]
        sources += [url.rstrip(",") for url in (picture.attr("srcset") or "").split()[:1]]
        targets = (_target(source, base, base) for source in sources if source.strip())
        if target := next((t for t in targets if t and t.startswith("http")), None):
            picture.replace_with(Element("img", {"src": target, "alt": alt}))
        else:
            picture.replace_with(Text(alt))


def pages_behind(references: Iterable[str], base: str) -> dict[str, str]:
    """Return the web address, with no fragment, that each of a page's links leads to."""
    base = base.partition("#")[0]
    folder = urls.folder(base)
    found = ((each, _target(each.partition("#")[0], base, folder)) for each in references)
    return {each: url for each, url in found if url and url.startswith("http")}


def _target(reference: str, base: str, folder: str) -> str | None:
    address, mark, fragment = reference.strip().partition("#")
    # The pages of one folder share most of their links, and so the cache.
    is_path = address[:1] not in ("", "?") and ":" not in address
    url = _absolute(folder if is_path else base, address)
    return url + mark + _encoded(fragment) if url and fragment else url


@lru_cache(maxsize=4096)
def _absolute(base: str, address: str) -> str | None:
    if address[:7].lower() == "mailto:":
        try:
            return _encoded(join_url(_ANY_BASE, address))
        except ValueError:
            return None
    if address and "://" in base:
        url = next(iter(resolve_all([address], base, None)), None)
    else:
        url = urls.resolve(base if "://" in base else _ANY_BASE, address)
    return url and _encoded(url)


def _encoded(url: str) -> str:
    if _PLAIN_TARGET.fullmatch(url):
        return url
    return _UNSAFE.sub(lambda found: quote(found[0], errors="replace"), url)


@lru_cache(maxsize=4096)
def _as_target(place: str) -> str:
    return _encoded(place).replace("|", "%7C").replace("&", "\\&")


def relink(markdown: str, locate: Callable[[str], str | None]) -> str:
    """Rewrite the targets of the links and pictures in Markdown that this package wrote.

    `locate` gets each URL without its fragment. It returns the URL to put in its place, relative
    or absolute and with any `%`, `#` or `?` of a file's name quoted, or None to leave it.
    """

    @cache
    def moved(address: str) -> str:
        place = locate(_ESCAPE.sub(r"\1", address) if "\\" in address else address)
        return address if place is None else _as_target(place)

    # A code block is found by the line feed before it.
    markdown, pieces, done = "\n" + markdown, [], 1
    for token in _TOKEN.finditer(markdown):
        if target := token["target"]:
            start, address = token.start("target"), target.partition("#")[0]
            pieces += [markdown[done:start], moved(address)]
            done = start + len(address)
    return "".join([*pieces, markdown[done:]])
