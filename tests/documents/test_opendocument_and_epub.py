import pytest

from sitecomb.common.model import Passage, Text
from sitecomb.documents import read_text
from tests.support.documents import Markup, docx, epub, odt, opendocument, with_members


def read(content):
    return read_text(content, "download", "")


def sheet(cells, rows=1):
    row = f'<table:table-row table:number-rows-repeated="{rows}">{cells}</table:table-row>'
    return opendocument("spreadsheet", f'<table:table table:name="Tax">{row}</table:table>')


def cell(text, times=1):
    content = f"<text:p>{text}</text:p>"
    return f'<table:table-cell table:number-columns-repeated="{times}">{content}</table:table-cell>'


ASIDES = (
    "one<text:note><text:note-citation>1</text:note-citation><text:note-body>"
    "<text:p>note</text:p></text:note-body></text:note> two<office:annotation>"
    "<creator>Ann</creator><text:p>why</text:p></office:annotation> three"
    "<draw:frame><draw:text-box><text:p>box</text:p></draw:text-box></draw:frame>"
)
SPACES = 'a<text:span>b</text:span><text:s text:c="2"/>c<text:tab/>d<text:line-break/>e'
DELETED = "<text:tracked-changes><text:p>gone</text:p></text:tracked-changes><text:h>kept</text:h>"
NESTED = (
    "<text:list><text:list-item><text:p>a</text:p>" * 450 + "</text:list-item></text:list>" * 450
)
TEXTS = {
    "spaces, tabs and breaks": (odt(Markup(SPACES), header="top"), ["ab  c\td\n\ne", "top"]),
    "asides follow their sentence": (odt(Markup(ASIDES)), ["one two three\n\nnote\n\nwhy\n\nbox"]),
    "deleted text": (opendocument("text", DELETED), ["kept"]),
    "deep lists": (opendocument("text", NESTED), ["\n\n".join("a" * 450)]),
    "chapters in the order of the spine": (
        epub("première", Markup("<script/><p>sec<b>ond</b></p>")),
        ["première", "second"],
    ),
}


@pytest.mark.parametrize("case", TEXTS)
def test_text_is_read_as_it_is_shown(case):
    content, expected = TEXTS[case]

    assert [passage.text for passage in read(content).passages] == expected


def test_repeated_cells_count_each_time_and_empty_ones_cost_nothing():
    content = sheet(cell("a", 2) + cell("b") + cell("", 10**9), rows=2)

    assert [p[:3] for p in read(content).passages] == [("\n\n".join("aabaab"), None, "sheet Tax")]


def test_slides_are_numbered():
    body = "<draw:page/><draw:page><draw:frame><text:p>two</text:p></draw:frame></draw:page>"

    assert read(opendocument("presentation", body)).passages == [Passage("two", 2, "slide 2")]


def test_an_encrypted_file_is_locked():
    content = opendocument("text", "", manifest="<file-entry><encryption-data/></file-entry>")

    assert read(content) == Text([], "locked with a password")


def test_entities_and_endless_nesting_are_refused():
    for part in ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "<a>" * 5000 + "</a>" * 5000):
        assert read(with_members(odt(), {"content.xml": part})).gap.startswith("damaged")


def test_a_missing_or_encrypted_chapter_is_a_gap_and_an_encrypted_font_is_not():
    def encrypting(name):
        return {
            "META-INF/encryption.xml": f'<encryption><CipherReference URI="{name}"/></encryption>'
        }

    book = epub("one", "two")

    assert read(with_members(book, {"OPS/part 0.xhtml": None})).gap.startswith("damaged")
    assert read(with_members(book, encrypting("OPS/part%200.xhtml"))).gap == "locked with DRM"
    assert read(with_members(book, encrypting("OPS/font.otf"))).gap is None


def embedded(kind, body):
    content = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    return f"<office:document-content>{content}</office:document-content>"


def frame(folder):
    return f'<draw:frame><draw:object xlink:href="./{folder}"/></draw:frame>'


def chart(source):
    series = f'<chart:series chart:values-cell-range-address="{source}.B2"/>'
    title = "<chart:title><text:p>title</text:p></chart:title>"
    return embedded("chart", title + series + TABLE.format(cell("plotted")))


TABLE = "<table:table><table:table-row>{}</table:table-row></table:table>"
FORMULA = "<math><msup><mi>x</mi><mn>2</mn></msup><annotation>no</annotation></math>"
IN_TEXT = odt(Markup(f"so {frame('Object 1')} holds"), "end")
IN_SHEET = opendocument(
    "spreadsheet", f"<table:table><table:shapes>{frame('Object 1')}</table:shapes></table:table>"
)
OBJECTS = {
    "sheet": (IN_TEXT, embedded("spreadsheet", TABLE.format(cell("quay"))), "so holds quay end"),
    "formula": (IN_TEXT, FORMULA, "so x^2 holds end"),
    "chart": (IN_TEXT, chart("local-table"), "so holds title plotted end"),
    "chart of a sheet's cells": (IN_SHEET, chart("Sheet1"), "title"),
    "chart with its own data": (IN_SHEET, chart("local-table"), "title plotted"),
    "object that holds itself": (IN_TEXT, embedded("text", frame("../Object 1")), "so holds end"),
    "object that nothing shows": (odt("a"), embedded("text", "<text:p>b</text:p>"), "a b"),
}


@pytest.mark.parametrize("case", OBJECTS)
def test_an_embedded_object_gives_its_text_in_its_place(case):
    holder, content, words = OBJECTS[case]

    text = read(with_members(holder, {"Object 1/content.xml": content}))

    assert text.gap is None
    assert " ".join(passage.text for passage in text.passages).split() == words.split()


def test_a_broken_object_costs_only_itself():
    text = read(with_members(IN_TEXT, {"Object 1/content.xml": "<a><b"}))

    assert text.gap.startswith("damaged (object 1/content.xml")
    assert text.passages[0].text.endswith("end")


def test_an_ole_object_is_a_member_whatever_its_name():
    holder = odt(Markup('<draw:frame><draw:object-ole xlink:href="./Obj100"/></draw:frame>'))

    text = read(with_members(holder, {"Obj100": docx("inner")}))

    assert [(p.place, p.text) for p in text.passages] == [("download!/Obj100", "inner")]
