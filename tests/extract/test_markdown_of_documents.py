import gzip
from email.message import EmailMessage

import pytest

from sitecomb.common import limits
from sitecomb.extract.markdown import from_document
from tests.extract.parsing import fences, read_back, rows, tokens
from tests.support import documents as make

EMPTY_SHEET = make.opendocument("spreadsheet", '<table:table table:name="S"/>')
FORGERY = "# a [b](http://c/) <script>d</script> ``` *e*"


def convert(content, name):
    return from_document(content, name, "")


def test_a_pdf_has_page_marks_and_no_running_lines():
    bodies = ["Apples grow.", "Pears ripen.", "Plums fall.", "Figs dry."]
    pages = [f"Orchard Report\n{body}\nPage {n} of 4" for n, body in enumerate(bodies, 1)]

    document = convert(make.pdf(*pages), "a.pdf")

    assert document.pages == bodies
    assert document.markdown.startswith("<!-- page 1 -->\n\nApples grow.\n\n<!-- page 2 -->")


def test_chapters_of_one_page_keep_their_headings():
    pages = ["Chapter 1\nApples grow.", "Chapter 2\nPears ripen.", "Chapter 3\nPlums fall."]

    assert convert(make.pdf(*pages), "a.pdf").text.count("Chapter") == 3


def test_pdf_lines_are_rejoined_and_only_real_hyphens_stay():
    page = (
        "The committee has agreed upon an inter-\nnational standard for a rather well-\n"
        "known problem, which is that the lines of\na page end.\nA new paragraph starts."
    )

    assert convert(make.pdf(page), "a.pdf").text == (
        "The committee has agreed upon an international standard for a rather well-known problem, "
        "which is that the lines of a page end.\n\nA new paragraph starts."
    )


def test_slides_are_marked_and_keep_their_notes():
    document = convert(make.pptx("one", "", "three", notes="aside"), "a.pptx")

    assert document.pages == ["one\n\naside", "", "three"]
    assert "<!-- slide 3 -->\n\nthree" in document.markdown


def test_sheets_are_tables():
    document = convert(make.xlsx({"A -->": [["a|b", "c"], ["1", "2"]], "B": [["d"]]}), "a.xlsx")

    assert rows(document.markdown) == [["a|b", "c"], ["1", "2"], ["d"]]
    assert "<!-- sheet 2 -->\n\n## B" in document.markdown


def test_a_long_sheet_keeps_every_row():
    document = convert(make.xlsx({"A": [["x", "y"]] * 10_050}), "a.xlsx")

    assert document.markdown.count("| x | y |") == 10_050


def slide(*shapes, **members):
    """Return a pptx file whose one slide has these shapes, a layout and a master."""
    related = {
        "slide1.xml": [("slideLayout", "layout.xml"), ("chart", "chart.xml")][: 1 + bool(members)],
        "layout.xml": [("slideMaster", "master.xml")],
    }
    files = {f"ppt/_rels/{name}.rels": make.relations(*to) for name, to in related.items()}
    files["ppt/_rels/slide1.xml.rels"] = files["ppt/_rels/slide1.xml.rels"].replace(
        "</R",
        '<Relationship Id="u" Type="/hyperlink" Target="http://a/" TargetMode="External"/></R',
    )
    files["ppt/slide1.xml"] = f"<sld>{''.join(shapes)}</sld>"
    files["ppt/layout.xml"] = "<l><sp><ph idx='2'/><lvl1pPr><buNone/></lvl1pPr></sp></l>"
    files["ppt/master.xml"] = "<m><bodyStyle><lvl1pPr><buChar/></lvl1pPr></bodyStyle></m>"
    files |= {f"ppt/{name}.xml": content for name, content in members.items()}
    return make.with_members(make.pptx(""), files)


def line(text, style="", run=""):
    return f"<p>{style}<r>{run}<t>{text}</t></r></p>"


def cells(*texts):
    return f"<tr>{''.join(f'<tc>{line(text)}</tc>' for text in texts)}</tr>"


