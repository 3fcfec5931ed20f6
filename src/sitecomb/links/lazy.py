"""Recognises the attributes in which a page names pictures for a script to load.

Every library has names of its own, so this goes by a rule. HTML does not define the attribute, its
whole value is a URL, a `srcset` or a `url()`, and either the URL or the name says "picture".
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from sitecomb.common.patterns import lazy_regex
from sitecomb.links import css
from sitecomb.links.references import srcset_spans

TAGS = ("img", "source", "iframe", "video", "audio", "script", "embed")
BACKGROUND = "background"

# The end of a hyphenated name whose value may be a URL. It also finds `image-set(`.
# Every page is searched for it, so most hyphens must fail before the pattern branches.
_HYPHENATED = lazy_regex(
    rb"""-[0-9A-Z_a-z]*+[\s=(]
    (?: (?<=-[sS][eE][tT]\() | (?:(?<==)|\s*+=) \s*+["']?+\s*+ [^"'<>./\s]{0,200}+[./] )""",
    re.VERBOSE,
)
_LAST_NAME = lazy_regex(rb"""(?<![^"'/])[a-zA-Z][\w:-]*+\Z""")
_LONGEST_NAME = 60
_NO_PICTURES = ("script", "video", "audio", "source")
_OF_HTML = frozenset(("src", "srcset", "alt", "style", "class", "longdesc", "usemap", "itemtype"))
# These hold words about a picture, code, or something to do with it.
_NO_SOURCE = lazy_regex(
    r"^(?:[^a-z]|on|aria-|xlink:|xml|[vx]-bind)|delete|remove|share|track"
    r"|(?<![a-z])(?:pin|alt|title|caption|description|label|id)(?![a-z])|name$"
)
_SAYS_SOURCE = lazy_regex(r"src|lazy|delay|defer|original$|poster")
_SAYS_BACKGROUND = lazy_regex(r"(?<![a-z])bg|background")
_SAYS_PICTURE = lazy_regex(r"im(?:g|age)|thumb|photo")
_SAYS_ANOTHER_STATE = lazy_regex(r"hover|zoom|dark|retina|2x|fallback|error|mobile|blur|placeh")
_PICTURE = lazy_regex(r"\.(?:jpe?g|png|gif|webp|avif|svg|bmp|ico|jxl)(?![\w.-])", re.IGNORECASE)
_TEMPLATE = lazy_regex(
    r"""[{}<>"`\\]|^\s*+(?:['\[#]|\.\w|(?:data|blob|about|javascript):)|%7[bB]"""
)
_ADDRESS = lazy_regex(r"(?:https?:/|\.{0,2})/.")
_DESCRIPTOR = lazy_regex(r"\s[\d.]++[wx]\s*+(?:,|\Z)")
_PLACEHOLDER = lazy_regex(
    r"^\s*+(?:data:|about:|#|\Z)|blank|spacer|placeholder|pixel|transparent|1x1|loading|lazy|dummy",
    re.IGNORECASE,
)


class _Name(NamedTuple):
    is_source: bool  # it says that the value is what to load
    is_picture: bool  # it says that the value has to do with a picture
    stands_for: str | None  # the attribute that a script would copy it to, or BACKGROUND


def names_in(markup: bytes) -> set[str]:
    """Return the attributes that are worth a look, which is far quicker than a look at all.

    `style` is among them if the page has an `image-set()`.
    """
    names = set()
    for match in _HYPHENATED.finditer(markup):
        if match[0].endswith(b"("):
            names.add(b"style")
        else:
            end = match.start() + len(match[0].partition(b"=")[0].rstrip())
            names.add(markup[max(0, end - _LONGEST_NAME) : end].rsplit(None, 1)[-1])
    return set(filter(None, map(_worth_a_look, names)))


@lru_cache(maxsize=1024)
def _worth_a_look(ending: bytes) -> str | None:
    """Return the name that a piece of markup ends with, if it may hold a picture."""
    name = found[0].decode().lower() if (found := _LAST_NAME.search(ending)) else ""
    return name if name == "style" or may_name_pictures("div", name) else None


def may_name_pictures(tag: str, name: str) -> bool:
    """Whether the attribute's value is worth a look."""
    return _read(tag, name) is not None


def spans(tag: str, name: str, value: str) -> Iterator[tuple[int, int]]:
    """Yield the place of each URL in an attribute's value, if the rule holds for it."""
    if not (meaning := _read(tag, name)) or _is_json(value):
        return
    if not (meaning.is_picture or meaning.is_source or _PICTURE.search(value)):
        return
    found: Iterator[tuple[int, int]]
    if "url(" in value:
        found = filter(None, css.spans(value))
    elif name.endswith("set") or (" " in value and _DESCRIPTOR.search(value)):
        found = srcset_spans(value)
    elif meaning.is_source or len(value.split(maxsplit=1)) == 1:
        found = iter([(len(value) - len(value.lstrip()), len(value.rstrip()))])
    else:
        return
    yield from (span for span in found if _is_url(tag, name, meaning, value[span[0] : span[1]]))


def is_certain(tag: str, name: str) -> bool:
    """Whether so many pages use the attribute in one way that its URL is no guess."""
    is_usual = name in ("data-src", "data-srcset")
    return (is_usual and tag in TAGS) or (tag in ("iframe", "embed") and name.endswith("-src"))


def stands_for(tag: str, name: str, attributes: Mapping[str, str]) -> str | None:
    """Return the attribute that must take this one's value for it to show with no script."""
    meaning = _read(tag, name)
    if not (meaning and (target := meaning.stands_for)):
        return None
    if target == BACKGROUND:
        return target
    if target == "src" and (tag == "source" and "srcset" in attributes):
        target = "srcset"
    is_lazy = "lazy" in name + attributes.get("class", "").lower() or is_certain(tag, name)
    shown = attributes.get(target) or attributes.get("src" if tag == "img" else target, "")
    return target if (is_lazy and meaning.is_source) or _PLACEHOLDER.search(shown) else None


@lru_cache(maxsize=4096)
def _read(tag: str, name: str) -> _Name | None:
    """Say what an attribute's name means on that element. None if it names nothing to load."""
    is_custom = "-" in name or (tag in ("img", "source") and name not in _OF_HTML)
    if not is_custom or _NO_SOURCE.search(name):
        return None
    if tag in ("script", "iframe", "embed"):
        is_source = name.endswith("-src")
        return _Name(True, False, None if tag == "script" else "src") if is_source else None
    is_background = bool(_SAYS_BACKGROUND.search(name))
    is_source = is_background or bool(tag in TAGS and _SAYS_SOURCE.search(name))
    is_picture = is_source or bool(_SAYS_PICTURE.search(name) or _SAYS_SOURCE.search(name))
    target = None
    if is_background and tag not in TAGS:
        target = BACKGROUND
    elif "poster" in name and tag == "video":
        target = "poster"
    elif tag == "img" or (tag in TAGS and "src" in name):
        target = "srcset" if name.endswith("set") else "src"
    return _Name(is_source, is_picture, None if _SAYS_ANOTHER_STATE.search(name) else target)


def _is_json(value: str) -> bool:
    return value.lstrip().startswith(("{", "["))


def _is_url(tag: str, name: str, meaning: _Name, text: str) -> bool:
    if not text or _TEMPLATE.search(text):
        return False
    if is_certain(tag, name):
        return True
    if meaning.is_source and tag in _NO_PICTURES and not name.endswith(("poster", "set")):
        # With no ending, it is more often the stem of several files' names.
        return "." in text.rpartition("/")[2] or (name.endswith("src") and "/" in text)
    if meaning.is_source and _ADDRESS.match(text):
        return True
    if meaning.is_picture:
        return bool(_PICTURE.search(text) or (tag == "img" and _ADDRESS.match(text)))
    # A bare file name is as likely to be a label, and one in a query is what a button shares.
    path = text.partition("?")[0]
    return bool(_PICTURE.search(path)) and ("/" in path or tag == "img")
