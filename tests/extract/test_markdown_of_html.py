from html import escape

import pytest
import turbohtml
from hypothesis import given, settings
from hypothesis import strategies as st

from sitecomb.extract.markdown import from_html
from tests.extract.parsing import BASE, fences, read_back, rendered, rows, tokens

CODE = "\n  if a:\n\n\tb = '```'  \n[x](y) \\_ <b>"


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<h2>Title</h2><h3></h3><p>a <b>b</b> <i>c</i>", "## Title\n\na **b** *c*"),
        ("<ol start=3><li>a<ul><li>b</ul><li>c</ol>", "3. a\n   - b\n4. c"),
        ("<dl><dt>term<dd>meaning</dl>", "**term**\n\nmeaning"),
        ("<blockquote><p>a<p>b</blockquote>", "> a\n>\n> b"),
        ("<a href='../x#y' title=t>a</a>", "[a](https://example.org/x#y)"),
        ("<a href='#y'>a</a>", f"[a]({BASE}#y)"),
        ("<a href='//me:secret@b.org/'>a</a>", "[a](https://b.org/)"),
        ("<a href='mailto:a@b.org'>a</a>", "[a](mailto:a@b.org)"),
        ("<a href=' Java\tScript:x()'>a</a> <a href='data:,x'>b</a><a href=/c> </a>", "a b"),
        ("<img src='data:,' data-src=/p.png alt='a\nb'>", "![a b](https://example.org/p.png)"),
        ("<img src='data:,' alt='a chart'>", "a chart"),
        ("<code><a href=/l>List</a>&lt;E&gt;</code>", "[`List`](https://example.org/l)`<E>`"),
        ("<code>a</code><tt>b</tt> <b>c.</b>d <b>e</b>", "`ab` **c**.d **e**"),
        ("<a href=/c><h3>Card</h3><p>text</p></a>", "### [Card](https://example.org/c)\n\ntext"),
        ("<hr>title: mine<hr>", "***\n\ntitle: mine\n\n***"),
        ("a<br><br>b<p>&nbsp;</p><script>x</script>2<sup>31</sup>", "a\n\nb\n\n2^31"),
        ("<h2>1.&nbsp;a&emsp;b</h2>&nbsp;c &amp;#160;", "## 1.\xa0a\u2003b\n\n\xa0c \\&#160;"),
        ("<p style='white-space:pre-wrap'>a\n<b>b</b> c\nd", "a  \n**b** c  \nd"),
        ("<div style='white-space:pre'>a\n  b</div>", "```\na\n  b\n```"),
        (
            "<a href=/c><img src=/p alt=p><p>Name</p></a>",
            "![p](https://example.org/p)\n\n[Name](https://example.org/c)",
        ),
        ("a\x1b[0m\x9b", "a\\[0m"),
    ],
)
def test_structure_is_kept(markup, markdown):
    assert rendered(markup).markdown == markdown


@pytest.mark.parametrize(
    "prose", ["a snake_case_name", "2 * 3 < 7", "see [1] and x[i]", r"C:\dir", "in ~5 s", "1.5 m"]
)
def test_ordinary_prose_gets_no_backslashes(prose):
    assert rendered(escape(prose)).markdown == prose


@pytest.mark.parametrize(
    "holder",
    [
        "{}",
        "<ol><li>a<blockquote><ul><li>{}</ul></blockquote></ol>",
        "<table><tr><th>a<th>b<tr><td>c<td>{}</table>",
        "<a href=/x><b><code>{}</code></b></a>",
        "<h2>a{}</h2>",
        "<dl><dt>{}</dl>",
        "<ul><li>" * 50 + "{}",
    ],
)
def test_code_is_exact_wherever_it_stands(holder):
    result = rendered(holder.format(f"<pre>\n{escape(CODE)}\n</pre>"))

    assert fences(result.markdown) == [("", CODE + "\n")]
    assert CODE in result.text


