"""Finds the pages that a script's data names, and the files that its code asks for.

All of it is guessed from the text around a string, as nothing is run.
"""

import re
from collections.abc import Iterator

from sitecomb.common import media
from sitecomb.common.patterns import lazy_regex

_NAME = r"""(?:[^\0- "'`\\<>{}$*|^#]|\\/){1,300}+"""
_FRAGMENT = r"""(?:\#[^\0- "'`\\]{0,300}+)?"""
_LOOK_AROUND = 320
# Each of these starts with a literal, which lets the search skip through a large bundle.
_END_OF_AN_ITEM = lazy_regex(rf"""\.x?s?html?{_FRAGMENT}(["'])\s*+[,:\]}}]""")
_ITEM = lazy_regex(rf"""[\[{{,:]\s*+["']({_NAME}){_FRAGMENT}\Z""")
_ADDRESSES = [
    lazy_regex(rf"""{key}["']?\s*+:\s*+["']({_NAME}){_FRAGMENT}["']\s*+[,}}]""")
    for key in ("url", "href", "link")
]
_LABEL = lazy_regex(r"""\b(?:text|title|label|name)["']?\s*+:\s*+["']""")
_BRACE = lazy_regex("[{}]")
_ANCHOR = lazy_regex(
    rf"""<a\s[^<>]{{0,200}}?href=\\?["']({_NAME}){_FRAGMENT}\\?["'](?!\s*+[+,)])"""
)
_COMMENT_LINE = lazy_regex(r"\n[ \t]*+(?:\*(?!/)|//)[^\n]*+\Z")
_PAGE_FILE = lazy_regex(r"[^?]*[^?/.]\.x?s?html?")

_CALLS = [
    lazy_regex(rf"""{name}\s*+\(\s*+["'`]([^\0- "'`\\<>$#]{{1,300}}+)(\$\{{|["'`]\s*+[+,)])""")
    for name in (
        *(r"fetch", r"getJSON", r"getScript", r"load(?:Script|Index|JSON|Data)"),
        r"\.(?:get|ajax)(?:(?<=\$\.get)|(?<=axios\.get)|(?<=jQuery\.get)|(?<=ajax))",
        r"\.(?:json|csv|tsv)(?:(?<=d3\.json)|(?<=d3\..sv))",
    )
]
_CALLS.append(
    lazy_regex(
        r"""\.open\(\s*+["'](?:GET|get)["']\s*+,\s*+["']([^\0- "'\\<>$#]{1,300}+)(["']\s*+[+,)])"""
    )
)
_OWN_METHOD = lazy_regex(r"""\s*+\{[^}]{0,300}?\b(?:method|type)["']?\s*+:\s*+(?!["']GET)""", re.I)
_DATA_FILES = ("json", "geojson", "csv", "tsv", "xml", "txt", "md", "wasm", "svg", "html")
_ELSEWHERE = lazy_regex(r"[a-z]+:|//", re.IGNORECASE)
_COMPUTED_NAME = lazy_regex(
    r"""\.(?:m?js|json)(?:(?<=["'].js)|(?<=["'].json)|(?<=["'].mjs))["']|\}\.(?:m?js|json)`"""
)
_LOADS = lazy_regex(r"fetch\s*+\(|getJSON|\.src\s*+=(?!=)|import\s*+\(")


def pages(source: str) -> list[str]:
    """Return the references to pages in a script's lists, menu entries and strings of HTML."""
    files = list(_html_files(source))
    # One name is no list, and is more often a word in a search index or a default.
    files = files if len({match[1] for match in files}) > 1 else []
    found = [*files, *_menu_entries(source), *_ANCHOR.finditer(source)]
    names = (
        match[1].replace("\\/", "/")
        for match in sorted(found, key=lambda match: match.start(1))
        if not _is_in_a_comment(source, match.start(1))
    )
    return [name for name in dict.fromkeys(names) if _may_be_a_page(name)]


def is_page_file(reference: str) -> bool:
    """Whether it names an HTML file, as opposed to what may be a program on the server."""
    return bool(_PAGE_FILE.fullmatch(reference))


def _html_files(source: str) -> Iterator[re.Match[str]]:
    """Yield the names of HTML files that are an item, a key or a value."""
    for end in _END_OF_AN_ITEM.finditer(source):
        start = max(0, end.start() - _LOOK_AROUND)
        if (item := _ITEM.search(source, start, end.start(1))) and is_page_file(item[1]):
            yield item


def _menu_entries(source: str) -> Iterator[re.Match[str]]:
    """Yield the addresses that have a label beside them, as in `{text: "A", url: "/a/"}`."""
    for pattern in _ADDRESSES:
        for match in pattern.finditer(source):
            start, end = match.start(), match.end() - 1
            before = _BRACE.split(source[max(0, start - _LOOK_AROUND) : start])[-1]
            after = _BRACE.split(source[end : end + _LOOK_AROUND])[0]
            is_address = "/" in match[1] or "." in match[1]
            if is_address and not before[-1:].isalnum() and _LABEL.search(before + after):
                yield match


def _may_be_a_page(reference: str) -> bool:
    if reference.endswith("="):
        # The script has a value to add.
        return False
    is_web = reference.startswith(("http", "//")) or not _ELSEWHERE.match(reference)
    return is_web and not media.names_file(reference.partition("?")[0].rpartition("/")[2])


def _is_in_a_comment(source: str, at: int) -> bool:
    return bool(_COMMENT_LINE.search(source, max(0, at - _LOOK_AROUND), at))


def requests(source: str) -> tuple[list[str], str]:
    """Return the files that a script asks for by name, and the first thing else that it asks for.

    In the latter, `*` stands for what the script works out as it runs.
    """
    files, others = [], []
    for call in (match for pattern in _CALLS for match in pattern.finditer(source)):
        name, is_whole = call[1], call[2][-1] in ",)"
        has_method = call[2][-1] == "," and _OWN_METHOD.match(source, call.end())
        if has_method or _ELSEWHERE.match(name) or _is_in_a_comment(source, call.start()):
            continue
        ending = media.extension(name.partition("?")[0])
        # An API's addresses may end in `.js` too, and a request to one may act.
        is_script = ending == "js" and ("Script" in call[0] or not name.startswith("/"))
        if is_whole and (ending in _DATA_FILES or is_script):
            files.append(name)
        elif name.strip("./"):
            others.append(name if is_whole else name + "*")
    return files, others[0] if others else ""


def computed_name(source: str) -> str:
    """Return a pattern such as `*.js`, if the script loads files whose names it puts together."""
    for match in _COMPUTED_NAME.finditer(source):
        before = source[max(0, match.start() - 10) : match.start() - 1]
        is_appended = match[0][0] == "}" or before.rstrip().endswith("+")
        if is_appended and not _is_in_a_comment(source, match.start()):
            return "*" + match[0].lstrip("}")[:-1] if _LOADS.search(source) else ""
    return ""
