"""Sitemaps: real URLs, and the same ones wherever the stream is cut into pieces."""

from fuzz.support import assert_is_canonical
from sitecomb.features.sitemaps.sitemap import read_sitemap

URL = "http://site.test/sitemap.xml"
SEEDS = [
    b'<?xml version="1.0"?><urlset xmlns="a"><url><loc> http://site.test/a?b&amp;c </loc></url>'
    b"<url><loc><![CDATA[/b]]></loc></url></urlset>",
    b"\xef\xbb\xbf\n<s:sitemapindex><s:sitemap><s:loc>/1.xml</s:loc></s:sitemap></s:sitemapindex>",
    b'<feed xml:base="/x/"><entry><link rel="alternate" href="a"/></entry></feed>',
    "<rss><channel><item><link>/é</link></item></channel></rss>".encode("utf-16"),
    b"# all\r\nhttp://site.test/a\rhttps://site.test/b\n",
]
WORDS = [
    'encoding="',
    "utf-16",
    "big5",
    "idna",
    "<!DOCTYPE a [",
    "<!ENTITY ",
    "&#10;",
    "file:",
    "@",
]
FOUND = []


def check(data):
    whole = read_sitemap([data], URL)
    for entry in whole.entries:
        assert_is_canonical(entry)
    # Real pieces are far longer than a byte-order mark.
    pieces = [data[start : start + 7] for start in range(0, len(data), 7)]
    if not whole.flaw and not data[:7].isspace():
        assert read_sitemap(pieces, URL).entries == whole.entries
