"""The encoding of bytes that declare none."""

import re
from itertools import islice

import turbohtml.detect  # It registers the whatwg-* codecs.
from resiliparse.parse.encoding import detect_encoding

DEFAULT = "cp1252"
_WORD = re.compile(rb'(?<![^\s<>"])[^\s<>"\x80-\xff]*+[\x80-\xff][^\s<>"]*+')
_MOST_WORDS, _EMPHASIS = 20_000, 8
# The detector gives Python's names. These are not labels in the Encoding standard too.
_LABELS = {
    "cp874": "windows-874",
    "cp949": "euc-kr",
    "euc_jp": "euc-jp",
    "euc_kr": "euc-kr",
    "iso2022_jp": "iso-2022-jp",
    "iso8859-16": "iso-8859-16",
    "mac-cyrillic": "x-mac-cyrillic",
}


def guess(content: bytes) -> str:
    """Return the detector's answer as a label of the Encoding standard, or that standard's default.

    The detector's own mapping is not used, as it turns Korean and much Western text into UTF-8.
    """
    name = detect_encoding(_telling_part(content), max_len=0, html5_compatible=False) or DEFAULT
    label = _LABELS.get(name, name)
    try:
        turbohtml.parse(b"", encoding=label)
    except LookupError:
        return DEFAULT
    return label


def _telling_part(content: bytes) -> bytes:
    """The words beyond ASCII, the richest first: the detector drops UTF-8 at its first bad byte."""
    words = dict.fromkeys(word[0] for word in islice(_WORD.finditer(content), _MOST_WORDS))
    ranked = sorted(words, key=lambda word: len(word.decode("ascii", "ignore")) - len(word))
    return b" ".join(ranked[:1] * _EMPHASIS + ranked) or content
