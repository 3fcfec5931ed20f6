import textwrap
from itertools import zip_longest

import pytest

from sitecomb.documents import progress
from sitecomb.documents.readers.pdf.layout import page as page_layout
from sitecomb.extract.markdown.document import from_document
from tests.support.documents import SCAN, Picture, pdf, pdf_of_pictures

FONTS = {"B": "Helvetica-Bold", "I": "Helvetica-Oblique", "M": "Courier"}
LEFT = (
    "The harbour board met on Tuesday to consider the dredging of the inner channel, which has "
    "silted up badly since the winter storms, so that two ferries have touched bottom at low water."
)
RIGHT = (
    "Meanwhile the yacht club has asked for twelve more moorings on the eastern side of the bay, "
    "as its waiting list has doubled and several owners have moved their boats along the coast."
)


def text(x, y, words, size=10, font="F"):
    """Words with their baseline `y` points from the top of the page."""
    return f"BT /{font} {size} Tf {x} {792 - y} Td <{words.encode('cp1252').hex()}> Tj ET\n"


def wrapped(x, y, words, width=46):
    return [text(x, y + 12 * n, line) for n, line in enumerate(textwrap.wrap(words, width))]


def row(y, *cells, xs=(72, 200, 400), font="F"):
    return "".join(text(x, y, cell, font=font) for x, cell in zip(xs, cells, strict=False) if cell)


def rule(x0, y0, x1, y1):
    return f"{x0} {792 - y0} m {x1} {792 - y1} l S\n"


def drawn(*pages, fonts=FONTS, **options):
    return pdf(*("".join(page).encode() for page in pages), fonts=fonts, **options)


def blocks(content):
    document = from_document(content, "a.pdf", "", "https://example.org/a.pdf")
    assert document.gap is None
    return [block for block in document.markdown.split("\n\n") if not block.startswith("<!--")]


def headings(content):
    return [block for block in blocks(content) if block.startswith("#")]


def cells(table):
    lines = table.splitlines()
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines[:1] + lines[2:]]


@pytest.mark.parametrize(
    "order",
    [
        lambda left, right: left + right,
        lambda left, right: right + left,
        lambda left, right: [
            line for pair in zip_longest(left, right, fillvalue="") for line in pair
        ],
    ],
    ids=["left first", "right first", "line by line"],
)
def test_columns_are_read_one_after_the_other_under_their_title(order):
    columns = order(wrapped(72, 120, LEFT), wrapped(320, 120, RIGHT))

    page = [*columns, text(200, 80, "Harbour news for May", 18, "B")]

    assert blocks(drawn(page)) == ["# Harbour news for May", LEFT, RIGHT]


def test_a_paragraph_goes_on_in_the_next_column_past_a_footnote():
    words = f"{LEFT[:-1]} and m{RIGHT[1:]}"
    lines = textwrap.wrap(words, 46)
    page = [text(72, 120 + 12 * n, line) for n, line in enumerate(lines[:4])]
    page += [text(72, 187, "1", 5), text(76, 190, "See the minutes.", 8)]
    page += [text(320, 120 + 12 * n, line) for n, line in enumerate(lines[4:])]

    body, footnote = blocks(drawn(page))

    assert body == words
    assert footnote.endswith("See the minutes.")


def test_an_invoice_keeps_its_addresses_apart_and_its_rows_together():
    addresses = [
        ("Bill to", "Ship to"),
        ("1 Dock Road", "East Pier"),
        ("Hull HU1 2AB", "20359 Kiel"),
    ]
    page = [row(100 + 12 * n, *pair, xs=(72, 320)) for n, pair in enumerate(addresses)]
    page += [row(200, "Item", "Description", "Amount", font="B")]
    page += [row(218, "R-12", "Mooring rope, in", "154.00"), row(230, "", "coils of 50 m")]
    page += [row(248, "F-3", "Fender", "252.00"), row(272, "", "Total", "406.00")]

    first, second, table = blocks(drawn(page))

    assert first.split("  \n") == ["Bill to", "1 Dock Road", "Hull HU1 2AB"]
    assert second.split("  \n") == ["Ship to", "East Pier", "20359 Kiel"]
    assert cells(table) == [
        ["Item", "Description", "Amount"],
        ["R-12", "Mooring rope, in coils of 50 m", "154.00"],
        ["F-3", "Fender", "252.00"],
        ["", "Total", "406.00"],
    ]


