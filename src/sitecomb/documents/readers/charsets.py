"""Decodes the charsets that Python knows and browsers do not, which mail still uses."""

import codecs
import re
from contextlib import suppress
from functools import lru_cache

import turbohtml.detect  # noqa: F401  (It registers the whatwg-* codecs.)

# Python has these among its text codecs, though they are no charsets.
_NO_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined", "charmap")
_CODE_PAGE = re.compile(r"(?:ibm|cp|windows|dos|ms)[-_]?0*(\d{2,5})")
_OTHER_NAMES = {"mac-ce": "mac-latin2", "unicode-2-0-utf-7": "utf-7"}
_LONGEST_LABEL = 45


def decode_if_foreign(content: bytes, label: str) -> str | None:
    """Return the text, or None if browsers read that charset or Python does not."""
    if len(label) > _LONGEST_LABEL or (codec := _foreign_codec(label.lower())) is None:
        return None
    # UTF-7 can spell half of a surrogate pair, which could not be written anywhere.
    return content.decode(codec, "replace").encode(errors="replace").decode()


@lru_cache(maxsize=256)
def _foreign_codec(label: str) -> str | None:
    # For a charset that they refuse, such as ISO-2022-KR, browsers give one U+FFFD for everything.
    with suppress(LookupError, ValueError):
        if b"text".decode(f"whatwg-{label}") != "\ufffd":
            return None
    name = label.removeprefix("x-")
    if code_page := _CODE_PAGE.fullmatch(name):
        name = f"cp{code_page[1]:0>3}"
    with suppress(LookupError, ValueError):
        codec = codecs.lookup(_OTHER_NAMES.get(name, name)).name
        b"text".decode(codec, "replace")  # raises for base64 and the like
        return None if codec in _NO_CHARSETS else codec
    return None
