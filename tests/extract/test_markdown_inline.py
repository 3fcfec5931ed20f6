"""Emphasis, superscripts and formulas."""

from html import escape

import pytest
import turbohtml
from hypothesis import given, settings
from hypothesis import strategies as st

from sitecomb.extract.main_content import extract
from sitecomb.extract.markdown import from_html, relink
from tests.extract.parsing import BASE, read_back, rendered, rows, tokens

SEEDED = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<em>café</em>, <b>жирный</b>", "*café*, **жирный**"),
        ("un<i>believ</i>able これは<b>重要</b>です", "un*believ*able これは**重要**です"),
        ("は<b>「重要」</b>で <b>注意：</b>ここ", "は「**重要**」で **注意**：ここ"),
        ("<b>Note: </b>a<b>,</b>b <i>(c)</i>", "**Note:** a,b *(c)*"),
        ("<b>a <i>b</i> c</b> <b>d</b><b>e</b>", "**a *b* c** **de**"),
        ("<b><a href=/x>a </a></b>b", "[**a**](https://example.org/x) b"),
        ("`<code>a</code> <code>b</code>", "\\``a` `b`"),
        ("<dt><code>a</code><b><code>b</code></b>", "**`ab`**"),
        ("<b>a<br>b</b>", "**a**  \n**b**"),
        ("は<b><a href=/x>a</a></b>で", "は[**a**](https://example.org/x)で"),
        ("<code><b>ls</b></code> <code>a <i>b</i></code>", "**`ls`** `a b`"),
        ("<dl><dt>f(<i>x</i>) <del>old</del></dl>", "**f(*x*)** ~~**old**~~"),
        ("<i><p>a<p>b</p></i>", "*a*\n\n*b*"),
        ("<b style='font-weight:normal'><p>a</p></b>", "a"),
        ("<b>-</b>a<p>!<b><i></i></b><a href=/x>b</a>", "-a\n\n\\![b](https://example.org/x)"),
    ],
)
def test_emphasis_is_marked_where_it_can_be(markup, markdown):
    assert rendered(markup).markdown == markdown


@pytest.mark.parametrize(
    ("markup", "both"),
    [
        ("<del>£90</del> £45", "~~£90~~ £45"),
        ("was<s>90€</s>45€", "was~~90€~~ 45€"),
        ("<strike>90</strike>45", "~~90~~45"),
        ("原価<del>¥900</del>円", "原価 ~~¥900~~円"),
        ("<span style='text-decoration: line-through'>£90</span> £45", "~~£90~~ £45"),
        (
            "<span class='a line-through'>£90</span> <span class=tag-strike>£45</span>",
            "~~£90~~ £45",
        ),
        ("<del><div>£90</div></del><div>£45</div>", "~~£90~~\n\n£45"),
    ],
)
def test_a_struck_price_is_struck_in_the_text_too(markup, both):
    assert rendered(markup) == (both, both)


def styled_letters(root):
    return [
        (letter, {each.tag for each in node.ancestors if isinstance(each, turbohtml.Element)})
        for node in root.descendants
        if isinstance(node, turbohtml.Text)
        for letter in node.data
        if not letter.isspace()
    ]


TAGS = ("strong", "em", "s", "code")
INLINE = st.lists(
    st.sampled_from(
        [
            *"aя語1 .「€*_~`!\\\xa0",
            *(f"<{end}{tag}>" for tag in TAGS for end in ("", "/")),
            *("<a href=/x>", "</a>", "<br>", "<!---->", "<div>"),
        ]
    ),
    max_size=16,
).map("".join)


@SEEDED
@given(INLINE)
def test_no_mark_is_made_up_or_left_as_text_and_no_strike_is_lost(markup):
    markdown = rendered(markup).markdown
    before = styled_letters(turbohtml.parse(markup))
    after = styled_letters(read_back(markdown))

    assert not [token for token in tokens(markdown) if token.type.startswith("html")]
    assert [letter for letter, _ in after] == [letter for letter, _ in before]
    for (_, had), (_, has) in zip(before, after, strict=True):
        assert has & set(TAGS) <= had
        assert had & {"s", "code"} <= has


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("2<sup>n</sup> 2<sup>n+1</sup> 10<sup>−3</sup>", "2^n 2^(n+1) 10^−3"),
        ("<i>x</i><sup><i>n</i></sup>y x<sup>2</sup>y", "x^(n)y x^2y"),
        ("2<sup>2<sup>n</sup></sup> Ca<sup>2+</sup> <sup>14</sup>C", "2^(2^n) Ca^2+ ^14C"),
        ("H<sub>2</sub>O x<sub>i+1</sub>", "H_2O x_(i+1)"),
        ("1<sup>st</sup> n<sup>th</sup> 1<sup>er</sup> e<sup>st</sup>", "1st nth 1er e^st"),
        ("2<sup>e</sup> <span lang=fr>2<sup>e</sup></span>", "2^e 2e"),
        ("A<sup>®</sup> B<sup>TM</sup> C<sup>†</sup> $9<sup>.99</sup>", "A® B™ C† $9.99"),
        (
            "1990<sup>[1]</sup> 1991<sup><a href=#n>2</a></sup> a.<sup>3</sup>",
            "1990[1] 1991[2] a.^3",
        ),
        ("2<sup>1</sup>/<sub>2</sub> <sub>small print</sub>", "2 1/2 small print"),
    ],
)
def test_superscripts_and_subscripts_do_not_run_on(markup, text):
    result = rendered(markup)

    assert result.text == read_back(result.markdown).text.strip() == text