@pytest.mark.parametrize(
    ("markup", "language"),
    [
        ("<pre><code class='x language-c++'>x</code></pre>", "c++"),
        (
            "<div class='highlight-python3 a'><div class=highlight><pre>x</pre></div></div>",
            "python3",
        ),
        ("<div class='highlight highlight-source-js'><pre>x</pre></div>", "js"),
        ("<pre class='brush: sql; a'>x</pre>", "sql"),
        ("<pre data-lang=Go>x</pre>", "go"),
        ("<div class=highlight-default><pre>x</pre></div>", ""),
        ("<pre data-lang='a`\nb'>x</pre>", ""),
        ("<table><tr><td class=linenos><pre>1</pre><td><pre class=lang-c>x</pre></table>", "c"),
    ],
)
def test_code_has_its_language(markup, language):
    assert fences(rendered(markup).markdown) == [(language, "x\n")]


def test_elements_in_code_end_its_lines():
    markup = "<pre>a<br>b<div><span class=lineno>3</span>c</div><div>d</div></pre>"

    assert fences(rendered(markup).markdown) == [("", "a\nb\nc\nd\n")]


def test_cells_stay_in_their_columns():
    result = rendered(
        "<table><caption>Sizes</caption><tr><th colspan=2>a<th>b"
        "<tr><td rowspan=2>c|d<td><code>e|f</code><td><p>g<p>h<tr><td>i<br>j<td><ul><li>k<li>l</ul>"
    )

    assert rows(result.markdown) == [["a", "", "b"], ["c|d", "e|f", "g h"], ["", "i j", "• k • l"]]
    assert result.text == "Sizes\n\na\t\tb\nc|d\te|f\tg h\n\ti j\t• k • l"


def test_a_layout_table_is_flattened_around_the_data_in_it():
    markup = "<table><tr><td><h1>a</h1><td><table><tr><td>b<td>c<tr><td>d<td>e</table></table>"

    assert rendered(markup).markdown == "# a\n\n| b | c |\n| --- | --- |\n| d | e |"


HEAD, NESTED = "<tr><th>ID<th>Title", "<table><tr><td>a<td>b</table>"


@pytest.mark.parametrize("head", [HEAD, "<thead><tr><td>ID<td>Title<tbody>"])
@pytest.mark.parametrize(
    ("row", "cells"),
    [
        (f"<td colspan=2>{NESTED}", ["a b", ""]),
        (f"<td>2<td>Door{NESTED}shut", ["2", "Door a b shut"]),
    ],
)
def test_a_table_with_a_head_row_is_data_though_a_cell_holds_a_table(head, row, cells):
    markdown = rendered(f"<table>{head}<tr><td>1<td>Pump<tr>{row}</table>").markdown

    assert rows(markdown) == [["ID", "Title"], ["1", "Pump"], cells]


@pytest.mark.parametrize("other_rows", ["", "<tr><td>1<td>a<tr><td>2<td>b"])
def test_a_grid_in_a_cell_keeps_its_columns(other_rows):
    grid = "<table><tr><th>Item<th>Price<tr><td>Cake<td><tr><td><td>5</table>"

    markdown = rendered(f"<table>{HEAD}{other_rows}<tr><td>menu<td>{grid}</table>").markdown

    assert rows(markdown.rpartition("\n\n")[2]) == [["Item", "Price"], ["Cake", ""], ["", "5"]]


def test_a_row_with_code_is_set_apart_and_the_table_goes_on():
    body = "<tr><td>1<td>a<tr><td>2<td><pre>x\n y</pre><tr><td>3<td>c"
    head = "| ID | Title |\n| --- | --- |\n"

    assert rendered(f"<table>{HEAD}{body}</table>").markdown == (
        f"{head}| 1 | a |\n\n2\n\n```\nx\n y\n```\n\n{head}| 3 | c |"
    )


def test_a_page_laid_out_under_header_cells_is_still_flattened():
    markup = f"<table>{HEAD}<tr><td>menu<td><h1>c</h1>{NESTED}</table>"

    assert rendered(markup).markdown == "ID\n\nTitle\n\nmenu\n\n# c\n\na\n\nb"


