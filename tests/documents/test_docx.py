"""What a docx file shows, as Markdown."""

import pytest

from sitecomb.documents import read_text
from sitecomb.extract.markdown import from_document
from tests.support import documents as make

STYLES = """<styles>
<style styleId="a"><name val="heading 2"/></style><style styleId="b"><basedOn val="c"/></style>
<style styleId="c"><basedOn val="b"/><pPr><outlineLvl val="2"/></pPr></style>
<style styleId="d"><name val="Source Code"/></style><style styleId="e"><rPr><b/></rPr></style>
</styles>"""
NUMBERING = """<numbering><abstractNum abstractNumId="0">
<lvl ilvl="0"><start val="3"/><numFmt val="decimal"/></lvl>
<lvl ilvl="1"><numFmt val="bullet"/></lvl>
</abstractNum><num numId="1"><abstractNumId val="0"/></num><num numId="2"><abstractNumId val="0"/>
<lvlOverride ilvl="0"><startOverride val="1"/></lvlOverride></num></numbering>"""
CHART = "<ser><tx><v>Tons</v></tx><cat><v>May</v></cat><val><v>4</v></val></ser>"


def r(text, style=""):
    return f"<r><rPr>{style}</rPr><t>{text}</t></r>"


def p(*content, style=""):
    runs = "".join(each if each.startswith("<") else r(each) for each in content)
    return f"<p><pPr>{style}</pPr>{runs}</p>"


def item(text, key=1, level=0):
    return p(text, style=f'<numPr><ilvl val="{level}"/><numId val="{key}"/></numPr>')


def row(*cells):
    return "<tr>" + "".join(f"<tc>{cell}</tc>" for cell in cells) + "</tr>"


def field(instruction, result):
    begin, separate, end = (
        f'<r><fldChar fldCharType="{step}"/></r>' for step in ("begin", "separate", "end")
    )
    return f"{begin}<r><instrText>{instruction}</instrText></r>{separate}{r(result)}{end}"


def docx(body):
    parts = {"styles": STYLES, "numbering": NUMBERING, "chart": CHART}
    members = {f"word/{name}.xml": content for name, content in parts.items()}
    members["word/_rels/document.xml.rels"] = make.relations(*((n, f"{n}.xml") for n in parts))
    return make.with_members(make.docx(), members | {"word/document.xml": f"<body>{body}</body>"})


MERGED, CONTINUED = '<tcPr><vMerge val="restart"/></tcPr>', "<tcPr><vMerge/></tcPr>"
SQUARE = f"<sSup><e>{r('x')}</e><sup>{r('2')}</sup></sSup>"
FRACTION = f"<f><fPr/><num>{r('a+b')}</num><den>{SQUARE}</den></f>"
BODIES = {
    "headings by name and by inherited level": (
        p("A", style='<pStyle val="a"/>') + p("B", style='<pStyle val="b"/>'),
        "## A\n\n### B",
    ),
    "lists nest, go on and start again": (
        item("a") + item("b", level=1) + p("then") + item("c") + p("now") + item("d", key=2),
        "3. a\n   - b\n\nthen\n\n4. c\n\nnow\n\n1. d",
    ),
    "lines of code are one block": (
        p("a", style='<pStyle val="d"/>') + p("  b", style='<pStyle val="d"/>'),
        "```\na\n  b\n```",
    ),
    "a run overrides its style": (
        p(r("on", '<rStyle val="e"/>'), r(" off", '<rStyle val="e"/><b val="0"/>')),
        "**on** off",
    ),
    "deleted and hidden text": (
        p(f"<del>{r('old')}</del><ins>{r('new')}</ins>", r("secret", "<vanish/>")),
        "new",
    ),
    "fields": (
        p(field('HYPERLINK "http://a/" \\l "b"', "there"), " ", field('HYPERLINK \\l "c"', "here")),
        "[there](http://a/#b) here",
    ),
    "text in a merged cell's tail": (
        f"<tbl>{row(MERGED + p('a'), p('b'))}{row(CONTINUED + p('c'), p('d'))}</tbl>",
        "| a | b |\n| --- | --- |\n| c | d |",
    ),
    "a fallback counts where the choice has no text": (
        p(f"<AlternateContent><Choice/><Fallback>{r('☺')}</Fallback></AlternateContent>"),
        "☺",
    ),
    "formula": (p("So ", f"<oMath>{FRACTION}</oMath>"), "So (a+b)/(x^2)"),
    "chart": (p('<r><chart r:id="r2"/></r>'), "|  | May |\n| --- | --- |\n| Tons | 4 |"),
}


@pytest.mark.parametrize("case", BODIES)
def test_the_structure_is_kept(case):
    body, markdown = BODIES[case]

    assert (
        from_document(docx(body), "a.docx", "", "https://example.org/a.docx").markdown == markdown
    )


def test_what_comes_before_damage_is_kept():
    text = read_text(docx(p("kept") + "<p>" + " " * 70_000 + "</x>"), "", "")

    assert text.gap.startswith("damaged (word/document.xml")
    assert text.passages[0].text == "kept"


def test_tables_within_tables_lose_no_word():
    body = f"<tbl><tr><tc>{p('a')}" * 300 + "</tc></tr></tbl>" * 300

    assert from_document(docx(body), "", "").text.count("a") == 300
