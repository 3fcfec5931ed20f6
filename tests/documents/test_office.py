import struct
import uuid

import pytest

from sitecomb.common import media
from sitecomb.common.model import Passage, Text
from sitecomb.documents import containers, read_text
from sitecomb.documents.readers.ppt import slide_extras
from tests.support.documents import Markup, compound, docx, pptx, with_members, xls, xlsx


def words(content):
    text = read_text(content, "download", "")
    assert text.gap is None
    found = {}
    for passage in text.passages:
        found.setdefault(passage.place, []).extend(passage.text.split())
    return found


def test_each_part_of_a_word_file_is_read_once():
    content = docx("body", header="top", footer="bottom", footnote="note", comment="why", box="box")

    assert sorted(words(content)[None]) == ["body", "bottom", "box", "note", "top", "why"]


def test_a_word_split_over_runs_is_whole_and_paragraphs_stay_apart():
    runs = Markup("<w:r><w:t>defi</w:t></w:r><w:r><w:rPr><w:b/></w:rPr><w:t>nition</w:t></w:r>")

    assert words(docx(runs, "next")) == {None: ["definition", "next"]}


def test_a_broken_part_is_reported_and_the_rest_is_read():
    text = read_text(with_members(docx("body"), {"word/footnotes.xml": "<w:footnotes><w"}), "", "")

    assert text.gap.startswith("damaged")
    assert "body" in text.passages[0].text


def test_a_word_file_of_pictures_alone_is_not_empty_text():
    content = with_members(docx(), {"word/media/scan.png": b"\x89PNG"})

    assert read_text(content, "", "") == Text([], "scanned: pictures and no text, try --ocr")


def test_cells_are_told_by_sheet_even_when_one_names_another():
    sheets = {
        "Index": [["see"], [""], ["Budget"], ["too"]],
        "Empty": [],
        "Budget": [["foo", "bar"]],
    }

    assert words(xlsx(sheets)) == {
        "sheet Index": ["Index", "see", "Budget", "too"],
        "sheet Empty": ["Empty"],
        "sheet Budget": ["Budget", "foo", "bar"],
    }


def test_a_comment_on_a_cell_ends_where_it_ends():
    assert words(xlsx({"A": [["foo"]]}, comment="check this"))["sheet A"][-2:] == ["check", "this"]


def test_a_broken_sheet_is_a_gap_and_not_text():
    text = read_text(with_members(xlsx({"A": [], "B": [["foo"]]}), {"xl/0.xml": None}), "", "")

    assert text.gap.startswith("damaged (sheet A")
    assert [passage.text for passage in text.passages] == ["A", "B", "foo"]


def test_slides_come_in_order_with_their_notes_and_the_master_without_its_prompts():
    assert read_text(pptx("one", "", "three", notes="say this", master="Acme"), "", "") == Text(
        [Passage("one\n\nsay this", 1, "slide 1"), Passage("three", 3, "slide 3"), Passage("Acme")]
    )


def test_a_broken_slide_costs_only_itself():
    text = read_text(with_members(pptx("one", "two"), {"ppt/slide2.xml": "<sld"}), "", "")

    assert text.gap.startswith("damaged (slide 1")
    assert text.passages == [Passage("two", 2, "slide 2")]


def test_an_old_workbook_gives_its_headers_and_text_boxes():
    header = b'&L&"Arial,Bold"&12R&&D&Rright'
    content = xls(
        (0x14, struct.pack("<Hx", len(header)) + header),
        (0x204, struct.pack("<6xHx", 4) + b"cell"),
        (0x1B6, struct.pack("<10xH6x", 6)),
        (0x3C, b"\0box"),
        (0x3C, b"\1" + "ящи".encode("utf-16-le")),
        (0x3C, bytes(16)),
    )

    assert words(content) == {"sheet Tax": ["Tax", "cell", "boxящи", "R&D", "right"]}


def test_locked_office_files_say_so():
    for content in (compound("EncryptedPackage", b""), xls(shared=[(0x2F, bytes(6))])):
        assert read_text(content, "", "") == Text([], "locked with a password")


def test_an_old_presentation_gives_the_comments_of_its_last_save():
    def record(kind, content, flags=0xF):
        return struct.pack("<HHI", flags, kind, len(content)) + content

    def commented(text):
        return record(1006, record(12000, record(4026, text.encode("utf-16-le"), 0x10)))

    document = record(1000, record(4080, record(1011, struct.pack("<I8xI4x", 2, 256), 0)))
    first = document + commented("old")
    first += record(6002, struct.pack("<3I", 2 << 20 | 1, 0, len(document)), 0)
    second = commented("new") + record(6002, struct.pack("<2I", 1 << 20 | 2, len(first)), 0)

    assert slide_extras(first + second)[1] == ["new"]


@pytest.mark.parametrize("stream", ["WordDocument", "Contents"])
def test_an_installer_is_known_by_its_class(stream):
    content = bytearray(compound(stream, b""))
    content[1024 + 80 : 1024 + 96] = uuid.UUID("000C1084-0000-0000-C000-000000000046").bytes_le
    container = media.identify("", "", bytes(content))

    assert containers.settle(container, bytes(content)).extension == "msi"
    assert containers.settle(container, bytes(content[:600])).extension != "msi"
