import itertools

import pytest

from sitecomb.features.sitemaps.sitemap import MOST_BYTES, MOST_ENTRIES, read_sitemap

BASE = "https://example.org/maps/sitemap.xml"
A, B = "https://example.org/a?x=1&y=2", "https://example.org/caf%C3%A9"
ONE, TWO = "https://example.org/a?x=1&amp;y=2", "https://example.org/café"
PLAIN = f"<urlset><url><loc>{ONE}</loc></url><url><loc>{TWO}</loc></url></urlset>"


def read(content, step=7):
    content = content.encode() if isinstance(content, str) else content
    return read_sitemap((content[at : at + step] for at in range(0, len(content), step)), BASE)


SPELLINGS = {
    "blank lines first": f'\ufeff\r\n\r\n<?xml version="1.0"?>\r\n{PLAIN}',
    "text after the end": PLAIN + "Cached in 0.2 s",
    "UTF-16": PLAIN.encode("utf-16"),
    "Latin-1": f'<?xml version="1.0" encoding="ISO-8859-1"?>{PLAIN}'.encode("latin-1"),
    "prefixes": PLAIN.replace("<", "<s:").replace("<s:/", "</s:"),
    "extensions": f"""<urlset><url><loc>\n <![CDATA[{A}]]> </loc><image:loc>/no</image:loc>
        <image:image><loc>/no</loc></image:image></url><url><loc/></url>
        <url><loc>mailto:a@example.org</loc></url><url><loc>/café#top</loc></url></urlset>""",
    "text": f"\ufeff# ours\r\n{A}\r\n\r\n  {TWO}",
    "RSS": f"""<rss><channel><link>/no</link><item><link>{ONE}</link><atom:link href="/no"/></item>
        <item><link>{TWO}</link></item></channel></rss>""",
    "RSS 1": f"""<rdf:RDF><channel><link>/no</link></channel><item><link>{ONE}</link></item>
        <item><link>{TWO}</link></item></rdf:RDF>""",
    "Atom": f"""<feed xml:base="/"><link href="/no"/><entry><link rel="edit" href="/no"/>
        <link href="{ONE}"/></entry><entry><link rel="alternate" href="café"/></entry></feed>""",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_gives_the_same_urls(spelling):
    sitemap = read(SPELLINGS[spelling])

    assert (sitemap.entries, sitemap.flaw, sitemap.is_index) == ([A, B], None, False)


@pytest.mark.parametrize("content", ["", "<!doctype html><p>Hi", "<Error/>", f"Not found\n{A}"])
def test_other_content_is_no_sitemap(content):
    sitemap = read(content)

    assert (sitemap.is_recognised, sitemap.entries) == (False, [])


@pytest.mark.parametrize("value", ['"/a"', 'SYSTEM "local.txt"'])
def test_an_entity_is_never_expanded(value):
    sitemap = read(f"<!DOCTYPE u [<!ENTITY e {value}>]><urlset><url><loc>&e;</loc></url></urlset>")

    assert sitemap.entries == []
    assert "entity" in sitemap.flaw


def test_a_default_is_not_copied_to_every_element():
    doctype = f'<!DOCTYPE urlset [<!ATTLIST url xml:base CDATA "{B}">]>'

    sitemap = read(f"{doctype}<urlset><url><loc>b</loc></url></urlset>")

    assert (sitemap.is_recognised, sitemap.entries) == (True, [])
    assert "a default" in sitemap.flaw


@pytest.mark.parametrize(
    ("more", "flaw"), [(0, None), (1, "it is over the limit of 50,000 entries")]
)
def test_entries_are_taken_up_to_the_limit(more, flaw):
    sitemap = read("".join(f"{A}{n}\n" for n in range(MOST_ENTRIES + more)), step=1 << 20)

    assert (len(sitemap.entries), sitemap.flaw) == (MOST_ENTRIES, flaw)


def test_an_endless_stream_is_read_only_up_to_the_limit():
    start, padding = PLAIN.removesuffix("</urlset>").encode(), b" " * (MOST_BYTES // 50)

    sitemap = read_sitemap(itertools.chain([start], itertools.repeat(padding)), BASE)

    assert (sitemap.entries, sitemap.flaw) == ([A, B], "it is over the limit of 52.4 MB")


def test_endless_nesting_is_a_flaw():
    assert "nested" in read("<urlset>" + "<a>" * 200).flaw
