"""A sheet's cells, as shown and by value."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb.documents import read_text
from sitecomb.documents.readers.sheets.number_formats import formatter
from sitecomb.outputs.documents import hits_in
from sitecomb.outputs.grep.matching import make_matcher
from tests.support.documents import Formatted, Markup, opendocument, with_members, xls, xlsx

ACCOUNTS = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
# LibreOffice shows the same.
CELLS = [
    (45429, "dd/mm/yyyy", "17/05/2024", "2024-05-17"),
    (45429, "d mmmm yyyy", "17 May 2024", "2024-05-17"),
    (45429, "dddd, mmm d", "Friday, May 17", "2024-05-17"),
    (45429.5625, "yyyy-mm-dd hh:mm", "2024-05-17 13:30", "2024-05-17 13:30:00"),
    (0.5625, "h:mm AM/PM", "1:30 PM", "13:30:00"),
    (0.00071, "mm:ss.0", "01:01.3", "00:01:01"),
    (1.5, "[h]:mm:ss", "36:00:00", "1.5"),
    (501, "00000", "00501", "501"),
    (123456789, "000-00-0000", "123-45-6789", "123456789"),
    (2025551234, "[<=9999999]###-####;(###) ###-####", "(202) 555-1234", "2025551234"),
    (1234567.891, "#,##0.00", "1,234,567.89", "1234567.891"),
    (2.675, "0.00", "2.68", "2.675"),
    (0.256, "0.0%", "25.6%", "0.256"),
    (-5, '"$"#,##0', "-$5", "-5"),
    (1234.5, "#,##0.00\\ [$€-40C]", "1,234.50 €", "1234.5"),
    (-1234.5, "#,##0.00_);[Red](#,##0.00)", "(1,234.50)", "-1234.5"),
    (1234.5, ACCOUNTS, "$1,234.50", "1234.5"),
    (0, ACCOUNTS, "$-", "0"),
    (1234567, '0.0,,"M"', "1.2M", "1234567"),
    (12345.678, "0.00E+00", "1.23E+04", "12345.678"),
    (1.5, "# ?/?", "1 1/2", "1.5"),
    (0.1 + 0.2, "General", "0.3", "0.3"),
]


def string(text):
    return struct.pack("<HB", len(text), 1) + text.encode("utf-16-le")


def as_xlsx(cells):
    return xlsx({"Tax": [[Formatted(number, code)] for number, code, *_ in cells]})


def as_xls(cells):
    shared, records = [], []
    for row, (number, code, *_) in enumerate(cells):
        key = struct.pack("<H", 164 + row)
        shared += [(0x41E, key + string(code)), (0xE0, bytes(2) + key + bytes(16))]
        records.append((0x203, struct.pack("<3Hd", row, 0, row, number)))
    return xls(*records, shared=shared)


def as_ods(cells):
    rows = "".join(
        f'<table:table-row><table:table-cell office:{"date-" * ("-" in value[1:])}value="{value}">'
        f"<text:p>{shown}</text:p></table:table-cell></table:table-row>"
        for *_, shown, value in cells
    )
    return opendocument("spreadsheet", f'<table:table table:name="Tax">{rows}</table:table>')


def matches(content, keyword):
    text, find = read_text(content, "", ""), make_matcher(keyword, "default").find
    assert text.gap is None
    return [s[start:end] for passage in text.passages for s, (start, end) in hits_in(passage, find)]


@pytest.mark.parametrize("write", [as_xlsx, as_xls, as_ods])
@pytest.mark.parametrize("cell", CELLS, ids=[cell[2] for cell in CELLS])
def test_a_cell_matches_as_shown_and_by_value(write, cell):
    for keyword in cell[2:]:
        assert matches(write([cell]), keyword) == [keyword]


@pytest.mark.parametrize("write", [as_xlsx, as_xls, as_ods])
def test_a_cell_that_matches_both_ways_counts_once(write):
    # The third shows no year, and matches by its value.
    assert matches(write(CELLS[:4]), "2024") == ["2024"] * 4


@given(st.text('0#?,.%E+-/;"\\_*[]$<=5ymdhsAP @', max_size=12), st.floats())
def test_no_format_raises_or_parts_a_cell(code, number):
    shown, value = formatter(code)(number)

    assert value
    assert not {"\t", "\n"} & set(shown + value)


def test_built_in_formats_dates_from_1904_and_long_numbers():
    cells = [
        Formatted(43967, 14),
        Formatted(12345678901234567890, 0),
        Markup('<c t="d" s="1"><v>2024-05-18T00:00:00Z</v></c>'),
    ]
    listed = '<workbookPr date1904="1"/><sheet name="S" r:id="r0"/>'
    content = with_members(xlsx({"S": [cells]}), {"xl/workbook.xml": f"<w>{listed}</w>"})

    for keyword in ("5/17/2024", "2024-05-17", "12345678901234567890", "5/18/2024"):
        assert matches(content, keyword) == [keyword]


def test_shared_strings_are_whole_and_cells_keep_their_columns():
    runs = "<x:r><x:t>nee</x:t></x:r><x:r><x:t>dle_x000D_</x:t></x:r><x:rPh><x:t>NO</x:t></x:rPh>"
    cells = ['<c r="B1" t="s"><v>1</v></c>', '<c r="D1" t="b"><f>NO()</f><v>1</v></c>']
    strings = {"xl/sharedStrings.xml": f"<x:sst><x:si/><x:si>{runs}</x:si></x:sst>"}
    content = with_members(xlsx({"S": [list(map(Markup, cells))]}), strings)

    assert read_text(content, "", "").passages[1].text == "\tneedle\t\tTRUE"


def test_an_old_workbook_has_strings_over_two_records_short_numbers_and_formulas():
    strings = struct.pack("<II", 2, 2) + string("one") + struct.pack("<HBH", 6, 8, 1) + b"nee"
    content = xls(
        (0xFD, struct.pack("<3HI", 0, 0, 0, 1)),
        (0xBD, struct.pack("<HHHiHiH", 0, 1, 0, -7 << 2 | 2, 0, 1234 << 2 | 3, 2)),
        (0x06, struct.pack("<3H6xH8x", 1, 0, 0, 0xFFFF)),
        (0x207, string("sum")),
        (0x205, struct.pack("<3HBB", 1, 1, 0, 7, 1)),
        shared=[(0xFC, strings), (0x3C, b"\1" + "dlé".encode("utf-16-le") + bytes(4))],
    )

    assert read_text(content, "", "").passages[1].text == "needlé\t-7\t12.34\n\nsum\t#DIV/0!"


def test_a_text_or_a_cell_that_is_repeated_without_end_is_refused():
    cell = Markup('<c t="s"><v>0</v></c>')
    strings = {"xl/sharedStrings.xml": f"<sst><si><t>{'a' * 30_000}</t></si></sst>"}
    row = (
        '<table:table-row table:number-rows-repeated="1000000">'
        '<table:table-cell table:number-columns-repeated="1000"><text:p>a</text:p>'
        "</table:table-cell></table:table-row>"
    )

    for content in (
        with_members(xlsx({"S": [[cell] * 20] * 10}), strings),
        opendocument("spreadsheet", f"<table:table>{row}</table:table>"),
    ):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("sitecomb.common.limits.UNPACKED_BYTES", 1_000_000)
            assert read_text(content, "", "").is_too_large


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("[$-407]d. mmmm yyyy", "17. Mai 2024"),
        (r"[$-407]d/\ mmmm\ yyyy;@", "17. Mai 2024"),
        ("[$-de-DE]dddd, d. mmmm yyyy", "Freitag, 17. Mai 2024"),
        ("[$-FC19]d mmmm yyyy", "17 мая 2024"),
        ("[$-419]mmmm yyyy", "май 2024"),
        ('[$-40B]d. mmmm"ta "yyyy', "17. toukokuuta 2024"),
        ("[$-411]AM/PM h:mm", "午前 12:00"),
        ("[$-1010409]d mmm yyyy", "17 May 2024"),
        (r"[$-F800]dddd\,\ mmmm\ dd\,\ yyyy", "Friday, May 17, 2024"),
        ('[$-411]ggge"年"m"月"d"日"', "2024-05-17"),
        ("[$-404]e/m/d", "2024-05-17"),
        ("[$-411]aaa", "2024-05-17"),
        ("[$-107041E]d mmmm yyyy", "2024-05-17"),
        ("[$-th-TH,107]d mmmm yyyy", "2024-05-17"),
        ("[$-2010401]d/m/yyyy", "2024-05-17"),
        ("[DBNum1][$-804]yyyy/m/d", "2024-05-17"),
        ("B2dd/mm/yyyy", "2024-05-17"),
        ("[$-7777]d mmmm yyyy", "2024-05-17"),
    ],
)
def test_a_date_is_shown_in_its_formats_locale_or_else_as_in_iso_8601(code, shown):
    assert formatter(code)(45429) == (shown, "2024-05-17")
