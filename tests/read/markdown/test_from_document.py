import gzip
from email.message import EmailMessage

import pytest

from sitecomb.common import limits
from sitecomb.extract.markdown import from_document
from tests.read.markdown.parsing import fences, read_back, rows, tokens
from tests.support import documents as make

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


def test_word_keeps_notes_and_boxes():
    text = convert(make.docx("body", footnote="note", comment="remark", box="box"), "a.docx").text

    assert [text.count(word) for word in ("body", "note", "remark", "box")] == [1, 1, 1, 1]


def test_opendocument_keeps_headings_lists_and_notes():
    body = (
        '<text:h text:outline-level="2">Title</text:h><text:list><text:list-item><text:p>a'
        "<text:note><text:note-body><text:p>note</text:p></text:note-body></text:note> b"
        "</text:p></text:list-item></text:list>"
    )

    assert convert(make.opendocument("text", body), "a.odt").markdown == "## Title\n\n- a b\n\nnote"


def test_an_opendocument_sheet_repeats_only_what_holds_text():
    body = (
        '<table:table table:name="S"><table:table-row>'
        '<table:table-cell table:number-columns-repeated="2"><text:p>a</text:p></table:table-cell>'
        '<table:table-cell table:number-columns-repeated="16000"/></table:table-row>'
        '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/>'
        "</table:table-row></table:table>"
    )

    assert rows(convert(make.opendocument("spreadsheet", body), "a.ods").markdown) == [["a", "a"]]


def test_rtf_keeps_lists_and_tables():
    content = rb"{\rtf1 1.\tab a\par 2.\tab b\par c\cell d\cell\row e\cell f\cell\row}"

    assert convert(content, "a.rtf").markdown == "1. a\n2. b\n\n| c | d |\n| --- | --- |\n| e | f |"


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
    ],
    ids=["locked", "scanned", "cut short", "blank page", "blank text"],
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