SLIDE, TABLE = "<!-- slide 1 -->\n\n", "| a | b |\n| --- | --- |\n| c | d |"
NUMBERED = "<pPr lvl='1'><buAutoNum startAt='3'/></pPr>"
BOX = "<w:r><w:pict><v:shape><v:textbox><w:txbxContent><w:p><w:r><w:t>box</w:t></w:r></w:p>"
BOX += "</w:txbxContent></v:textbox></v:shape></w:pict></w:r>"
ITEM = '<w:pPr><w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr></w:pPr>'
STRUCTURES = {
    "odt: heading, list and note": (
        make.opendocument(
            "text",
            '<text:h text:outline-level="2">Title</text:h><text:list><text:list-item><text:p>a'
            "<text:note><text:note-body><text:p>note</text:p></text:note-body></text:note> "
            '<text:a href="http://a/">b</text:a></text:p></text:list-item></text:list>',
        ),
        "## Title\n\n- a[^1] [b](http://a/)\n\n[^1] note",
    ),
    "odt: the header is not shown": (make.odt("body", header="top"), "body"),
    "odt: unless it is all there is": (make.odt(header="top"), "top"),
    "ods: only what holds text is repeated": (
        make.opendocument(
            "spreadsheet",
            '<table:table table:name="S"><table:table-row>'
            '<table:table-cell table:number-columns-repeated="2"><text:p>a</text:p>'
            '</table:table-cell><table:table-cell table:number-columns-repeated="16000"/>'
            '</table:table-row><table:table-row table:number-rows-repeated="1000000">'
            "<table:table-cell/></table:table-row></table:table>",
        ),
        "<!-- sheet 1 -->\n\n## S\n\n| a | a |\n| --- | --- |",
    ),
    "rtf: list and table": (
        rb"{\rtf1 1.\tab x\par 2.\tab y\par a\cell b\cell\row c\cell d\cell\row}",
        f"1. x\n2. y\n\n{TABLE}",
    ),
    "docx: notes come last": (
        make.docx("body", footnote="note", comment="remark", box="box", footer="bottom"),
        "body\n\n[^1]\n\nbox\n\nbottom\n\n[^1] note\n\n**Comment (Ann):**\n\nremark",
    ),
    "docx: a box in a list item": (
        make.docx(make.Markup(f"{ITEM}<w:r><w:t>item</w:t></w:r>{BOX}")),
        "- item\n\nbox",
    ),
    "pptx: from top to bottom": (
        slide(
            f"<sp><off x='0' y='9'/>{line('low')}</sp>",
            f"<sp><ph type='title'/>{line('Title')}</sp>",
            f"<sp><off x='0' y='5'/>{line('high')}</sp>",
        ),
        f"{SLIDE}## Title\n\nhigh\n\nlow",
    ),
    "pptx: bullets of the master, the layout and the paragraph": (
        slide(
            f"<sp><ph idx='1'/>{line('a')}{line('b', NUMBERED)}{line('c')}</sp>",
            f"<sp><ph idx='2'/>{line('plain')}</sp>",
        ),
        f"{SLIDE}- a\n\n  3. b\n- c\n\nplain",
    ),
    "pptx: link and table": (
        slide(
            line("x", run="<rPr b='1'><hlinkClick r:id='u'/></rPr>"),
            f"<graphicFrame><tbl>{cells('a', 'b')}{cells('c', 'd')}</tbl></graphicFrame>",
        ),
        f"{SLIDE}[**x**](http://a/)\n\n{TABLE}",
    ),
    "pptx: chart": (
        slide(chart="<ser><tx><v>Tons</v></tx><cat><v>May</v></cat><val><v>4</v></val></ser>"),
        f"{SLIDE}|  | May |\n| --- | --- |\n| Tons | 4 |",
    ),
    "pptx: a broken layout costs no slide": (
        make.with_members(slide(line("kept")), {"ppt/layout.xml": "<l"}),
        f"{SLIDE}kept",
    ),
}


@pytest.mark.parametrize("case", STRUCTURES)
def test_a_documents_structure_is_kept(case):
    content, markdown = STRUCTURES[case]

    assert convert(content, "download").markdown == markdown


