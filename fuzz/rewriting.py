"""Link conversion: it can be undone exactly, and changes nothing of what the page says."""

from sitecomb import rewrite
from sitecomb.links import html

URL = "http://site.test/a/page"
SEEDS = [
    b'<base href="/b/"><a href="x#f">a</a><img srcset="a.png 1x, b,c.png 2x" src=//o.test/i>'
    b"<p style='background:url(&quot;c.png&quot;)'>caf\xe9<!-- <a href=y> --><script>'<a href=z>'"
    b'</script><style>@import "s.css";</style><meta http-equiv=refresh content="0;url=n">',
    b'<meta charset=utf-8><link rel=stylesheet href=s.css integrity="x" crossorigin><svg><use '
    b"xlink:href='i.svg#a'/></svg><textarea><a href=t></textarea><a href=\xc3\xa9?a&amp;b>",
    "<a href='/é'>é</a>".encode("utf-16"),
    b'@charset "utf-8"; @import url(a.css); /* url(b) */ a { b: url( "c\\29 .png" ) }',
]
WORDS = [
    *("<!--", "-->", "<![CDATA[", "<script>", "</script>", "<title>", "<svg>", "<plaintext>"),
    *("<noscript>", "<a href=", "url(", "\\", "&#39;", "&quot;", "shift_jis", "iso-2022-jp"),
    *("<style>", "</svg>", "<math>", "<foreignObject>", "<div>", "</div>", "/>", "\x1b$B"),
]
FOUND = [
    b"\xff\xfe\0\xd8<a href=xy >" + "<b>".encode("utf-16-le"),
    b"<svg><style>url(<a>)",
    b"<f\xc3\xa9 href=\xa9>",
]


def check(data):
    mime = "text/css" if data.startswith(b"@") else "text/html"
    new, patch = rewrite.rewrite(data, "page", mime, (URL, None), _locate, lambda: False)
    assert rewrite.undo(new, patch, lambda: False) == data
    if mime == "text/html":
        # A guess at an undeclared encoding may change with the bytes that links lose.
        served_as = f"text/html; charset={html.parse(data, mime).encoding}"
        assert _outline(new, served_as) == _outline(data, served_as)


def _locate(url):
    return None if len(url) % 2 else "../saved.html"


def _outline(page, content_type):
    """Its elements. Conversion may take a base out."""
    tree = html.parse(page, content_type)
    return [element.tag for element in tree.iter_elements() if element.tag != "base"]