def test_a_table_that_is_drawn_column_by_column_is_read_across():
    rows = [["Berth", "Metres"], ["North", "45"], ["South", "60"], ["East", "120"]]
    page = [text(72 + 99 * c, 100 + 14 * r, rows[r][c]) for c in range(2) for r in range(4)]

    assert list(map(cells, blocks(drawn(page)))) == [rows]


def test_rules_make_the_cells_and_a_header_is_kept_on_each_page():
    def page(name):
        lines = [rule(70, y, 300, y) for y in (90, 104, 130, 144)]
        lines += [rule(x, 90, x, 144) for x in (70, 106, 300)]
        rows = [(100, "Berth", "Use"), (114, name, "Ferries"), (126, "Quay", f"To {name}")]
        return lines + [row(y, *pair, xs=(72, 108)) for y, *pair in [*rows, (140, "", name)]]

    tables = blocks(drawn(page("North"), page("South"), page("West")))

    assert cells(tables[1]) == [["Berth", "Use"], ["South Quay", "Ferries To South"], ["", "South"]]


def test_lists_nest_whether_their_bullets_are_letters_or_shapes():
    page = [text(72, 100, "1. Survey the channel"), text(90, 114, "• by boat")]
    page += ["90 665 3 3 re f\n", text(98, 128, "by air"), text(72, 142, "2. Ask for tenders")]
    page += [text(72, 180, "19. Mai is the day.")]

    items, date = blocks(drawn(page))

    assert items == "1. Survey the channel\n   - by boat\n   - by air\n2. Ask for tenders"
    assert date == "19\\. Mai is the day."


def test_code_keeps_its_spaces_and_is_no_table():
    code = ["if tide:", "    depth  = 8", "    width  = 40"]
    page = wrapped(72, 80, LEFT, 90)
    page += [text(72, 140 + 12 * n, line, font="M") for n, line in enumerate(code)]

    assert blocks(drawn(page)) == [LEFT, "\n".join(["```", *code, "```"])]


def test_a_typewritten_letter_is_no_code():
    page = [line.replace("/F ", "/M ") for line in wrapped(72, 80, LEFT, 60)]

    assert blocks(drawn(page)) == [LEFT]


def test_styles_and_links_are_kept():
    page = [text(72, 100, "Dues are"), text(116, 100, "high", font="B"), text(141, 100, "see")]
    page += [text(161, 100, "rates", font="I"), text(187, 100, "90"), rule(187, 97, 198, 97)]
    link = "/Rect[160 690 185 702]/Subtype/Link/A<</S/URI/URI(rates.html)>>"

    assert blocks(drawn(page, annotations=[link])) == [
        "Dues are **high** see [*rates*](https://example.org/rates.html) ~~90~~"
    ]


def test_fonts_make_headings_but_not_of_boxes_captions_or_contents():
    page = [text(72, 60, "Dredging", 20, "B"), text(72, 90, f"1 Costs {'. ' * 20}3", 14, "B")]
    titles = [("1 Costs", 14), ("1.1 Fuel", 10), ("Note", 14), ("Table 2: Fuel by month", 12)]
    for n, (title, size) in enumerate(titles):
        page += [text(72, 130 + 80 * n, title, size, "B"), *wrapped(72, 150 + 80 * n, LEFT, 90)]

    assert headings(drawn(page)) == ["# Dredging", "## 1 Costs", "### 1.1 Fuel"]


def test_bookmarks_make_headings_of_plain_lines_even_if_they_loop():
    page = [text(72, 88, "2 Costs"), *wrapped(72, 100, LEFT, 90), text(72, 140, "Fuel")]
    outline = [
        "<</First 9 0 R>>",
        "<</Title(Costs)/Dest[6 0 R/Fit]/First 10 0 R>>",
        "<</Title(Fuel)/Dest[6 0 R/Fit]/Next 9 0 R>>",
    ]

    content = drawn(page, catalog="/Outlines 8 0 R", others=outline)

    assert blocks(content) == ["# 2 Costs", LEFT, "## Fuel"]


