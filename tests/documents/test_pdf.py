import pytest

from sitecomb.common.model import Passage, Text
from sitecomb.documents import read_text
from tests.support.documents import SCAN, locked_pdf, pdf

HEBREW = dict(zip("ABCDEF", "אבגדהו", strict=True))


def read(content):
    return read_text(content, "download", "application/octet-stream")


def test_pages_keep_their_physical_numbers_and_a_blank_one_is_no_gap():
    assert read(pdf("one\ntwo", "", b"0 0 m 99 0 l S", "café")) == Text(
        [Passage("one\ntwo", 1, "page 1"), Passage("café", 4, "page 4")]
    )


def test_scanned_pages_are_named_and_the_rest_is_read():
    text = read(pdf("cover", SCAN, SCAN, SCAN, "index", SCAN + b" BT /F 9 Tf (6) Tj ET"))

    assert text.gap == "scanned: no text on pages 2-4, 6, try --ocr"
    assert text.passages[1] == Passage("index", 5, "page 5")


def test_neither_a_logo_nor_a_scan_with_a_text_layer_is_a_gap():
    recognised = SCAN + b" BT 3 Tr /F 9 Tf (read) Tj ET"

    assert not read(pdf(b"q 40 0 0 40 0 0 cm /Scan Do Q", recognised)).gap


def test_a_locked_file_says_so():
    assert read(locked_pdf()) == Text([], "locked with a password")
    assert read(pdf("a", trailer="/Encrypt<</Filter/Adobe.PubSec>>")).gap == (
        "locked with a certificate or DRM"
    )


def test_a_file_without_its_end_is_damaged():
    assert read(pdf("one", "two")[:-7]).gap == "damaged (cut short)"


def test_a_warning_printed_before_the_file_is_passed_over():
    assert read(b"Warning: no such variable\n" + pdf("one")).passages[0].text == "one"


def test_comments_and_filled_fields_are_read_once():
    annotations = [
        "/Subtype/Widget/FT/Tx/T(name)/V(typed in)",
        "/Subtype/Text/Contents(a remark)",
        "/Subtype/Popup/Contents(a remark)",
    ]
    content = pdf("form", annotations=annotations, catalog="/AcroForm<</Fields[6 0 R]>>")

    assert read(content).passages[0].text == "form\n\ntyped in\n\na remark"


@pytest.mark.parametrize("catalog", ["", "/AcroForm<</Fields[]>>"])
def test_a_field_that_merging_has_parted_from_its_form_is_read(catalog):
    content = pdf("form", annotations=["/Subtype/Widget/FT/Tx/T(a)/V(typed in)"], catalog=catalog)

    assert read(content).passages[0].text == "form\n\ntyped in"


@pytest.mark.parametrize(
    ("field", "shown"),
    [
        ("/Ff 131072/V(fr)/Opt[[(de)(Germany)][(fr)(France)]]", ["France"]),
        ("/Ff 393216/V(Peru)/Opt[(Germany)]", ["Peru"]),
        ("/Ff 2097152/V[(one)(three)]/Opt[(one)(two)(three)]", ["one", "three"]),
    ],
    ids=["menu", "menu that was typed in", "list"],
)
def test_a_choice_is_read_as_it_is_shown(field, shown):
    annotations = [f"/Subtype/Widget/FT/Ch/T(a){field}"]
    content = pdf("", annotations=annotations, catalog="/AcroForm<</Fields[6 0 R]>>")

    assert read(content).passages[0].text.split() == shown


@pytest.mark.parametrize(
    ("as_it_stands", "as_it_reads"),
    [
        ("FED CBA", "אבג דהו"),
        ("CBA no\0ne", "אבג none"),
        ("the words FED CBA are hebrew", "the words אבג דהו are hebrew"),
        (".FED open office CBA", "אבג open office דהו."),
        ("FED 12.5% (CBA) BA", "אב (אבג) 12.5% דהו"),
    ],
)
def test_right_to_left_text_comes_in_reading_order(as_it_stands, as_it_reads):
    assert read(pdf(as_it_stands, glyphs=HEBREW)).passages[0].text == as_it_reads


def test_a_turned_line_and_a_ligature_come_in_reading_order():
    page = b"BT /F 12 Tf 0 1 -1 0 99 99 Tm (DC CBA) Tj ET"
    glyphs = {"A": "س", "B": "لا", "C": "م", "D": "ن"}

    assert read(pdf(page, glyphs=glyphs)).passages[0].text == "سلام من"
