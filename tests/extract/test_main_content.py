import gc
from itertools import islice
from statistics import mean

import pytest

from sitecomb.extract.main_content import Metadata, drop_invisible, extract, forest, metadata
from tests.support import needs
from tests.support.extraction import (
    HELD_OUT,
    MANUALS,
    code_of,
    f1,
    labelled_pages,
    text_of,
    tree_of,
)

ENGLISH = [
    "The harbour's old crane was lifted from its rails on Monday, after ninety years on the quay.",
    "Engineers had found that salt had eaten through two of its four legs, and that a winter "
    "storm could have brought it down on the fish market.",
    "It will be rebuilt in a shed up the river, where volunteers have already begun to number the "
    "rivets, and should be back in its place within three years.",
]
JAPANESE = [
    "港の古いクレーンは月曜日、九十年ぶりに岸壁のレールから取り外された。",
    "技術者の調査で、四本の脚のうち二本が塩で腐食し、冬の嵐で倒れる恐れがあると分かった。",
    "川の上流の倉庫で修復され、三年以内に元の場所へ戻る予定だという。",
]
ARABIC = [
    "رُفعت رافعة الميناء القديمة عن قضبانها يوم الاثنين، بعد تسعين عاما قضتها على الرصيف.",
    "وكان المهندسون قد وجدوا أن الملح أكل اثنتين من قوائمها الأربع، وأن عاصفة قد تسقطها.",
    "وسيعاد بناؤها في مستودع أعلى النهر، على أن تعود إلى مكانها في غضون ثلاث سنوات.",
]
SHARED = '<meta property="og:title" content="A page">'
FURNITURE = ("Menu entry", "We use cookies", "Share on", "Another story", "All rights", "Sign up")


def paragraphs(texts=ENGLISH):
    return "".join(f"<p>{text}</p>" for text in texts)


def links(label, count=5):
    items = "".join(f'<li><a href="/{n}">{label} {n}</a></li>' for n in range(count))
    return f"<ul>{items}</ul>"


def page(content, head=SHARED):
    return f"""<!doctype html><html><head><title>A page</title>{head}</head><body>
    <div class="cookie-notice"><p>We use cookies to remember you and to measure our audience. By
      going on you agree to that.</p><button>Accept</button></div>
    <header class="site-header"><img src="logo.png"><div class="menu">{links("Menu entry")}</div>
    </header>
    <main>{content}<div class="share-bar">{links("Share on network", 3)}</div></main>
    <aside class="sidebar"><h3>Popular</h3>{links("Another story that you may like")}</aside>
    <div class="newsletter"><p>Sign up for our letter.</p><form><input name="mail"></form></div>
    <div id="footer"><p>All rights reserved by the publisher, since 1999.</p></div></body></html>"""


def manual(content):
    return f"<nav>{links('Menu entry')}</nav><main><h1>Cranes</h1>{content}</main>"


def article(content):
    return page(f"<article><h1>Cranes</h1>{paragraphs()}{content}{paragraphs(ARABIC)}</article>")


def content_of(html):
    return extract(tree_of(html))


def assert_only(html, wanted):
    text = text_of(content_of(html))
    assert [each for each in wanted if each not in text] == []
    assert [each for each in FURNITURE if each in text] == []
    places = [text.index(each) for each in wanted]
    assert places == sorted(places)


@pytest.mark.parametrize("head", [SHARED, ""])
@pytest.mark.parametrize("texts", [ENGLISH, JAPANESE, ARABIC], ids=["en", "ja", "ar"])
def test_an_article_is_kept_without_the_site_around_it(texts, head):
    html = page(f"<article><h1>Crane</h1>{paragraphs(texts)}</article>", head)
    assert_only(html, ["Crane", *texts])


@pytest.mark.parametrize("texts", [ENGLISH, JAPANESE, ARABIC], ids=["en", "ja", "ar"])
def test_an_article_is_found_in_a_table_with_no_names(texts):
    html = f"<table><tr><td>{links('Menu entry', 12)}<td>{'<br><br>'.join(texts)}</table>"
    assert_only(html, texts)


