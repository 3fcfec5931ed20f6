from email import message_from_bytes

import pytest

from sitecomb.config.seeds import Login
from sitecomb.features.login.form import read_form

URL = "https://a.test/in/page?x=1"
ME = Login("zoë".encode(), b"p&w")
PAIR = "<input name=u><input type=PASSWORD name=p>"


def find(markup, charset="utf-8"):
    return read_form(markup.encode(charset), f"text/html; charset={charset}", URL)


@pytest.mark.parametrize(
    ("markup", "body"),
    [
        (f"<form>{PAIR}<input type=hidden name=t value='a b'>", "u=zo%C3%AB&p=p%26w&t=a+b"),
        ("<form><input type=password name=p value=old>", "p=p%26w"),
        (
            f"<form>{PAIR}<input type=checkbox name=no><input type=checkbox name=yes checked>"
            "<select name=s><option>1<option selected>2</select>"
            "<button type=button name=show></button><input type=submit name=go value=In>"
            "<input type=submit name=cancel>",
            "u=zo%C3%AB&p=p%26w&yes=on&s=2&go=In",
        ),
        (
            "<form><input name=email type=email><input name=url><input type=password name=p>"
            "<input type=password name=decoy style='display: none'>",
            "email=zo%C3%AB&url=&p=p%26w&decoy=",
        ),
        (f"<form id=f>{PAIR}</form><input type=hidden form=f name=t>", "u=zo%C3%AB&p=p%26w&t="),
        (
            "<table><form><tr><td><input name=u><tr><td><input type=password name=p></form></table>"
            "<input name=outside>",
            "u=zo%C3%AB&p=p%26w",
        ),
        (
            "<style>.x { display: none }</style><form><p class=x><input name=u></p>"
            f"<div hidden><input type=password name=p></div>{PAIR}<input type=image name=go>",
            "u=&p=&u=zo%C3%AB&p=p%26w&go.x=0&go.y=0",
        ),
        (f"<div style=display:none><form>{PAIR}</form></div>", "u=zo%C3%AB&p=p%26w"),
        (f"<noscript><form>{PAIR}</form></noscript>", "u=zo%C3%AB&p=p%26w"),
        (f"<form accept-charset=iso-8859-1>{PAIR}", "u=zo%EB&p=p%26w"),
        (
            "<form><input name=a><input type=password name=b><input type=password name=c></form>"
            "<form><input name=a><input name=mail><input type=password name=b></form>"
            f"<form><input name=q></form><form>{PAIR}</form>",
            "u=zo%C3%AB&p=p%26w",
        ),
    ],
)
def test_a_form_is_filled_in_as_a_person_would(markup, body):
    assert find(markup).filled_in(ME)[1].decode() == body


def test_the_pages_encoding_is_used():
    assert find(f"<form>{PAIR}", "cp1252").filled_in(ME)[1] == b"u=zo%EB&p=p%26w"


@pytest.mark.parametrize(
    ("markup", "action"),
    [
        (f"<base href=/other/><form>{PAIR}", URL),
        (f"<base href=/other/><form action=go>{PAIR}", "https://a.test/other/go"),
        (f"<form action=go>{PAIR}<button formaction=//b.test/>", "https://b.test/"),
    ],
)
def test_where_it_is_sent(markup, action):
    assert find(markup).action == action


def test_an_xhtml_page_may_close_a_script_in_its_start_tag():
    body = f"<script src='a.js'/><form>{PAIR}</form>".encode()

    assert read_form(body, "application/xhtml+xml", URL).field_names == ["u", "p"]


def test_a_multipart_form():
    kind, body = find(f"<form enctype=multipart/form-data>{PAIR}").filled_in(ME)

    parts = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body).get_payload()
    assert [part.get_payload(decode=True) for part in parts] == [ME.name, ME.password]