FRACTION = "<mfrac><mi>a</mi><mi>b</mi></mfrac>"
ANNOTATED = (
    f"<semantics>{FRACTION}<annotation encoding=application/x-tex>{{}}</annotation></semantics>"
)
TEX = r"\frac{a}{b}"


def katex(tex, attributes=""):
    return (
        f"<span class=katex><span class=katex-mathml><math {attributes}>"
        f"{ANNOTATED.format(escape(tex))}</math></span>"
        "<span class=katex-html aria-hidden=true><span>b</span><span>a</span></span></span>"
    )


def of_page(content):
    page = turbohtml.parse(f"<main><h1>Sums</h1>{content}</main>")
    return from_html(extract(page), BASE).markdown.removeprefix("# Sums\n\n")


@pytest.mark.parametrize(
    "formula",
    [
        katex(TEX),
        f"<math>{FRACTION}</math>",
        "<span class=MathJax_Preview>a/b</span><span class=MathJax><nobr>ab</nobr>"
        f"<math>{FRACTION}</math></span><script type=math/tex>{TEX}</script>",
        "<mjx-container class=MathJax><mjx-math>ab</mjx-math>"
        f"<mjx-assistive-mml><math>{FRACTION}</math></mjx-assistive-mml></mjx-container>",
        "<span class=mwe-math-element><span style='display: none'><math>"
        + ANNOTATED.format(rf"{{\displaystyle {TEX}}}")
        + "</math></span><img src=/f.svg alt=ab></span>",
        rf"<span class='math notranslate'>\({TEX}\)</span>",
        rf"\({TEX}\)<script src=/mathjax/tex-chtml.js></script>",
        f"<img class=math src=/f.png alt='{TEX}'>",
    ],
    ids=["katex", "mathml", "mathjax 2", "mathjax 3", "wikipedia", "sphinx", "source", "picture"],
)
def test_a_formula_gives_its_tex_once(formula):
    markup = f"<p>So {formula} holds.</p>"

    assert of_page(markup) == rendered(markup).markdown == f"So ${TEX}$ holds."


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("So " + katex("a % b\n+ c", "display=block") + " holds", "So\n\n$$a + c$$\n\nholds"),
        ("<script type='math/tex; mode=display'>x_i^2</script>", "$$x_i^2$$"),
        (f"$5 or {katex('x')}{katex('y')}", r"\$5 or $x$ $y$"),
        (katex(r"\text{if $x$}"), r"$\text{if \(x\)}$"),
        (katex(r"\href{javascript:x}{a}"), r"$\mathrm{href}{javascript:x}{a}$"),
        (r"a \(group\) in a pattern", r"a \\(group\\) in a pattern"),
    ],
)
def test_formulas_are_set_off_from_their_surroundings(markup, markdown):
    assert rendered(markup).markdown == markdown


@pytest.mark.parametrize(
    ("mathml", "tex"),
    [
        ("<msubsup><mi>x</mi><mi>i</mi><mn>10</mn></msubsup>", "x_i^{10}"),
        ("<msup><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mn>2</mn></msup>", "{a+b}^2"),
        ("<munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover>", r"\sum_i^n"),
        ("<mroot><mi>x</mi><mn>3</mn></mroot><msqrt><mi>y</mi></msqrt>", r"\sqrt[3]{x}\sqrt{y}"),
        ("<mi>sin</mi><mo>&#x2061;</mo><mover><mi>x</mi><mo>^</mo></mover>", r"\sin \hat{x}"),
        ("<mfenced open={ close=}><mi>a</mi><mi>b</mi></mfenced>", r"\{a,b\}"),
        (
            "<mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable>",
            r"\begin{matrix}1 & 2\end{matrix}",
        ),
        ("<mfrac><mi>a</mi></mfrac><mtext> 5% </mtext>", r"a\text{ 5\% }"),
        ("<mrow>" * 400 + "<mi>x</mi>", "x"),
    ],
    ids=lambda each: each[:20],
)
def test_mathml_becomes_tex(mathml, tex):
    assert rendered(f"<math>{mathml}</math>").text == f"${tex}$"


HOSTILE = st.lists(
    st.sampled_from(
        [
            *"$\\`*_~[]()<>|!:% \n{}a\x01\x05",
            *("<img src=x onerror=y>", "[a](http://b/)", "<http://b/>", "\n\n# ", "```", "$$"),
        ]
    ),
    max_size=8,
).map("".join)


@SEEDED
@given(HOSTILE, HOSTILE, st.sampled_from(["", "display=block"]))
def test_tex_cannot_become_markup(first, second, attributes):
    line = f"[{katex(first, attributes)}] {katex(second)} <code>&lt;b&gt;</code>"
    prose = {"paragraph_open", "paragraph_close", "inline", "text", "code_inline"}
    markdown = rendered(line).markdown
    table = rendered(f"<table><tr><th>{line}<th>b</table>").markdown

    assert {token.type for token in tokens(markdown)} <= prose
    assert [code.text for code in read_back(markdown).select("code")] == ["<b>"]
    assert relink(markdown, lambda _: "moved") == markdown
    assert [row[1:] for row in rows(table)] == [["b"]]
