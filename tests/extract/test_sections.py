"""Where a page is cut, and what each chunk is called."""

import re

import pytest
import turbohtml
from hypothesis import given, settings
from hypothesis import strategies as st

from sitecomb.extract import sections
from sitecomb.extract.markdown.rendering import simplified
from tests.extract.parsing import BASE, fences, read_back, rendered, rows


def pieces(markup, size=2000):
    tree = turbohtml.parse(f"<body>{markup}")
    sections.mark(tree)
    content = simplified(tree.find("body"), BASE, in_place=True)
    return list(sections.Chunker(BASE, size).pieces(content))


def outline(markup, size=2000):
    return [(each.fragment, "/".join(each.headings)) for each in pieces(markup, size)]


def paragraphs(count, words=10):
    return "".join(f"<p>{f'word{n} ' * words}</p>" for n in range(count))


@pytest.mark.parametrize(
    ("markup", "fragment"),
    [
        ("<h2 id=own>A</h2>", "#own"),
        ("<section id=around><span id=label></span><h2>A</h2></section>", "#around"),
        ("<div id=outer><div id=inner><div><h2>A</h2></div></div></div>", "#inner"),
        ("<div id=around><h2>A<a id=index-term></a></h2></div>", "#around"),
        ("<h2><a name=old></a>A</h2>", "#old"),
        ("<h2><span id=inside>A</span></h2>", "#inside"),
        ("<a name=before></a>\n<hr><h2>A</h2>", "#before"),
        ("<div><h2>A</h2><a id=beside href=#beside></a></div>", "#beside"),
        ("<div id=shown><h2 id=x7>A<a href=#shown></a></h2></div>", "#shown"),
        ("<h2 id='é t%(a,b)'>A</h2>", "#%C3%A9%20t%25(a,b)"),
        ("<h2>A</h2>", ""),
        ("<main id=skip><h2>A</h2></main>", ""),
        ("<h2 data-sitecomb-anchor=forged>A</h2>", ""),
    ],
)
def test_a_heading_has_the_anchor_that_the_page_gives_it(markup, fragment):
    assert outline(f"{markup}<p>Text") == [(fragment, "A")]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (
            "Lead<h1>T</h1>a<h3 id=b>B</h3>b<h2 id=c>C</h2>c<h3>D</h3>d",
            [("", ""), ("", "T"), ("#b", "T/B"), ("#c", "T/C"), ("#c", "T/C/D")],
        ),
        # A browser goes to the first of two with one name.
        (
            "<h2 id=a>A</h2>a<h2 id=b>B</h2>b<h2 id=a>C</h2>c",
            [("#a", "A"), ("#b", "B"), ("#b", "C")],
        ),
        ("<h2 id=a>A</h2><div class=note><h3>Note</h3><p>n</div><p>a", [("#a", "A")]),
        ("<h2 id=a>A</h2><aside><h2 id=b>Astuce</h2><p>n</aside>", [("#a", "A")]),
        ("<h2 id=a>A</h2><p>a</p><div class=x><h4>Hinweis</h4><p>n</div><p>b", [("#a", "A")]),
        ("<h2 id=a>A</h2><blockquote><h3>Quoted</h3></blockquote>", [("#a", "A")]),
        (
            "<div class=notes-page note><h2 id=a>A</h2>a<h2 id=b>B</h2>b</div>",
            [("#a", "A"), ("#b", "B")],
        ),
        (
            "<h2 id=m>M</h2>m<dl><dt id=c>class C<dd>c<dl><dt id=f>f(x)<dt>f(x, y)<dd>f"
            "<dl><dt>Returns<dd>r</dl></dl>more</dl>after",
            [
                *[("#m", "M"), ("#c", "M/class C"), ("#f", "M/class C/f(x)")],
                *[("#c", "M/class C"), ("#m", "M")],
            ],
        ),
        ("<blockquote><dl><dt id=f>f()<dd>x</dl></blockquote>", [("#f", "f()")]),
        (
            "<h2 id=o>O</h2><dl><div><dt><code>-a</code><dd>all</div><dt>See<dd>also</dl>",
            [("#o", "O"), ("#o", "O/-a"), ("#o", "O")],
        ),
        (
            "<h2 id=a>A</h2><ul><li><section id=f()><h3>f</h3>x</section><li><h3 id=g>g</h3>y</ul>",
            [("#a", "A"), ("#f()", "A/f"), ("#g", "A/g")],
        ),
        (
            "<h2 id=a>A</h2><table><tr><th>Function<tr><td><p><a id=up></a><code>up</code> (t)"
            "<tr><td><p><a id=low></a><code>low</code> (t)</table>",
            [("#a", "A"), ("#up", "A/up"), ("#low", "A/low")],
        ),
        (
            "<h2 id=a>A</h2><table><tr><th>x<th>y<tr id=r1><td><code>1</code><td>2</table>",
            [("#a", "A")],
        ),
    ],
)
def test_sections(markup, expected):
    assert outline(markup) == expected


def test_numbered_steps_with_headings_keep_their_numbers():
    found = pieces("<ol start=3><li><h3>Mix</h3><p>a<li><h3>Bake</h3><p>b</ol>")

    assert [each.headings for each in found] == [["3. Mix"], ["4. Bake"]]


