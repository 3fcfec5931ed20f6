import base64
import json

import pytest

from sitecomb.links.html import Page, stylesheet_lines
from tests.support import needs

URL = "http://h.test/d/page"


def test_the_encoding_of_each_conformance_case_is_found():
    cases = json.loads((needs.shared("encodings") / "cases.json").read_bytes())
    pages = {c["id"]: Page(base64.b64decode(c["html_b64"]), "text/html", URL) for c in cases}

    assert len(cases) == 82
    assert {name: page.tree.encoding.lower() for name, page in pages.items()} == {
        case["id"]: case["encoding"].lower() for case in cases
    }


@pytest.mark.parametrize(
    ("markup", "lines"),
    [
        ('<a href="a"></a><base href="/x/"><base href="/y/">', ["Lhttp://h.test/x/a"]),
        ('<base target="_top"><base href="/y/"><a href="a">', ["Lhttp://h.test/y/a"]),
        ('<base href="http://["><a href="a">', ["Lhttp://h.test/d/a"]),
        ('<a href="#top"></a><a href=""></a><a name="x"></a><img src=" ">', []),
        ('<link rel="Shortcut Icon" href="i">', ["Ehttp://h.test/d/i"]),
        ('<link rel="next" href="n"><link rel="preconnect" href="/">', ["Lhttp://h.test/d/n"]),
        ('<meta http-equiv="Refresh" content="0;url=n">', ["Ohttp://h.test/d/n"]),
        ('<meta http-equiv="refresh" content="30">', []),
    ],
)
def test_the_links_of_a_page(markup, lines):
    assert Page(markup.encode(), "text/html", URL).link_lines() == lines


def test_a_page_in_utf_16_gives_its_queries_in_utf_8():
    page = Page('<a href="é?é">'.encode("utf-16"), "text/html", URL)

    assert page.link_lines() == ["Lhttp://h.test/d/%C3%A9?%C3%A9"]


def test_a_stylesheet_embeds_what_it_imports_and_shows():
    css = b"""\xef\xbb\xbf@import 'a.css' print; p::after { content: "</style> url(no.png)" }
        p { background: URL(b\\ c.png), url("data:image/png;base64,AA"), url(#gradient) }"""

    assert stylesheet_lines(css, URL) == ["Ehttp://h.test/d/a.css", "Ehttp://h.test/d/b%20c.png"]
