import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb import rewrite
from sitecomb.links import html

SITE = "http://site.test"


def locate(url):
    """Whatever is under /s/ was saved."""
    return url.replace(f"{SITE}/s/", "L/") if url.startswith(f"{SITE}/s/") else None


def rewritten(body, mime="text/html", charset=None, name="page.html"):
    origin = f"{SITE}/dir/page", charset
    new, patch = rewrite.rewrite(body, name, mime, origin, locate, lambda: False)
    assert rewrite.undo(new, patch, lambda: False) == body
    return new


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<A\r\nHREF = '/s/a#b' id=x >", "<A\r\nHREF = 'L/a#b' id=x >"),
        ("<img alt='>' src=/s/a src=/s/b>", "<img alt='>' src=L/a src=/s/b>"),
        ('<a href="b?x=1&copy=2&amp;y">', f'<a href="{SITE}/dir/b?x=1&amp;copy=2&amp;y">'),
        ("<a href='/s/a#&quot;&gt;é'>", "<a href='L/a#&#34;&#62;&#233;'>"),
        ('<img srcset="/s/a,b 1x,/s/c, /s/d 2x">', '<img srcset="L/a,b 1x,L/c, L/d 2x">'),
        (
            '<p data-src="/s/a"><img data-src=/s/a>',
            '<p data-src="/s/a"><img src="L/a" data-src=L/a>',
        ),
        ('<p style="a:url(&quot;/s/a&quot;)">', '<p style="a:url(&quot;L/a&quot;)">'),
        ("<style>@import '/s/a';</style>", "<style>@import 'L/a';</style>"),
        (
            "<meta content='0; URL=\"/s/a\"' http-equiv=Refresh>",
            "<meta content='0; URL=\"L/a\"' http-equiv=Refresh>",
        ),
        (
            "<a href=a><base href=/s/ target=_top><a href=#x><a href>",
            '<a href=L/a><base  target=_top><a href=L/#x><a href="L/">',
        ),
        ('<link crossorigin href="/s/a" integrity="sha256-x">', '<link  href="L/a" >'),
        (
            "<script src=//cdn.test/a integrity=x crossorigin></script>",
            "<script src=http://cdn.test/a integrity=x crossorigin></script>",
        ),
        (
            "<form action=/s/a><form action=/s/a method=POST>",
            f"<form action=L/a><form action={SITE}/s/a method=POST>",
        ),
        ("<svg><title/><use href=/s/a#i /></svg>", "<svg><title/><use href=L/a#i /></svg>"),
        ("<math><desc><script/><a href=/s/a>", "<math><desc><script/><a href=L/a>"),
        ("<svg><script/></svg><a href=/s/a>", "<svg><script/></svg><a href=L/a>"),
        ("<svg><style>url(/s/a)</svg><a href=/s/a>", "<svg><style>url(L/a)</svg><a href=L/a>"),
        (
            "<svg><style><use href=/s/a />url(&quot;/s/b&quot;)<![CDATA[url(/s/&lt;)]]>",
            r"<svg><style><use href=L/a />url(&quot;L/b&quot;)<![CDATA[url(L/\000026lt;)]]>",
        ),
        ("<noscript><img src=/s/a></noscript>", "<noscript><img src=L/a></noscript>"),
    ],
)
def test_only_the_references_of_a_page_change(before, after):
    assert rewritten(before.encode()).decode() == after