def test_every_post_of_a_forum_thread_is_kept():
    texts = [*ENGLISH, "Thanks, that worked.", "Does anyone know who made it?"]
    posts = "".join(
        f'<div class="post"><a class="username" href="/u/{n}">member{n}</a>'
        f'<div class="message-body"><p>{text}</p></div></div>'
        for n, text in enumerate(texts)
    )
    assert_only(page(f'<h1>The crane</h1><div class="thread">{posts}</div>'), ["The crane", *texts])


@pytest.mark.parametrize(
    "post",
    [
        '<div class="comment"><b>Ann</b><p>{}</p></div>',
        '<div class="entry"><div><time>2 May</time></div><p>{}</p></div>',
    ],
)
def test_a_short_last_comment_is_kept(post):
    texts = [*(text[::-1][1:] + "." for text in ENGLISH), "Fixed in 2.1 thanks"]
    posts = "".join(map(post.format, texts))
    assert_only(f"<div>{links('Menu entry')}</div><h1>Bug</h1><p>{ENGLISH[1]}</p>{posts}", texts)


@pytest.mark.parametrize(
    "note",
    [
        '<section><ol><li id="n1"><p>Minutes, 1931 <a href="#r1">↩</a></ol></section>',
        '<aside id="n1"><span>[<a href="#r1">1</a>]</span><p>Minutes, 1931</p></aside>',
        '<footer><p id="n1">Minutes, 1931</p></footer>',
        '<div class="footnotes"><p>1. Minutes, 1931</div>',
    ],
)
def test_footnotes_are_kept_in_a_main_that_also_holds_a_menu(note):
    marked = f'{ENGLISH[0]}<sup><a href="#n1" id="r1">1</a></sup>'
    content = f"<div><h1>Crane</h1>{paragraphs([marked, *ENGLISH[1:]])}{note}</div>"
    html = f'<main><div class="sidebar">{links("Menu entry", 12)}</div>{content}</main>'
    assert_only(html, [*ENGLISH, "Minutes, 1931"])


def test_a_product_keeps_its_description_and_specifications():
    html = page(
        f'<div class="product"><h1>Model crane</h1><div class="description">{paragraphs()}'
        "<table><tr><th>Height<td>40 cm<tr><th>Material<td>Tin plate</table></div></div>"
    )
    assert_only(html, ["Model crane", *ENGLISH, "Height", "40 cm", "Tin plate"])


def test_a_listing_keeps_its_entries_though_they_are_links():
    names = [f"Harbour crane in tin plate, number {n}" for n in range(12)]
    cards = "".join(
        f'<li class="product"><h2><a href="/p/{n}">{name}.</a></h2>'
        f'<p class="price">€{n}.50</p></li>'
        for n, name in enumerate(names)
    )
    assert_only(page(f'<h1>Models</h1><ul class="products">{cards}</ul>'), ["Models", *names])


def test_a_company_page_keeps_all_its_sections():
    sections = "".join(
        f"<section><h2>Service {n}</h2><p>{text}</p></section>" for n, text in enumerate(ENGLISH)
    )
    assert_only(page(f"<h1>We move cranes</h1>{sections}"), ["We move", "Service 0", *ENGLISH])


def test_a_manuals_table_of_contents_is_its_content():
    assert_only(manual(links("Chapter", 30)), ["Cranes", "Chapter 0", "Chapter 29"])


def test_the_bars_that_turn_a_books_pages_are_left_out():
    bar = '<div><a accesskey="n" href="2.html">Menu entry</a> Another story</div>'
    html = f'<link rel="next" href="2.html"><p>Sign up</p>{bar}<div>{links("Chapter")}</div>{bar}'
    assert_only(html, ["Chapter 0", "Chapter 4"])


