"""References that no plain attribute holds: each is found, and each that is found is relinked."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb import rewrite
from sitecomb.common import urls
from sitecomb.links import playlists, scripts
from sitecomb.links.html import Page, stylesheet_lines

SITE = "http://site.test"
URL = f"{SITE}/dir/page"


def found(markup, encoding="utf-8"):
    lines = Page(markup.encode(encoding), "text/html", URL).link_lines()
    return [line.replace(SITE, "") for line in lines]


def locate(url):
    """Whatever is under /s/ was saved."""
    return url.replace(f"{SITE}/s/", "L/") if url.startswith(f"{SITE}/s/") else None


def rewritten(text, mime="text/html", svg=None):
    parts = text.encode(), "name", mime, (URL, None), locate, lambda: False
    new, patch = rewrite.rewrite(*parts, folder=locate, svg=lambda _: svg)
    assert rewrite.undo(new, patch, lambda: False) == text.encode()
    return new.decode()


REFERENCES = [
    ('<img src="data:," data-lazy-src="/s/a">', "G"),
    ('<img nitro-lazy-srcset="/s/a 300w">', "G"),
    ('<img zoomfile="/s/a.jpg">', "G"),
    ("<source DATA-ORIGINAL-SET = '/s/a.webp 2x'>", "G"),
    ("<div data-bg=/s/a>", "G"),
    ("<div lazy-background='url(&quot;/s/a&quot;)'>", "G"),
    ('<li data-never-seen-before="/s/a.avif">', "G"),
    ('<video data-poster="/s/a"></video>', "G"),
    ('<script type=later data-rocket-src="/s/a.js"></script>', "G"),
    ('<img data-src="/s/a">', "E"),
    ('<iframe data-lazy-src="/s/a"></iframe>', "EM"),
    ("<style>p{background:-webkit-image-set('/s/a' 1x)}</style>", "E"),
    ("<p style='background:IMAGE-SET(&quot;/s/a&quot; type(&quot;image/png&quot;))'>", "E"),
    ("<iframe srcdoc='<img src=&quot;/s/a&quot;>'></iframe>", "E"),
    ("<base href=/s/><iframe srcdoc=\"<iframe srcdoc='<a href=a>'></iframe>\"></iframe>", "L"),
    ("<script type=module>import {a as b} from '/s/a.js'</script>", "E"),
    ("<script type=module>export*from'/s/a.js'</script>", "E"),
    ("<script>import(/* lazily */ `/s/a.js`)</script>", "G"),
    ("<script type=module>new Worker(new URL('/s/a', import.meta.url))</script>", "G"),
    ("<script>new SharedWorker('/s/a', {})</script>", "G"),
    ('<script type=importmap>{"scopes": {"/": {"a": "\\/s\\/a"}}}</script>', "G"),
    ("<link rel=prefetch href=/s/a.js>", "G"),
    ("<link rel=search href=/s/a>", "S"),
    ("<form action=/s/a><input type=search></form>", "S"),
]


@pytest.mark.parametrize(("markup", "hops"), REFERENCES)
def test_a_reference_is_found_and_relinked(markup, hops):
    lines, new = found(markup), rewritten(markup)

    assert [re.sub(r"\.\w+$", "", line) for line in lines] == [f"{hop}/s/a" for hop in hops]
    assert "L/a" in new
    assert "s/a" not in new.replace("\\", "")
    assert found(markup, "utf-16") == lines


@pytest.mark.parametrize(
    "markup",
    [
        '<img alt="a.jpg" title="/s/a.jpg" data-image-title="a.jpg" data-permalink="/s/post">',
        '<img data-src="/s/{width}.jpg" :src="/s/a.jpg" data-lazy="true" data-src="data:,">',
        '<a data-delete-url="/s/a.jpg" data-href="/s/share?media=a.jpg" data-file="a.jpg">',
        """<div data-props='{"a": "/s/a.jpg"}' data-bg="#fff" data-tip="see /s/a.jpg">""",
        '<meta property=og:image content="/s/a.jpg"><p>data-bg="/s/a.jpg" image-set("/s/a")',
        "<script type=text/template>import '/s/a.js'</script>",
        "<script type=module>import 'react'; new URL('/s/', import.meta.url)</script>",
        "<script type=importmap>[1</script><script type=importmap>[]</script>",
        "<form action=http://x.test/subscribe><input name=email></form>",
        "<form action=http://x.test/search method=post></form>",
        "<link rel=search type=application/opensearchdescription+xml href=http://x.test/o>",
    ],
)
def test_what_only_looks_like_one_is_left_alone(markup):
    assert (found(markup), rewritten(markup).replace(SITE, "")) == ([], markup)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<img src=blank.gif data-echo=/s/a.png>", '<img src="L/a.png" data-echo=L/a.png>'),
        ("<img src=/s/a data-zoom-src=/s/b>", "<img src=L/a data-zoom-src=L/b>"),
        ("<img src=/s/a data-large=/s/b.png>", "<img src=L/a data-large=L/b.png>"),
        ("<img src=/s/low data-lazy-src=/s/a>", '<img src="L/a" data-lazy-src=L/a>'),
        ("<img src=/s/a data-lazy-src=/gone.png>", "<img src=L/a data-lazy-src=/gone.png>"),
        (
            "<p style='top:0;' data-bg=/s/a>",
            '<p style="top:0;background-image:url(L/a)" data-bg=L/a>',
        ),
    ],
)
def test_a_lazy_picture_replaces_a_placeholder_and_no_other_picture(before, after):
    assert rewritten(before) == after


def test_an_image_set_in_a_stylesheet_is_found():
    sheet = b'p{a:image-set("a.png" 1x, url(b.png) 2x); content:"c.png"}'

    assert sorted(stylesheet_lines(sheet, URL)) == [f"E{SITE}/dir/{n}.png" for n in "ab"]


@pytest.mark.parametrize(
    "code",
    [
        "// import './no.js'\n/* import './no.js' */",
        """a = "import './no.js'"; b = 'it\\'s from "./no.js"';""",
        "a = `import './no.js' ${ {b: `${c}}`}.b } import('./no.js')`;",
        "a = /['`/]import'.'/; if (a) return /\"/;",
        "a = b / 2; c = (d) / 3 + e[0] / 4; f = g++ / 5 + '/';",
        "Array.from('./no.js'); reimport('./no.js'); import('./no' + '.js'); import(`./${no}`);",
    ],
)
def test_only_code_imports(code):
    source = f"{code} import './yes.js'"

    assert [source[a:b] for _, a, b in filter(None, scripts.literals(source))] == ["./yes.js"]


