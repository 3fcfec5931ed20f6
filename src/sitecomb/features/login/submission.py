"""Works out what a browser posts when Enter is pressed in a form.

It follows "Form submission" in the HTML standard, and Chromium where the two differ.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from functools import cache
from typing import NamedTuple
from urllib.parse import quote_plus

import turbohtml
from turbohtml import Element

from sitecomb.common import urls
from sitecomb.rules.forms import TEXT_TYPES, Form, codec_of, is_disabled, type_of

_URLENCODED, _MULTIPART, _PLAIN = (
    "application/x-www-form-urlencoded",
    "multipart/form-data",
    "text/plain",
)
_PYTHON_CODECS = {
    **dict.fromkeys(("UTF-8", "replacement"), "utf-8"),
    "gb18030": "gb18030",
    "ISO-2022-JP": "iso2022_jp",
}
# Of the two-byte codes that a browser writes. It reads a few more.
_LEAD_BYTES = {
    **dict.fromkeys(("EUC-JP", "EUC-KR", "GBK"), range(0x81, 0xFF)),
    "Big5": range(0xA1, 0xFF),
    "Shift_JIS": (*range(0x81, 0xED), *range(0xFA, 0xFD)),
}
_NEWLINE = re.compile(r"\r\n?|\n")
_LETTER_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}


class PostedField(NamedTuple):
    """Holds a name and a value that a form sends."""

    name: str
    value: str
    control: Element | None = None  # if the value is that of a control


class Submission(NamedTuple):
    """Says where a form is sent, in which encoding and with which fields."""

    form: Form

    @property
    def button(self) -> Element | None:
        """Enter presses the first submit button. One that is disabled may be meant to stay so."""
        buttons = [each for each in self.form.controls if type_of(each) in ("submit", "image")]
        return next((each for each in buttons if not is_disabled(each)), None)

    def setting(self, name: str) -> str:
        """Return the action, method or enctype, which the button may override."""
        button = self.button
        if button is not None and "form" + name in button.attrs:
            return button.attr("form" + name) or ""
        return self.form.element.attr(name) or ""

    def action(self, base: str, url: str, of_page: str) -> str | None:
        """Return the web address that it goes to from the page at `url`, if it goes to one."""
        address, mark, query = self.setting("action").strip().partition("?")
        if not (address or mark):
            return url
        encoding = _for_output(of_page)
        query = "".join(c if c.isascii() else quote_plus(encode(c, encoding)) for c in query)
        return urls.resolve(base, address + mark + query)

    def encoding(self, of_page: str) -> str:
        """Return the name that the Encoding standard gives to the encoding of its body."""
        for label in (self.form.element.attr("accept-charset") or "").replace(",", " ").split():
            with suppress(LookupError, ValueError):
                return _for_output(turbohtml.parse(b"", encoding=label).encoding or of_page)
        return _for_output(of_page)

    def fields(self, encoding: str) -> Iterator[PostedField]:
        """Yield what it sends if nothing is typed."""
        button = self.button
        radios = (each for each in self.form.controls if type_of(each) == "radio" and each.checked)
        last_checked = {each.attr("name"): each for each in radios}
        for control in self.form.controls:
            kind, name = type_of(control), control.attr("name") or ""
            if is_disabled(control) or (kind == "radio" and control != last_checked.get(name)):
                continue
            if kind == "image":
                axes = "xy" if control == button else ""
                yield from (PostedField(f"{name}.{axis}" if name else axis, "0") for axis in axes)
            elif name:
                is_sent = kind != "submit" or control == button
                values = _values(control, kind, encoding) if is_sent else []
                own = [PostedField(name, value, control) for value in values]
                if _sends_direction(control, kind):
                    # Chromium puts that of a button first, and sends it for the others too.
                    direction = PostedField(control.attr("dirname") or "", _direction(control))
                    own.insert(0 if kind == "submit" else len(own), direction)
                yield from own


def encode(text: str, encoding: str) -> bytes:
    """Encode a name or a value. A character that the encoding lacks becomes a reference."""
    text = _NEWLINE.sub("\r\n", text)
    if encoding in _PYTHON_CODECS:
        return text.encode(_PYTHON_CODECS[encoding], "xmlcharrefreplace")
    return b"".join(
        each.encode() if each.isascii() else _codes(encoding).get(each, b"&#%d;" % ord(each))
        for each in text
    )


def serialize(enctype: str, fields: Iterable[tuple[bytes, bytes | None]]) -> tuple[str, bytes]:
    """Return the media type and the body. A value of None is a file that was not chosen."""
    if enctype.lower() == _MULTIPART:
        boundary = os.urandom(16).hex()
        parts = [f"--{boundary}\r\n".encode() + _part(name, value) for name, value in fields]
        parts.append(f"--{boundary}--\r\n".encode())
        return f"{_MULTIPART}; boundary={boundary}", b"".join(parts)
    if enctype.lower() == _PLAIN:
        return _PLAIN, b"".join(b"%b=%b\r\n" % (name, value or b"") for name, value in fields)
    pairs = (f"{quote_plus(name, '*')}={quote_plus(value or b'', '*')}" for name, value in fields)
    return _URLENCODED, "&".join(pairs).replace("~", "%7E").encode()


def _part(name: bytes, value: bytes | None) -> bytes:
    name = name.replace(b'"', b"%22").replace(b"\r\n", b"%0D%0A")
    file = b'; filename=""\r\nContent-Type: application/octet-stream' if value is None else b""
    return b'Content-Disposition: form-data; name="%b"%b\r\n\r\n%b\r\n' % (name, file, value or b"")


def _for_output(encoding: str) -> str:
    return "UTF-8" if encoding.startswith("UTF-16") else encoding


@cache
def _codes(encoding: str) -> dict[str, bytes]:
    """Invert the standard's decoder. Python's codecs of the same names have other characters."""
    codes = [bytes([byte]) for byte in range(0x80, 0x100)]
    leads = _LEAD_BYTES.get(encoding, ())
    codes += [bytes([lead, byte]) for lead in leads for byte in range(0x40, 0xFF)]
    found = {code.decode(codec_of(encoding), "replace"): code for code in reversed(codes)}
    found.pop("\ufffd", None)
    return found


def _values(control: Element, kind: str, encoding: str) -> list[str]:
    if kind == "submit":
        label = "Submit" if control.tag == "input" and "value" not in control.attrs else ""
        return [control.attr("value") or label]
    if kind == "file":
        return [""]
    if _asks_for_encoding(control):
        return [encoding]
    if kind == "color":
        color = (control.attr("value") or "").lower()
        color = re.sub(r"\A#(.)(.)(.)\Z", r"#\1\1\2\2\3\3", color)
        return [color if re.fullmatch("#[0-9a-f]{6}", color) else "#000000"]
    alone = Element("form", None, [copy(control)])
    for option in alone.select("option:not([value])"):
        option.set_text(re.sub("[ \t\n\f\r]+", " ", option.text))
    # The parser's library knows how each other type cleans its value, and which options count.
    return [value for _, value in alone.form_data()]


def _asks_for_encoding(control: Element) -> bool:
    return type_of(control) == "hidden" and (control.attr("name") or "").lower() == "_charset_"


def _sends_direction(control: Element, kind: str) -> bool:
    has_text = kind in (*TEXT_TYPES, "textarea", "hidden", "submit") and control.tag != "button"
    return has_text and "dirname" in control.attrs and not _asks_for_encoding(control)


def _direction(control: Element) -> str:
    import unicodedata

    setter = control.closest("[dir=ltr i], [dir=rtl i], [dir=auto i]")
    direction = "ltr" if setter is None else setter.attr("dir") or ""
    if setter is None or direction.lower() != "auto":
        return direction
    text = (setter.attr("value") or "") + setter.text
    classes = map(unicodedata.bidirectional, text)
    return next(filter(None, map(_LETTER_DIRECTIONS.get, classes)), "ltr")