@pytest.mark.parametrize(
    "markup",
    [
        "<!-- <a href=/s/a> -->",
        "<script>x = '<a href=/s/a>'</script>",
        "<script><!-- w('<script></script><a href=/s/a>') --></script>",
        "<textarea><a href=/s/a></textarea>",
        "<p title='<a href=/s/a>'>href=/s/a url(/s/a)",
        "<a href='javascript:go()'><img src='data:,x'><img src=''><a href=#x>",
        "<meta http-equiv=refresh content=30><meta name=x content='0; url=/s/a'>",
        "<a href='/s/a",
        "<title/><a href=/s/a>",
        "<svg><style>url(<g>)",
        "<svg><![CDATA[> <a href=/s/a>]]>",
        "<svg><g></svg><style><a href=/s/a></style>",
        "<div><svg></div><style><a href=/s/a></style>",
        "<svg><foreignObject><style><a href=/s/a></style>",
    ],
)
def test_what_only_looks_like_a_reference_stays(markup):
    assert rewritten(markup.encode()).decode() == markup


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("@import url( '/s/a' ) print;", "@import url( 'L/a' ) print;"),
        (r"a{b:URL( /s/\61 b#c )}", "a{b:URL( L/ab#c )}"),
        ("a{b:url('/s/a(1)')}", r"a{b:url('L/a\0000281\000029')}"),
        ('a{b:image-set("/s/a" type("a/b"))}', 'a{b:image-set("L/a" type("a/b"))}'),
        ("a{b:url(x) format('woff')}", f"a{{b:url({SITE}/dir/x) format('woff')}}"),
        ("/*url(/s/a)*/a{b:'url(/s/a)';c:url(#d)}", None),
        ("@namespace url(/s/a);", None),
    ],
)
def test_only_the_references_of_a_stylesheet_change(before, after):
    assert rewritten(before.encode(), "text/css").decode() == (after or before)


@pytest.mark.parametrize("charset", ["utf-8", "shift_jis", "iso-2022-jp", "utf-16le", "koi8-r"])
@pytest.mark.parametrize("head", ["", "<html><head>", "<meta charset=latin1>"])
def test_a_charset_from_the_header_is_written_into_the_page(charset, head):
    body = f"<!doctype html>{head}<a href='/s/да'>да</a>".encode(charset)

    tree = html.parse(rewritten(body, charset=charset), "text/html")

    assert tree.to_text().strip() == "да"
    assert [link[2] for link in tree.links()] == ["L/%D0%B4%D0%B0"]


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("last_byte", [b"", b"<"])
def test_utf_16_that_cannot_be_decoded_is_converted_and_keeps_its_flaws(codec, last_byte):
    def page(target):
        # U+3C22 is written with the bytes of `<` and `"`.
        markup = f'\ufeff\ud800<a title="\u3c22😀" href="{target}">\udc00'
        return markup.encode(codec, "surrogatepass") + last_byte

    assert rewritten(page("/s/é\ud800")) == page("L/%C3%A9%EF%BF%BD")


@pytest.mark.parametrize(
    ("charset", "letter"),
    [("shift_jis", b"\x95\\"), ("big5", b"\xb3\\"), ("iso-2022-jp", b'\x1b$@$"\x1b(J')],
)
def test_a_byte_of_a_wide_character_is_no_syntax(charset, letter):
    sheet = b'@charset "%b";a{b:"%b";c:url(/s/a)}' % (charset.encode(), letter)

    assert rewritten(sheet, "text/css") == sheet.replace(b"/s/", b"L/")


def test_a_stylesheet_that_calls_itself_utf_16_in_ascii_is_not():
    assert rewritten(b'@charset "UTF-16";a{b:url(/s/a)}', "text/css").endswith(b"url(L/a)}")


def test_a_charset_is_declared_only_where_it_must_be():
    page, sheet = b"<meta charset=UTF8>\xff", "a{b:'да'}".encode("koi8-r")

    assert rewritten(page, charset="utf-8") == page
    assert rewritten(sheet, "text/css", "koi8-r") == b'@charset "KOI8-R";' + sheet
    assert rewritten(b"<html/>", "application/xhtml+xml", "koi8-r", "a.xhtml") == (
        b'<?xml version="1.0" encoding="KOI8-R"?><html/>'
    )


PIECES = [
    *("<a ", "<img ", "<base ", "<p ", "<!--", "-->", "<script>", "</script>", "<style>", "</p "),
    *("href=", "src=", "srcset=", "style=", "url(", ")", "/s/a", "&amp;", "&#39;", "@import"),
    *"<>\"' /\\,#=é",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(["text/html", "text/css"]))
def test_any_source_comes_back_whole_and_keeps_its_text(pieces, mime):
    body = "".join(pieces).encode()

    new = rewritten(body, mime)

    if mime == "text/html":
        before, after = (html.parse(b, "charset=utf-8").to_text() for b in (body, new))
        assert before == after


def test_it_stops_when_asked():
    assert (
        rewrite.rewrite(b"<a href=a>", "a", "text/html", (f"{SITE}/", None), locate, lambda: True)
        is None
    )