def test_a_script_file_keeps_what_it_may_not_mean_as_a_url():
    source = "import '/s/a.js'; import '/b.js'; import('/c.js'); importScripts('/s/d', '/s/e')"

    assert rewritten(source, "text/javascript") == (
        f"import './L/a.js'; import '{SITE}/b.js'; import('/c.js'); importScripts('L/d', 'L/e')"
    )


def test_an_import_map_is_relinked_with_its_folders():
    before = '{"imports": {"a": "/s/a", "b/": "/s/b/", "/s/c": "/d"}, "integrity": {"/s/a": "x"}}'

    assert rewritten(f"<script type=importmap>{before}</script>") == (
        '<script type=importmap>{"imports": {"a": "./L/a", "b/": "./L/b/", '
        f'"./L/c": "{SITE}/d"}}, "integrity-as-sent": {{"/s/a": "x"}}}}</script>'
    )


def test_only_a_playlist_of_segments_is_read():
    hls = '\ufeff#EXTM3U\r\n#EXT-X-MAP:URI="/s/a"\r\n# no\r\n#EXTINF:4,\r\n/s/b\r\n\r\nc'

    assert rewritten(hls, "audio/mpegurl") == hls.replace("/s/", "L/")[:-1] + f"{SITE}/dir/c"
    assert list(playlists.spans("#EXTM3U\n#EXTINF:-1,Radio\n/stream")) == []


def test_an_icon_is_copied_once_and_without_the_files_scripts():
    sprite = b"""<svg><symbol id=a onclick="go()"><script>go()</script><use href="#a"/></symbol>
        <symbol id=unused /></svg>"""
    uses = "<svg><use href=/s/i#a /><use xlink:href=/s/i#a /><use href=/s/i#none /></svg>"

    new = rewritten(f"<body>{uses}</body>", svg=sprite)

    assert (new.count("<symbol"), new.count("#svg-"), "go()" in new) == (1, 3, False)
    assert "href=L/i#none" in new
    assert new.endswith("</defs></svg></body>")


PIECES = [
    *("<img ", "<iframe ", "<p ", "<svg><use ", "<script>", "<script type=importmap>", "</script>"),
    *(
        "data-src=",
        "data-bg=",
        "srcdoc=",
        "style=",
        "src=",
        "href=",
        "crossorigin ",
        "url(",
        "/s/a",
    ),
    *("import", "import(", "${", "/*", "&quot;", "#a", "</body>", *"<>\"'` /\\(){}é"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_source_is_read_and_comes_back_whole(pieces):
    source = "".join(pieces)

    assert all(urls.is_web(line[1:]) for line in Page(source.encode(), "", URL).link_lines())
    rewritten(source, svg=b"<svg id=a />")
    rewritten(source, "text/javascript")


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        ("?utm_source=a&UTM_Medium=b", ""),
        ("?id=1&fbclid=a&gclid=b&page=2&msclkid", "?id=1&page=2"),
        ("?ref=a&source=b&my_utm_source=c&q=utm_source&gclids=1", None),
        ("?utm_source=a&X-Amz-Signature=b", None),
    ],
)
def test_tracking_is_no_part_of_a_urls_identity(query, kept):
    assert urls.identity(URL + query) == URL + (query if kept is None else kept)
