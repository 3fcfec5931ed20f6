"""Footnotes and endnotes: their marks are shown, and do not get in the way of a search."""

from pathlib import Path

import pytest

from sitecomb.documents import read_text
from sitecomb.documents.readers.notes import NoteMarks, Numbering
from sitecomb.extract.markdown import from_document
from tests.support import documents as make


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def reference(kind, key, more=""):
    return f'<w:r><w:{kind}Reference w:id="{key}" {more}/></w:r>'


def docx_notes(kind, notes):
    listed = "".join(f'<w:{kind} w:id="{k}"><w:p>{run(t)}</w:p></w:{kind}>' for k, t in notes)
    return f"<w:{kind}s>{listed}</w:{kind}s>"


def odt_note(mark, text):
    body = f"<text:note-body><text:p>{text}</text:p></text:note-body>"
    return f"<text:note><text:note-citation>{mark}</text:note-citation>{body}</text:note>"


DOCX_SENTENCE = (
    *(run("The harbour dues"), reference("footnote", 7), run(" rise"), reference("endnote", 7)),
    *(run(" in June"), reference("footnote", 3, 'w:customMarkFollows="1"'), run("*")),
    *(run(" and July"), reference("footnote", 2), run(" too.")),
)
FOOTNOTES = [(2, "Second foot."), (3, "* Star foot."), (7, "First foot.")]
FILES = {
    "docx": make.with_members(
        make.docx(make.Markup("".join(DOCX_SENTENCE))),
        {
            "word/footnotes.xml": docx_notes("footnote", FOOTNOTES),
            "word/endnotes.xml": docx_notes("endnote", [(7, "First end.")]),
            "word/_rels/document.xml.rels": make.relations(
                ("footnotes", "footnotes.xml"), ("endnotes", "endnotes.xml")
            ),
        },
    ),
    "odt": make.odt(
        make.Markup(
            f"The harbour dues{odt_note(1, 'First foot.')} rise{odt_note('i', 'First end.')}"
            f" in June{odt_note('*', 'Star foot.')} and July{odt_note(2, 'Second foot.')} too."
        )
    ),
    "rtf": (
        rb"{\rtf1 The harbour dues{\super\chftn{\*\footnote\chftn\tab First foot.}} rise"
        rb"{\chftn{\footnote\ftnalt\chftn First end.}} in June{\super *{\footnote{*} Star foot.}}"
        rb" and July{\chftn{\footnote\chftn Second foot.}} too.}"
    ),
    # The same sentence and notes, saved by LibreOffice.
    "doc": Path(__file__).with_name("notes.doc.gz").read_bytes(),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_note_has_the_same_mark_as_its_place_in_the_text(kind):
    sentence, *notes = from_document(FILES[kind], "download", "").text.split("\n\n")

    assert sentence == "The harbour dues[^1] rise[^i] in June[^*] and July[^2] too."
    assert {"[^1] First foot.", "[^i] First end.", "[^*] Star foot.", "[^2] Second foot."} <= {
        " ".join(note.split()) for note in notes
    }


@pytest.mark.parametrize("kind", FILES)
def test_a_search_sees_the_sentence_without_marks_and_each_note_once(kind):
    text = read_text(FILES[kind], "download", "")

    assert text.gap is None
    assert text.passages[0].text.startswith("The harbour dues rise in June and July too.\n")
    assert text.passages[0].text.count("foot.") == 3


def test_a_books_marks_are_shown_and_not_searched():
    book = make.epub(
        make.Markup(
            '<p>dues<a epub:type="noteref" href="n.xhtml#a">2</a> rise '
            '<a role="doc-noteref" href="#b">in June</a></p>'
        )
    )

    assert read_text(book, "", "").passages[0].text == "dues rise in June"
    assert from_document(book, "", "").markdown == "dues[^2] rise in June"


@pytest.mark.parametrize(
    ("style", "number", "mark"),
    [("upperRoman", 49, "XLIX"), ("lowerLetter", 28, "bb"), ("chicago", 3, "3")],
)
def test_notes_are_numbered_as_the_document_asks(style, number, mark):
    assert Numbering(style, number).take() == mark


def test_no_two_notes_share_a_mark():
    marks = NoteMarks()

    assert [marks.take("footnote", written) for written in ("1", "", "1")] == ["1", "1-2", "1-3"]
