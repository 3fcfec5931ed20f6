"""Finds the login form of a page, and fills it in as a browser would."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from turbohtml import Element

from sitecomb.config.logins import logs_out
from sitecomb.config.seeds import Login
from sitecomb.links import html
from sitecomb.rules import forms
from sitecomb.rules.forms import Entry, Form
from sitecomb.rules.hidden_fields import HiddenFields

_PASSWORD_FIELD = re.compile(rb"""\stype\s*+=\s*+["']?password\b""", re.IGNORECASE)
_TARGET = re.compile(
    rb"""(?:href|action)\s*+=\s*+["']?([^"'\s<>]{1,2000}+)""", re.IGNORECASE | re.ASCII
)
_NAMES_THE_USER = re.compile(r"user|login|e-?mail|account|^(?:u|log|name)$", re.IGNORECASE)
_LOGS_IN = re.compile(r"(?:log|sign)[-_ ]?[io]n", re.IGNORECASE)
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
_UNDISPLAYED = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_MOST_FORMS = 50


@dataclass(frozen=True, slots=True)
class LoginForm:
    """Holds a form that asks for a password, with the values that the page gave it."""

    action: str | None  # None if it leads to no web address
    is_post: bool
    enctype: str
    encoding: str
    entries: tuple[Entry, ...]
    name_field: Element | None  # some sites ask for a password alone
    password_field: Element

    @property
    def field_names(self) -> list[str | None]:
        """These tell it from another form, on any page."""
        fields = self.name_field, self.password_field
        return [each.attr("name") for each in fields if each is not None]

    def filled_in(self, login: Login) -> tuple[str, bytes]:
        """Return the media type and the body to post."""
        typed = {self.name_field: login.name, self.password_field: login.password}

        def value(entry: Entry) -> bytes | None:
            if entry.control is not None and entry.control in typed:
                return self._as_typed(typed[entry.control], entry.control)
            is_file = entry.control is not None and forms.type_of(entry.control) == "file"
            return None if is_file else forms.encode(entry.value, self.encoding)

        fields = ((forms.encode(each.name, self.encoding), value(each)) for each in self.entries)
        return forms.serialize(self.enctype, fields)

    def _as_typed(self, value: bytes, field: Element) -> bytes:
        try:
            text = value.decode()
        except UnicodeDecodeError:
            return value
        # A site that limits the length has only ever seen that much of a longer password.
        limit = (field.attr("maxlength") or "").strip()
        if re.fullmatch("[0-9]{1,6}", limit) and forms.type_of(field) != "number":
            text = text.encode("utf-16-le")[: 2 * int(limit)].decode("utf-16-le", "ignore")
        return forms.encode(text, self.encoding)


class _Candidate(NamedTuple):
    """Holds a form in which a person sees one password field."""

    form: Form
    password: Element
    fields: list[Element]  # all that the person can type in, with the password
    signs_of_hiding: int

    @property
    def is_for_a_new_password(self) -> bool:
        return "new-password" in (self.password.attr("autocomplete") or "").lower()

    @property
    def speaks_of_logging_in(self) -> bool:
        return any(_LOGS_IN.search(each.html) for each in (self.form.element, *self.form.controls))

    def unlikeliness(self) -> tuple[bool, bool, int, int]:
        """Rank it. A form for signing up asks for more, and does not speak of logging in."""
        is_new, is_named = self.is_for_a_new_password, self.speaks_of_logging_in
        return is_new, not is_named, self.signs_of_hiding, abs(len(self.fields) - 2)

    def name_field(self) -> Element | None:
        place = self.fields.index(self.password)
        # The nearest before the password comes first.
        texts = self.fields[:place][::-1] + self.fields[place + 1 :]

        def unlikeliness(control: Element) -> tuple[bool, bool, bool]:
            is_marked = "username" in (control.attr("autocomplete") or "").lower()
            is_named = _NAMES_THE_USER.search(control.attr("name") or "")
            return "readonly" in control.attrs, not is_marked, not is_named

        return min(texts, key=unlikeliness, default=None)


def find(body: bytes, content_type: str, url: str) -> LoginForm | None:
    """Return the page's login form. One for signing up, or for a new password, is none."""
    if not asks_for_password(body):
        return None
    page = html.Page(body, content_type, url)
    of_page = page.tree.encoding or "UTF-8"
    body = html.with_end_tags(body, content_type)
    # A form that only a browser without scripts shows is better than none.
    best = _best(body, of_page, scripting=True) or _best(body, of_page, scripting=False)
    if best is None or (best.is_for_a_new_password and not best.speaks_of_logging_in):
        return None
    form = best.form
    return LoginForm(
        form.action(page.base, url, of_page),
        form.setting("method").lower() == "post",
        form.setting("enctype"),
        encoding := form.encoding(of_page),
        tuple(form.entries(encoding)),
        best.name_field(),
        best.password,
    )


def asks_for_password(body: bytes) -> bool:
    """Whether the page has a password field."""
    # The first test is many times faster.
    return b"password" in body.lower() and _PASSWORD_FIELD.search(body) is not None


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


def _best(body: bytes, encoding: str, *, scripting: bool) -> _Candidate | None:
    tree, found = forms.parse(body, encoding, scripting=scripting)
    hidden = HiddenFields(tree)
    candidates = (_candidate(form, hidden) for form in found[:_MOST_FORMS])
    return min(filter(None, candidates), key=_Candidate.unlikeliness, default=None)


def _candidate(form: Form, hidden: HiddenFields) -> _Candidate | None:
    signs = {each: hidden.signs(each) for each in form.controls if _takes_typing(each)}
    passwords = [each for each in signs if forms.type_of(each) == "password"]
    least = min((signs[each] for each in passwords), default=0)
    passwords = [each for each in passwords if signs[each] == least]
    if len(passwords) != 1:
        return None
    return _Candidate(form, passwords[0], [each for each in signs if signs[each] <= least], least)


def _takes_typing(control: Element) -> bool:
    is_gone = "hidden" in control.attrs or _UNDISPLAYED.search(control.attr("style") or "")
    is_field = forms.type_of(control) in ("password", *_TYPED) and bool(control.attr("name"))
    return is_field and not (is_gone or forms.is_disabled(control))