def test_a_split_table_repeats_its_head_and_cuts_no_row():
    table = [[f"Berth {n}", "deep " * (n % 9) + "water"] for n in range(60)]
    cells = "".join(f"<tr><td>{a}<td>{b}" for a, b in table)

    found = pieces(f"<h2>Berths</h2><table><tr><th>Name<th>Depth{cells}</table>", 300)

    parts = [rows(each.markdown) for each in found]
    assert {tuple(part[0]) for part in parts} == {("Name", "Depth")}
    assert [row for part in parts for row in part[1:]] == table
    assert found[0].markdown.startswith("## Berths\n\n| Name")
    assert max(len(each.markdown) for each in found) <= 300


def test_code_is_never_cut_and_a_list_goes_on_counting():
    code = "# no heading\n\nrun(it)\n" * 30
    items = "".join(f"<li>{'step ' * 8}{n}" for n in range(1, 9))

    found = pieces(f"<h2>A</h2><ol>{items}<li>Last:<pre>{code}</pre></ol>", 200)

    assert [fence for each in found for fence in fences(each.markdown)] == [("", code)]
    numbered = re.findall(r"^(\d)\. .* (\d)$", "\n".join(e.markdown for e in found), re.M)
    assert numbered == [(str(n), str(n)) for n in range(1, 9)]


@pytest.mark.parametrize(
    "sentence", ["The <b>tide</b> is <a href=/t>high</a>. ", "潮が満ちている。"]
)
def test_a_paragraph_that_is_too_long_is_cut_between_sentences(sentence):
    found = pieces(f"<p>{sentence * 200}", 500)

    assert all(len(each.markdown) <= 500 and each.text[-1] in ".。" for each in found)
    assert sum(each.text.count(sentence.strip()[-1]) for each in found) == 200


def test_a_later_part_has_the_nearest_anchor_before_it():
    markup = f"<h2 id=a>A</h2>{paragraphs(2)}<p id=third>3</p>{paragraphs(5)}"

    assert [fragment for fragment, _ in outline(markup, 140)] == ["#a", *["#third"] * 3]


def test_a_longer_paragraph_changes_no_other_part_of_its_section():
    before = pieces(f"<h2>A</h2><p>short</p>{paragraphs(40)}", 400)
    after = pieces(f"<h2>A</h2><p>{'longer ' * 50}</p>{paragraphs(40)}", 400)

    assert [each for each in before if each not in after] == before[:1]
    assert after[0].id == before[0].id


def test_a_section_with_the_same_heading_takes_no_other_s_id():
    second = "<h2 id=b>Example</h2><p>b"

    assert pieces(f"<h2 id=a>Example</h2><p>a{second}")[1] == pieces(second)[0]


_TAGS = [
    "p",
    "div",
    "h1",
    "h2",
    "h3",
    "ul",
    "ol",
    "li",
    "dl",
    "dt",
    "dd",
    "blockquote",
    "table",
    "tr",
    "td",
    "pre",
    "code",
    "b",
    "aside",
]
_WORDS = st.sampled_from([" tide ", " high. ", " moored at the quay ", "<br>", " 1. "])
_MARKUP = st.recursive(
    _WORDS,
    lambda inner: st.builds(
        lambda tag, name, parts: f"<{tag} id={name}>{''.join(parts)}</{tag}>",
        st.sampled_from(_TAGS),
        st.integers(0, 30),
        st.lists(inner, min_size=1, max_size=5),
    ),
    max_leaves=40,
)


@settings(max_examples=300)
@given(_MARKUP, st.sampled_from([1, 30, 2000]))
def test_any_page_s_chunks_hold_its_words_in_order_under_ids_of_their_own(markup, size):
    found = pieces(markup, size)

    words = iter(re.findall("[a-z]+", " ".join(read_back(each.markdown).text for each in found)))
    assert all(word in words for word in re.findall("[a-z]+", rendered(markup).text))
    assert len({each.id for each in found}) == len(found)
    assert all(f" id={each.fragment[1:]}>" in markup for each in found if each.fragment)


def test_a_formula_is_never_cut():
    tex = "a_1 + b_2 + c_3 + d_4. e_5"
    formula = f"<math><semantics><annotation encoding=tex>{tex}</annotation></semantics></math>"

    assert [each.markdown for each in pieces(f"<p>So {formula}", 10)] == ["So", f"${tex}$"]


def test_a_script_without_spaces_or_full_stops_is_cut():
    parts = [each.markdown for each in pieces(f"<p>{'潮汐' * 500}", 200)]

    assert ("".join(parts), max(map(len, parts))) == ("潮汐" * 500, 200)


@pytest.mark.parametrize(
    "markup",
    [
        f"<table><tr><th>A<th>{'word ' * 4000}" + "<tr><td>cell<td>cell" * 500,
        f"<table><tr><th>{'word ' * 4000}"
        + "".join(f"<tr><td id=f{n}><code>function</code> does much" for n in range(100)),
        f"<h2 id={'x' * 20_000}>A</h2>" + "<h3>B</h3>" * 500,
    ],
    ids=["head", "head of terms", "anchor"],
)
def test_what_is_repeated_does_not_outweigh_the_page(markup):
    assert sum(len(each.markdown + each.fragment) for each in pieces(markup)) < 2 * len(markup)


def test_a_long_title_is_cut_between_words():
    assert outline(f"<h2>Your key is {'k' * 300}</h2>") == [("", "Your key is")]
