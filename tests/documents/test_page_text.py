import pytest

from sitecomb.documents.text import html_text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        pytest.param(
            """<title>The\n title</title><meta name="Description" content="About it">
            <meta name=keywords content="a, b"><meta name=generator content=tool><p>Body""",
            "The title\n\nAbout it\n\na, b\n\nBody",
            id="title and summaries come first",
        ),
        pytest.param("under-<br>\n  standable", "under-\nstandable", id="a break is one line end"),
        pytest.param(
            "<p>thread\n    <em> safe</em>\tcode", "thread safe code", id="wrapped source"
        ),
        pytest.param(
            "<p>日本\n  語の<b>文</b>\n章 です\nLinux",
            "日本語の文章 です Linux",
            id="wrapped Japanese",
        ),
        pytest.param(
            "<pre>a  b\n  c<br>d<div>e</div><div>日\n本</div><script>code</script></pre>",
            "a  b\n  c\nd\ne\n日\n本",
            id="preformatted",
        ),
        pytest.param(
            "<ruby>漢<rp>(<rt>かん<rp>)</ruby>字", "漢字\n\nかん", id="ruby splits no word"
        ),
        pytest.param("", "", id="empty"),
        pytest.param("<frameset><frame src=a></frameset>", "", id="frames"),
    ],
)
def test_words_run_together_as_in_a_browser(html, text):
    assert html_text(html).rstrip("\n") == text


@pytest.mark.parametrize("tag", ["b", "a", "span", "code", "sup", "font", "my-widget"])
def test_inline_tags_do_not_split_a_word(tag):
    assert html_text(f"de<{tag}>fi</{tag}>ni<wbr>ti<!-- note -->on") == "definition"


@pytest.mark.parametrize(
    "html",
    [
        "<table><tr><td>foo</td><td>bar</td></table>",
        "<table><tr><th>foo<tr><th>bar</table>",
        "<table><caption>foo</caption><tr><td>bar</table>",
        "<table><tr><td><table><tr><td>foo<td>bar</table></table>",
        "<ul><li>foo<ul><li>bar</ul></ul>",
        "<ol start=7><li>foo<li>bar</ol>",
        "<dl><dt>foo<dd>bar</dl>",
        "<select><option>foo<option>bar</select>",
        "<button>foo</button><button>bar</button>",
        "<fieldset><legend>foo</legend>bar</fieldset>",
        "<blockquote>foo</blockquote>bar",
        "<center>foo</center>bar",
        "<a><div>foo</div></a>bar",
        "foo<hr>bar",
        "<svg><text>foo</text><text>bar</text></svg>",
    ],
)
def test_blocks_are_parted_by_a_blank_line_and_nothing_else(html):
    assert html_text(html) == "foo\n\nbar"


@pytest.mark.parametrize(
    "html",
    [
        "<script>no</script><style>no</style>",
        "<template><p>no<meta name=keywords content=no><title>no</title></template>",
        "<!-- no --><img alt=no title=no><a href=no></a><input value=no>",
        "<iframe><p>no</p></iframe>",
        "<svg><title>no</title><desc>no</desc><style>no</style><script>no</script></svg>",
    ],
)
def test_code_and_attributes_are_not_text(html):
    assert html_text(f"<p>yes</p>{html}") == "yes"


def test_one_wide_cell_does_not_pad_the_others():
    page = "<table><tr><td>" + "x" * 1000 + "<td>y" + "<tr><td>a<td>b" * 1000

    assert len(html_text(page)) < 8000