def test_huge_spans_do_not_multiply_the_output():
    markup = "<table>" + "<tr><th colspan=1000 rowspan=1000>a<td>b" * 200

    assert len(rendered(markup).markdown) < len(markup)


def test_text_has_no_markup():
    markup = "<h1>a</h1><ol><li><a href=/x>b</a> <b>*c*</b></ol><blockquote>d</blockquote>"

    assert rendered(markup).text == "a\n\nb *c*\n\nd"


@pytest.mark.parametrize("opening", ["<div>", "<blockquote>", "<ul><li>", "<table><tr><td>"])
def test_deep_nesting_loses_nothing(opening):
    assert read_back(rendered(f"{opening}x " * 1200).markdown).text.count("x") == 1200


def test_the_tree_is_left_as_it_was():
    root = turbohtml.parse("<pre>a<br>b</pre>").find("pre")

    assert from_html(root, BASE).markdown == "```\na\nb\n```"
    assert root.html == "<pre>a<br>b</pre>"


WORDS = st.sampled_from(
    [
        *"*_`~[]()<>&!#-+=|:\\. \n\t1a\xa0",
        *("```", "~~~", "---", "1. ", "- ", "# ", "    ", "&amp;", "<b>", "<!--", "[a]: b"),
        *("[a](http://b/)", "<http://b/>", "a | b", ":-|-:", "| --- |", "word"),
    ]
).map(escape)
PROSE_TAGS = st.sampled_from(["<br>", "<p>", "<span>", "</span>", "&#13;"])
OTHER_TAGS = st.sampled_from(
    [
        *(f"<{end}{tag}>" for tag in ("b", "i", "del", "code", "pre", "h2") for end in ("", "/")),
        *("<a href='/(|'>", "</a>", "<ul><li>", "<li>", "<blockquote>", "<dt>", "<td>", "<tr>"),
        *("<table><tr><th>", "<div role=table>", "<div role=row>", "<span role=cell>", "</div>"),
    ]
)
SEEDED = settings(max_examples=300, derandomize=True, deadline=None, database=None)


def squeezed(text):
    return "".join(text.replace("•", "").split())


@SEEDED
@given(st.lists(WORDS | PROSE_TAGS, max_size=20).map("".join))
def test_a_sites_text_stays_text(markup):
    markdown = rendered(markup).markdown
    prose = {"paragraph_open", "paragraph_close", "inline", "text", "hardbreak"}

    assert {token.type for token in tokens(markdown)} <= prose
    assert squeezed(read_back(markdown).text) == squeezed(turbohtml.parse(markup).text)
    assert not markdown.startswith("---")


@SEEDED
@given(st.lists(WORDS | PROSE_TAGS | OTHER_TAGS, max_size=20).map("".join))
def test_any_nesting_reads_back_as_the_same_words_with_no_html(markup):
    result = rendered(markup)
    words = squeezed(turbohtml.parse(markup).text)

    assert not [token for token in tokens(result.markdown) if token.type.startswith("html")]
    assert squeezed(read_back(result.markdown).text) == words
    if "<del>" in markup:
        assert squeezed(result.text).replace("~", "") == words.replace("~", "")
    else:
        assert squeezed(result.text) == words


def test_a_row_inside_a_cell_is_not_written_as_html():
    assert rendered("<table><tr><th>a<div role=row><p>b</p></div></table>").markdown == "a\n\nb"


def test_a_line_break_cannot_start_a_table():
    assert rows(rendered("a | b<br>:-|-:<p>| a |<br>| --- |").markdown) == []


@pytest.mark.parametrize("before", ["", "x", "<ul><li>x</ul>", "<blockquote>x</blockquote>"])
def test_a_table_in_a_list_item_stays_a_table(before):
    markdown = rendered(f"<ul><li>{before}<table><tr><th>a<th>b</table></ul>").markdown

    assert [cell.text for cell in read_back(markdown).select("li th")] == ["a", "b"]