@pytest.mark.parametrize("around", [manual, article])
class TestStructure:
    def test_it_is_intact(self, around):
        content = content_of(
            around(
                "<h2>Parts</h2><ul><li>The legs, of which there are four<ol><li>Rivets</ol></ul>"
                '<p>Its <a href="/plan">plan</a> was drawn in ink, and is in the town hall.</p>'
                '<figure><img src="a.png" alt="The jib"><figcaption>In 1931</figcaption></figure>'
                "<table><tr><th>Part<th>Tons<tr><td>The jib and its stays<td>4<tr><td><td>9</table>"
                '<div class="highlight-python"><div><pre><b>if</b> x:\n\n    y()</pre></div></div>'
            )
        )
        for selector in ("h1", "h2", "ul ol li", "p a[href='/plan']", "figure img", "figcaption"):
            assert content.select_one(selector), selector
        assert content.tables() == [[["Part", "Tons"], ["The jib and its stays", "4"], ["", "9"]]]
        assert content.select_one(".highlight-python pre").text == "if x:\n\n    y()"

    @pytest.mark.parametrize(
        "code",
        [
            '<pre><span class="linenos">1</span>a = 1\n<span class="linenos">2</span>b = 2</pre>',
            "<table><tr><td><pre>1\n2</pre><td><pre>a = 1\nb = 2</pre></table>",
            '<table><tr><td class="gutter">7 8<td><pre>a = 1\nb = 2</pre></table>',
            "<div><button>Copy</button><pre>a = 1\nb = 2</pre></div>",
            '<div><pre>a = 1\nb = 2</pre> <span class="copy-code">Copy</span></div>',
            '<pre class="line-numbers"><span class="line">a = 1</span>\nb = 2</pre>',
        ],
    )
    def test_code_loses_its_line_numbers_and_buttons(self, around, code):
        content = content_of(around(code))
        assert code_of(content) == ["a = 1\nb = 2"]
        assert not content.select("table")
        assert "Copy" not in content.text

    def test_permalink_marks_go_but_a_link_in_a_sentence_stays(self, around):
        sentence = '<p>A comment in this language starts with <a href="#c">#</a> and ends the line.'
        content = content_of(around(f'<h2>Parts<a href="#p">¶</a></h2>{sentence}'))
        assert content.select_one("h2").text == "Parts"
        assert "with # and" in content.text

    @pytest.mark.parametrize("heading", ["<h2>Parts{}</h2>", "<div><h2>Parts</h2>{}</div>"])
    def test_a_heading_s_edit_link_goes_but_its_footnote_stays(self, around, heading):
        edit, note = '<span>[<a href="?edit=1">edit</a>]</span>', "<span><a href=#n>[1]</a></span>"
        assert "[edit]" not in content_of(around(heading.format(edit))).text
        assert "[1]" in content_of(around(heading.format(note))).text

    def test_hidden_text_goes_but_a_closed_tab_stays(self, around):
        hidden = '<p hidden>Unseen</p><p style="color:red; DISPLAY : none">Unseen</p>'
        tab = '<div role="tabpanel" hidden><pre>make install</pre></div>'
        text = content_of(around(hidden + tab)).text
        assert "Unseen" not in text
        assert "make install" in text


@pytest.mark.parametrize(
    "html",
    [
        "Word",
        "<nav><a href=/>Word</a></nav><footer>Word</footer>",
        "<button>Word</button>",
        "<svg><text>Word</text></svg>",
        "<main></main><p>Word",
        "<main><script>x</script></main><div class=cookie-notice>Word</div>",
        "<noscript>Word</noscript>",
        f"<nav><a href=/>Home</a>{paragraphs()}<p>Word</nav><p>End",
        f"<p>Loading</p><div style='display:none'>{paragraphs() * 2}<p>Word of the day.</div>",
        "<div>" * 5000 + "Word",
        "<b><a href=/>" * 3000 + "Word",
    ],
    ids=lambda html: html[:30],
)
def test_a_page_with_text_never_comes_out_empty(html):
    assert "Word" in content_of(html).text


@pytest.mark.parametrize("html", ["", "<frameset><frame src=a></frameset>", "<img src=a>"])
def test_a_page_with_no_text_gives_an_element_with_none(html):
    assert content_of(html).text == ""
    assert metadata(tree_of(html)) == Metadata(None, None, None, None)


