import pytest
import turbohtml

from sitecomb.documents.text import page_parts


def text_of(html):
    return page_parts(turbohtml.parse(html)).searchable


def test_title_description_and_keywords_come_before_the_body():
    page = """<title>The\n title</title><meta name="Description" content="About it">
        <meta name=keywords content="a, b"><meta name=generator content=tool><p>Body"""

    assert text_of(page) == "The title\n\nAbout it\n\na, b\n\nBody"


@pytest.mark.parametrize("tag", ["b", "a", "span", "code", "sup", "font", "my-widget"])
def test_inline_tags_do_not_split_a_word(tag):
    assert text_of(f"de<{tag}>fi</{tag}>ni<wbr>ti<!-- note -->on") == "definition"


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
    assert text_of(html) == "foo\n\nbar"


def test_a_line_break_is_one_line_end():
    assert text_of("under-<br>\n  standable") == "under-\nstandable"


def test_a_phrase_wrapped_in_the_source_runs_on():
    assert text_of("<p>thread\n    <em> safe</em>\tcode") == "thread safe code"


def test_japanese_wrapped_in_the_source_gains_no_space():
    assert text_of("<p>日本\n  語の<b>文</b>\n章 です\nLinux") == "日本語の文章 です Linux"


def test_preformatted_text_keeps_its_lines():
    page = "<pre>a  b\n  c<br>d<div>e</div><div>日\n本</div><script>code</script></pre>"

    assert text_of(page).rstrip() == "a  b\n  c\nd\ne\n日\n本"


def test_a_ruby_reading_does_not_split_its_word():
    page = "<ruby>漢<rp>(<rt>かん<rp>)</ruby>字"

    assert text_of(page) == "漢字\n\nかん"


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
    assert text_of(f"<p>yes</p>{html}") == "yes"


def test_one_wide_cell_does_not_pad_the_others():
    page = "<table><tr><td>" + "x" * 1000 + "<td>y" + "<tr><td>a<td>b" * 1000

    assert len(text_of(page)) < 8000


@pytest.mark.parametrize("html", ["", "<frameset><frame src=a></frameset>"])
def test_a_page_without_words_has_no_text(html):
    assert text_of(html) == ""
