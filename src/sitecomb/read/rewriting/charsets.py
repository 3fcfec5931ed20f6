"""A file's encoding, and writing into it what only the server's header said."""

import codecs
import re

import turbohtml

from sitecomb.read import html
from sitecomb.read.rewriting.edits import Edit

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ENOUGH = 1 << 20
_PRESCAN = 1024  # a browser need look no further for a meta tag
_CSS_RULE = re.compile(rb'@charset "([\w.:-]{1,40})";')
_XML_DECLARATION = re.compile(r"<\?xml\s[^>]*>")
_XML_ENCODING = re.compile(rb"""<\?xml\s[^>]*encoding\s*=\s*["']([\w.:-]{1,40})""")
_PREAMBLE = r"(?:\s|<!--.*?-->|<\?[^>]*>)*+"
_DOCTYPE = re.compile(rf"{_PREAMBLE}<!doctype[^>]*>", re.IGNORECASE | re.DOTALL | re.ASCII)
_TAG = r"""(?:\s(?:[^>"']|"[^"]*"|'[^']*')*+)?>"""
_HEAD = re.compile(rf"{_PREAMBLE}(?:<html{_TAG}{_PREAMBLE})?<head{_TAG}", _DOCTYPE.flags)


def encoding_of(body: bytes, syntax: str, stated: str | None) -> str:
    """By its name in the Encoding standard. `stated` is the header's label."""
    if syntax == "html":
        return _sniff(body[:_ENOUGH], stated)
    own = (_CSS_RULE if syntax == "css" else _XML_ENCODING).match(body[:_PRESCAN])
    # A label that could be read as ASCII is not in UTF-16, whatever it says.
    label = own[1].decode() if own and not own[1].lower().startswith(b"utf-16") else "utf-8"
    return _sniff(body[:3], stated or label)


def declaration(body: bytes, source: str, syntax: str, encoding: str) -> Edit | None:
    """What makes a browser read the file in that encoding with no header, if it would not."""
    if body.startswith(_MARKS):
        return None
    if encoding.startswith("UTF-16"):
        return Edit(0, 0, "\ufeff")
    if syntax == "css":
        own = _CSS_RULE.match(body)
        if body.isascii() or (own and encoding_of(body, syntax, None) == encoding):
            return None
        return Edit(0, own.end() if own else 0, f'@charset "{encoding}";')
    if syntax == "xml":
        if encoding_of(body, syntax, None) == encoding:
            return None
        old = _XML_DECLARATION.match(source)
        return Edit(0, old.end() if old else 0, f'<?xml version="1.0" encoding="{encoding}"?>')
    alone = turbohtml.parse(body[:_PRESCAN], positions=False)
    if alone.encoding == encoding and alone.encoding_confidence == "certain":
        return None
    # The first declaration wins. Before the doctype, it would put the page in quirks mode.
    doctype = _DOCTYPE.match(source)
    at = doctype.end() if doctype else 0
    head = _HEAD.match(source, at, _PRESCAN - 50)
    at = head.end() if head else at
    return Edit(at, at, f'<meta charset="{encoding}"/>')


def _sniff(start: bytes, stated: str | None) -> str:
    return html.parse(start, f"text/html; charset={stated or ''}").encoding or "UTF-8"
