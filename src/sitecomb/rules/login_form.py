"""Says whether a page has a login form, and which of its forms that is."""

import re
from typing import NamedTuple

from turbohtml import Element

from sitecomb.common.patterns import lazy_regex
from sitecomb.links import html
from sitecomb.rules import forms
from sitecomb.rules.forms import Form
from sitecomb.rules.hidden_fields import HiddenFields

_PASSWORD_FIELD = lazy_regex(rb"""\stype\s*+=\s*+["']?password\b""", re.IGNORECASE)
# In English only, as the names in markup are. The German word also means to sign up.
_LOGS_IN = lazy_regex(r"(?:log|sign)[-_ ]?[io]n", re.IGNORECASE)
_TYPED = ("text", "email", "tel", "number")
_UNDISPLAYED = lazy_regex(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_MOST_FORMS = 50


class PasswordForm(NamedTuple):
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
        """Rank it among the page's forms, the likeliest to log in first.

        A form for signing up asks for more, and does not speak of logging in.
        """
        is_new, is_named = self.is_for_a_new_password, self.speaks_of_logging_in
        return is_new, not is_named, self.signs_of_hiding, abs(len(self.fields) - 2)


def find(body: bytes, content_type: str, encoding: str | None) -> PasswordForm | None:
    """Return the page's login form. One for signing up, or for a new password, is none."""
    body, encoding = html.with_end_tags(body, content_type), encoding or "UTF-8"
    # A form that only a browser without scripts shows is better than none.
    best = _best(body, encoding, scripting=True) or _best(body, encoding, scripting=False)
    if best is None or (best.is_for_a_new_password and not best.speaks_of_logging_in):
        return None
    return best


def asks_for_password(body: bytes) -> bool:
    """Whether the page has a password field."""
    # The first test is many times faster.
    return b"password" in body.lower() and _PASSWORD_FIELD.search(body) is not None


def _best(body: bytes, encoding: str, *, scripting: bool) -> PasswordForm | None:
    tree, found = forms.parse(body, encoding, scripting=scripting)
    hidden = HiddenFields(tree)
    candidates = (_candidate(form, hidden) for form in found[:_MOST_FORMS])
    return min(filter(None, candidates), key=PasswordForm.unlikeliness, default=None)


def _candidate(form: Form, hidden: HiddenFields) -> PasswordForm | None:
    signs = {each: hidden.signs(each) for each in form.controls if _takes_typing(each)}
    passwords = [each for each in signs if forms.type_of(each) == "password"]
    least = min((signs[each] for each in passwords), default=0)
    passwords = [each for each in passwords if signs[each] == least]
    if len(passwords) != 1:
        return None
    return PasswordForm(form, passwords[0], [each for each in signs if signs[each] <= least], least)


def _takes_typing(control: Element) -> bool:
    is_gone = "hidden" in control.attrs or _UNDISPLAYED.search(control.attr("style") or "")
    is_field = forms.type_of(control) in ("password", *_TYPED) and bool(control.attr("name"))
    return is_field and not (is_gone or forms.is_disabled(control))
