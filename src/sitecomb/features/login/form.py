"""Fills in a page's login form as a person would."""

import re
from dataclasses import dataclass

from turbohtml import Element

from sitecomb.config.seeds import Login
from sitecomb.features.login.submission import PostedField, Submission, encode, serialize
from sitecomb.links import html
from sitecomb.rules import login_form
from sitecomb.rules.forms import type_of

_NAMES_THE_USER = re.compile(r"user|login|e-?mail|account|^(?:u|log|name)$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class LoginForm:
    """Holds a form that asks for a password, with the values that the page gave it."""

    action: str | None  # None if it leads to no web address
    is_post: bool
    enctype: str
    encoding: str
    fields: tuple[PostedField, ...]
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

        def value(field: PostedField) -> bytes | None:
            if field.control is not None and field.control in typed:
                return self._as_typed(typed[field.control], field.control)
            is_file = field.control is not None and type_of(field.control) == "file"
            return None if is_file else encode(field.value, self.encoding)

        fields = ((encode(each.name, self.encoding), value(each)) for each in self.fields)
        return serialize(self.enctype, fields)

    def _as_typed(self, value: bytes, control: Element) -> bytes:
        try:
            text = value.decode()
        except UnicodeDecodeError:
            return value
        # A site that limits the length has only ever seen that much of a longer password.
        limit = (control.attr("maxlength") or "").strip()
        if re.fullmatch("[0-9]{1,6}", limit) and type_of(control) != "number":
            text = text.encode("utf-16-le")[: 2 * int(limit)].decode("utf-16-le", "ignore")
        return encode(text, self.encoding)


def read_form(body: bytes, content_type: str, url: str) -> LoginForm | None:
    """Return the page's login form, ready to be filled in, or None if it has none."""
    if not login_form.asks_for_password(body):
        return None
    page = html.Page(body, content_type, url)
    of_page = page.tree.encoding or "UTF-8"
    if not (found := login_form.find(body, content_type, of_page)):
        return None
    submission = Submission(found.form)
    return LoginForm(
        submission.action(page.base, url, of_page),
        submission.setting("method").lower() == "post",
        submission.setting("enctype"),
        encoding := submission.encoding(of_page),
        tuple(submission.fields(encoding)),
        _name_field(found),
        found.password,
    )


def _name_field(form: login_form.PasswordForm) -> Element | None:
    """Return the field that is likeliest to be for the user's name."""
    place = form.fields.index(form.password)
    # The nearest before the password comes first.
    texts = form.fields[:place][::-1] + form.fields[place + 1 :]

    def unlikeliness(control: Element) -> tuple[bool, bool, bool]:
        is_marked = "username" in (control.attr("autocomplete") or "").lower()
        is_named = _NAMES_THE_USER.search(control.attr("name") or "")
        return "readonly" in control.attrs, not is_marked, not is_named

    return min(texts, key=unlikeliness, default=None)