def test_tags_make_headings_of_plain_lines():
    page = ["/P <</MCID 0>> BDC ", text(72, 88, "Costs"), "EMC ", *wrapped(72, 100, LEFT, 90)]
    tree = [
        "<</Type/StructTreeRoot/K 9 0 R/ParentTree<</Nums[0[9 0 R]]>>/RoleMap<</Sub/H2>>>>",
        "<</Type/StructElem/S/Sub/P 8 0 R/Pg 6 0 R/K 0>>",
    ]

    content = drawn(page, catalog="/MarkInfo<</Marked true>>/StructTreeRoot 8 0 R", others=tree)

    assert blocks(content) == ["## Costs", LEFT]


def test_a_page_that_is_drawn_sideways_is_laid_out_as_it_is_read():
    page = ["0 1 -1 0 792 0 cm\n", row(100, "Berth", "Metres", "Use"), row(114, "1", "45", "Oil")]

    assert cells(blocks(drawn(page))[0]) == [["Berth", "Metres", "Use"], ["1", "45", "Oil"]]


def test_right_to_left_columns_start_at_the_right_and_comments_follow():
    page = [
        text(x, 100 + 12 * n, word) for x, word in ((72, "FED"), (400, "CBA")) for n in range(3)
    ]
    glyphs = dict(zip("ABCDEF", "אבגדהו", strict=True))

    content = drawn(page, glyphs=glyphs, annotations=["/Subtype/Text/Contents(remark)"])

    assert " ".join(blocks(content)).split() == ["אבג"] * 3 + ["דהו"] * 3 + ["remark"]


@pytest.mark.parametrize(
    "fault", [lambda lines, *_: lines[:1], lambda *_: 1 / 0], ids=["loses a line", "raises"]
)
def test_a_page_that_the_layout_fails_on_keeps_its_words(monkeypatch, fault):
    monkeypatch.setattr(page_layout, "with_tables", fault)

    assert blocks(drawn([text(72, 80, "Dues", 20, "B"), *wrapped(72, 99, LEFT)])) == ["Dues", LEFT]


def test_a_layout_that_has_cost_a_parser_is_left_out_of_the_next_try(monkeypatch):
    content = drawn([text(72, 80, "Dues", 20, "B"), *wrapped(72, 99, LEFT)])
    announced = []
    monkeypatch.setattr(progress, "_listeners", [announced.append])
    assert blocks(content) == ["# Dues", LEFT]

    monkeypatch.setattr(progress, "left_out", {max(announced): "the parser crashed"})

    assert blocks(content) == ["Dues", LEFT]


@pytest.mark.parametrize("place", [0, 20], ids=["first", "last"])
def test_a_scanned_sheet_at_either_end_of_a_book_is_a_gap(place):
    pages = ["tide"] * 20
    pages.insert(place, Picture.of_text("We object to the dues."))

    gap = from_document(pdf_of_pictures(*pages), "a.pdf", "").gap

    assert gap == f"scanned: no text on page {place + 1}, try --ocr"


def test_a_logo_on_white_is_a_cover():
    logo = Picture(
        1700,
        2200,
        (b"\xff" * 1700 * 900 + (b"\xff" * 600 + b"\0" * 500 + b"\xff" * 600) * 400).ljust(
            1700 * 2200, b"\xff"
        ),
    )

    document = from_document(pdf_of_pictures(logo, *["tide"] * 20), "a.pdf", "")

    assert (document.gap, document.has_unread_cover) == (None, True)


@pytest.mark.parametrize(("command", "code"), [(["grep", "dues"], 1), (["text"], 0)])
def test_a_cover_is_no_gap_but_each_summary_names_ocr(sitecomb, site, command, code):
    site.file("/book.pdf", pdf(SCAN, *["tide"] * 20))

    for _ in range(2):
        run = sitecomb(*command, site.url("/book.pdf"), "--state", "state")

        assert run.code == code
        assert "page of 1 document is a picture. To read it, add --ocr." in run.err
