"""Finds the login form of a page, and fills it in as a browser would."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlencode

from turbohtml import Element

from sitecomb import urls
from sitecomb.config.logins import logs_out
from sitecomb.config.seeds import Login
from sitecomb.read import html
from sitecomb.read.fingerprint import asks_for_password

_TARGET = re.compile(
    rb"""(?:href|action)\s*+=\s*+["']?([^"'\s<>]{1,2000}+)""", re.IGNORECASE | re.ASCII
)
_NAMES_THE_USER = re.compile(r"user|login|e-?mail|account|^(?:u|log|name)$", re.IGNORECASE)
_LOGS_IN = re.compile(r"(?:log|sign)[-_ ]?[io]n", re.IGNORECASE)
_INVISIBLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_CODE = re.compile(
    rb"""<input\s(?![^<>]{0,500}?type=["']?hidden)[^<>]{0,500}?"""
    rb"""(?:one-time-code|name=["']?[\w-]{0,20}?(?<![a-su-z])(?:otp|[2m]fa))""",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    rb"(?:invalid|incorrect|wrong|bad) (?:user|password|credential|login|e-?mail)"
    rb"|(?:login|authentication) failed|password (?:is |was )?(?:invalid|incorrect|wrong)",
    re.IGNORECASE,
)
_TYPED = ("text", "email", "tel", "number")
_MOST_FORMS = 50


@dataclass(frozen=True, slots=True)
class LoginForm:
    """Holds a form that asks for a password, with the values that the page gave it."""

    action: str | None  # None if it leads to no web address
    is_post: bool
    is_multipart: bool
    encoding: str
    fields: tuple[tuple[str, str], ...]
    name_field: str | None  # some sites ask for a password alone
    password_field: str

    def filled_in(self, login: Login) -> tuple[str, bytes]:
        """Return the media type and the body to post."""
        typed = {self.name_field: login.name, self.password_field: login.password}
        pairs = [
            (
                self._encoded(name),
                self._typed(typed[name]) if name in typed else self._encoded(text),
            )
            for name, text in self.fields
        ]
        if not self.is_multipart:
            return "application/x-www-form-urlencoded", urlencode(pairs).encode()
        boundary = os.urandom(16).hex().encode()
        part = b'--%b\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n'
        parts = (part % (boundary, name.replace(b'"', b"%22"), value) for name, value in pairs)
        body = b"".join(parts) + b"--%b--\r\n" % boundary
        return f"multipart/form-data; boundary={boundary.decode()}", body

    def _encoded(self, text: str) -> bytes:
        return text.encode(self.encoding, "xmlcharrefreplace")

    def _typed(self, value: bytes) -> bytes:
        try:
            return self._encoded(value.decode())
        except UnicodeDecodeError:
            return value


def find(body: bytes, content_type: str, url: str) -> LoginForm | None:
    """Return the page's login form. One for signing up, or for a new password, is none."""
    if not asks_for_password(body):
        return None
    page = html.Page(body, content_type, url)
    forms = page.tree.select("form")[:_MOST_FORMS]
    by_id = {form.attr("id"): form for form in forms}
    for control in page.tree.select("input[form], button[form], select[form], textarea[form]"):
        owner = by_id.get(control.attr("form"))
        if owner is not None and control.closest("form") != owner:
            owner.append(control.extract())
    candidates = [form for form in forms if len(_passwords(form)) == 1]
    if not candidates:
        return None
    form = min(candidates, key=_unlikeliness)
    password = _passwords(form)[0]
    if _is_new_password(password) and not _LOGS_IN.search(form.html):
        return None
    button = next(filter(_submits, form.select("input, button")), None)

    def setting(name: str) -> str:
        own = button.attr("form" + name) if button is not None else None
        return (own or form.attr(name) or "").strip()

    fields = list(form.form_data())
    if button is not None and (name := button.attr("name")):
        fields.append((name, button.attr("value") or ""))
    return LoginForm(
        urls.resolve(page.base, setting("action")) if setting("action") else url,
        setting("method").lower() == "post",
        setting("enctype").lower() == "multipart/form-data",
        _encoding(form.attr("accept-charset") or "", page.tree.encoding or ""),
        tuple(fields),
        _name_field(form, password),
        password.attr("name") or "",
    )


def offers_logout(body: bytes) -> bool:
    """Whether the page has a link or a form that logs out, and so was made for a member."""
    targets = {target.decode("latin-1") for target in _TARGET.findall(body)}
    return any(logs_out("http://site/" + each.replace("&amp;", "&")) for each in targets)


def says_no(body: bytes) -> bool:
    """Whether the page says, in English, that a login has failed."""
    return _REFUSAL.search(body) is not None


def asks_for_code(body: bytes) -> bool:
    """Whether the page asks for a second factor."""
    return _CODE.search(body) is not None


def _type(control: Element) -> str:
    return (control.attr("type") or ("submit" if control.tag == "button" else "text")).lower()


def _is_shown(control: Element) -> bool:
    """Whether a person would fill it in. Sites hide some fields to keep browsers from doing so."""
    is_off = any(name in control.attrs for name in ("hidden", "disabled"))
    return not (is_off or _INVISIBLE.search(control.attr("style") or ""))


def _inputs(form: Element, *types: str) -> list[Element]:
    controls = form.select("input[name]")
    return [each for each in controls if _type(each) in types and _is_shown(each)]


def _passwords(form: Element) -> list[Element]:
    return _inputs(form, "password")


def _is_new_password(control: Element) -> bool:
    return "new-password" in (control.attr("autocomplete") or "").lower()


def _submits(control: Element) -> bool:
    return _type(control) == "submit" and "disabled" not in control.attrs


def _unlikeliness(form: Element) -> tuple[bool, bool, int]:
    """Rank a form. One for signing up asks for more, and does not speak of logging in."""
    is_new, is_named = _is_new_password(_passwords(form)[0]), _LOGS_IN.search(form.html)
    return is_new, not is_named, abs(len(_inputs(form, *_TYPED)) - 1)


def _name_field(form: Element, password: Element) -> str | None:
    controls = _inputs(form, "password", *_TYPED)
    place = controls.index(password)
    # The nearest before the password comes first.
    texts = [each for each in controls[:place][::-1] + controls[place:] if each != password]

    def unlikeliness(control: Element) -> tuple[bool, bool]:
        is_marked = "username" in (control.attr("autocomplete") or "").lower()
        return not is_marked, not _NAMES_THE_USER.search(control.attr("name") or "")

    return min(texts, key=unlikeliness).attr("name") if texts else None


def _encoding(accepted: str, of_page: str) -> str:
    for label in (*accepted.replace(",", " ").split(), of_page):
        with suppress(LookupError, ValueError):
            # A page in UTF-16 posts UTF-8.
            if "a".encode(label) == b"a":
                return label
    return "utf-8"