def test_extraction_leaves_no_cycle_that_would_keep_the_tree_in_memory():
    content_of(article(""))
    gc.collect()
    content_of(article(""))
    assert gc.collect() == 0


def test_the_whole_page_lacks_only_what_is_invisible():
    html = (
        "<nav>a</nav><script>x</script><style>x</style><template>x</template><p hidden>x</p>"
        '<p style="visibility:hidden">x</p><p style="border:none">b</p><footer>c</footer>'
    )
    assert drop_invisible(tree_of(html)).text == "abc"


def test_a_forest_scores_each_block_by_its_own_path():
    # 0.25, and 1 more from 5 up; then 2 less from 9 up.
    trees = {"base": 16, "tests": [[0, 5], [0, 9]], "trees": [[[0, 0, 64], [1, 1, -128]]]}
    column = sum(value << forest.LANE * n for n, value in enumerate([4, 5, 0x7FFF, 0, 8]))
    assert forest.scores(trees, [column], 5) == [0.25, 1.25, -0.75, 0.25, 1.25]


def linked_data(source):
    return f'<script type="application/ld+json">{source}</script>'


@pytest.mark.parametrize(
    "html",
    [
        linked_data(
            '{"@graph": [{"@type": ["NewsArticle"], "headline": "The crane", '
            '"author": {"@id": "a"},'
            '"datePublished": "2024-05-07T23:00:00-05:00"}, {"@id": "a", "name": "Ada Quay"}]}'
        ),
        '<title>The crane | Harbour News</title><meta name="Author" content="Ada Quay">'
        '<meta property="article:published_time" content="2024/5/7">',
        '<h1>The<br>crane<a href="#t">¶</a></h1>'
        '<p itemprop="author"><b itemprop="name">Ada Quay</b>'
        ', editor</p><meta itemprop="datePublished" content="2024-05-07">',
        "<title>The crane - Harbour News</title><h1>Harbour News</h1>"
        '<aside><time datetime="2020-01-01"></time></aside>'
        '<p class="byline">By Ada Quay</p><time>May 7th, 2024</time>',
        '<h1>The crane</h1><a rel="author">Ada Quay</a><time>2024年5月7日</time>',
    ],
    ids=["json-ld", "meta", "microdata", "byline", "japanese date"],
)
def test_metadata_comes_from_wherever_the_page_states_it(html):
    found = metadata(tree_of(f'<html lang="en_GB">{html}'))
    assert found == Metadata("The crane", "Ada Quay", "2024-05-07", "en-GB")


@pytest.mark.parametrize(
    "html",
    [
        linked_data("{broken"),
        linked_data("[" * 100_000),
        linked_data('[1, null, {"@type": "Article", "headline": 3, "author": [[], {"name": {}}]}]'),
        '<meta name="date" content="2024-13-45"><time>0001-01-01</time><time>ſep 1, 99</time>',
        '<html lang="{{ lang }}"><meta name="author" content="https://example.org/ada">',
    ],
    ids=lambda html: html[30:60],
)
def test_metadata_that_makes_no_sense_is_unknown(html):
    assert metadata(tree_of(html)) == Metadata(None, None, None, None)


def test_labelled_pages_of_sites_that_the_model_has_not_seen():
    pages = labelled_pages(needs.shared("main-content"))
    sample = islice((each for each in pages if each["part"] == HELD_OUT), 100)
    assert mean(f1(text_of(content_of(each["html"])), each["content"]) for each in sample) > 0.86


@pytest.mark.parametrize("name", ["Python", "PostgreSQL"])
def test_real_manuals_keep_their_text_and_code(name):
    book = MANUALS[name]
    needs.folder(book.folder)
    scores = []
    for html in book.sample(30):
        found, expected = content_of(html), book.expected(html)
        assert code_of(found) == code_of(expected)
        scores.append(f1(text_of(found), text_of(expected)))
    assert mean(scores) >= 0.97