def test_mail_has_one_body_and_its_attachments():
    mail = EmailMessage()
    mail["Subject"], mail["From"] = "Café", "ann@example.org"
    mail["Date"] = "Fri, 17 May 2024 10:00:00 +0000"
    mail.set_content("hello")
    mail.add_alternative("<p><b>hello</b></p>", subtype="html")
    mail.add_attachment(make.pdf("attached"), "application", "pdf", filename="a.pdf")

    document = convert(mail.as_bytes(), "a.eml")

    assert document[2:5] == ("Café", "ann@example.org", "2024-05-17")
    assert document.markdown.endswith(
        "+0000\n\n**hello**\n\n## a.pdf\n\n<!-- page 1 -->\n\nattached"
    )


def test_a_sites_markdown_is_written_anew():
    source = b"---\na: b\n---\n# T\n<script>x</script>\n\n[l](javascript:x) [m](n.md)\n"

    markdown = from_document(source, "a.md", "", "https://example.org/a.md").markdown

    assert fences(markdown) == [("yaml", "a: b\n")]
    assert "script>" not in markdown
    assert [a.attr("href") for a in read_back(markdown).select("a")] == ["https://example.org/n.md"]


def test_values_are_a_table_and_json_is_code():
    values = gzip.compress(b'a;b\r\n"1;\n2";3\r\n')

    assert rows(convert(values, "a.csv.gz").markdown) == [["a", "b"], ["1; 2", "3"]]
    assert fences(convert(b'{"a":\n "```"}', "a.json").markdown) == [("json", '{"a":\n "```"}\n')]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.pdf", make.pdf),
        ("a.docx", make.docx),
        ("a.pptx", make.pptx),
        ("a.xlsx", lambda text: make.xlsx({"S": [[text]]})),
        ("a.odt", make.odt),
        ("a.epub", make.epub),
        ("a.rtf", make.rtf),
        ("a.txt", str.encode),
        ("a.csv", str.encode),
    ],
)
def test_a_documents_text_stays_text(name, write):
    document = convert(write(FORGERY), name)

    assert FORGERY in [token.content for token in tokens(document.markdown) if token.type == "text"]
    assert FORGERY in document.text
    assert document.gap is None


@pytest.mark.parametrize(
    ("content", "name", "gap"),
    [
        (make.locked_pdf(), "a.pdf", "locked"),
        (make.scanned_pdf(), "a.pdf", "scanned"),
        (make.docx("a")[:200], "a.docx", "damaged"),
        (make.pdf(""), "a.pdf", "no text"),
        (b" \n", "a.txt", "no text"),
        (make.with_members(EMPTY_SHEET, {"Pictures/a.png": b"\x89PNG"}), "a.ods", "scanned"),
    ],
    ids=["locked", "scanned", "cut short", "blank page", "blank text", "sheet of pictures"],
)
def test_what_cannot_be_read_is_a_gap(content, name, gap):
    document = convert(content, name)

    assert gap in document.gap
    assert document.markdown == ""


def test_the_limit_on_unpacking_holds(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)

    assert convert(make.docx("a" * 2000), "a.docx").is_too_large


def test_a_picture_is_no_document():
    assert convert(b"\x89PNG\r\n\x1a\n", "a.png") is None


LINKS = (
    '<p><a href="two.html#a">a</a><a href="#b">b</a><a href="http://w/">c</a><img src="d.png"></p>'
)
PAGE = b"MIME-Version: 1.0\nContent-Type: text/html\n%b\n" + LINKS.encode()
ODT_LINKS = "".join(f'<text:a xlink:href="{to}">a</text:a> ' for to in ("../b.pdf", "#c", "d.png"))


@pytest.mark.parametrize(
    ("content", "targets"),
    [
        (make.epub(make.Markup(LINKS)), ["http://w/"]),
        (make.zipped({"one.html": LINKS}), ["http://w/"]),
        (PAGE % b"", ["http://w/"]),
        (
            PAGE % b"Content-Location: http://s/one\n",
            ["http://s/two.html#a", "http://s/one#b", "http://w/", "http://s/d.png"],
        ),
        (make.odt(make.Markup(ODT_LINKS)), ["https://example.org/files/b.pdf"]),
    ],
    ids=["epub", "member", "mail", "mhtml", "odt"],
)
def test_a_link_within_a_file_becomes_no_web_address(content, targets):
    markdown = from_document(content, "a", "", "https://example.org/files/a").markdown

    found = read_back(markdown).select("a, img")
    assert [each.attr("href") or each.attr("src") for each in found] == targets
