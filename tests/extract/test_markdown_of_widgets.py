"""Grids, tabs and task lists, from a whole page to its Markdown."""

import pytest

from sitecomb.extract.main_content import extract
from sitecomb.extract.markdown import from_html
from tests.extract.parsing import BASE, rendered, rows
from tests.extract.test_main_content import ENGLISH, article, manual
from tests.support.extraction import tree_of

BERTHS = [["Berth", "Metres"], ["Berth 1", "45"], ["Berth 2", "60"]]
pytestmark = pytest.mark.parametrize("around", [manual, article])


def markdown_of(page):
    return from_html(extract(tree_of(page)), BASE).markdown


def grid(table, row, cell):
    body = "".join(row.format("".join(map(cell.format, each))) for each in BERTHS)
    return table.format(body)


@pytest.mark.parametrize(
    "markup",
    [
        grid("<div role=table>{}</div>", "<div role=row>{}</div>", "<span role=cell>{}</span>"),
        grid("<ul role=grid>{}</ul>", "<li role=row>{}</li>", "<b>{}</b>"),
        grid("<div>{}</div>", "<div>{}</div>", "<span class=DataCell>{}</span>"),
        grid(
            "<div style='display:table'>{}</div>",
            "<p style='display: table-row'>{}</p>",
            "<span style='display:table-cell'>{}</span>",
        ),
        "<div><div class='head a'>Berth</div><div class='head z'>Metres</div>"
        "<div class=b>Berth 1</div><div class=z>45</div>"
        "<div class=b>Berth 2</div><div class=z><div>60</div></div></div>",
    ],
    ids=["roles", "rows", "classes", "styles", "no rows"],
)
def test_a_grid_is_a_table(around, markup):
    assert rows(markdown_of(around(markup))) == BERTHS


def test_two_headers_above_some_text_are_no_table(around):
    markup = "<div><p class=head>Berth</p><p class=head>News</p><p>It is</p><p>open.</p></div>"

    assert rows(markdown_of(around(markup))) == []


def test_inline_cells_are_parted_but_the_pieces_of_a_word_are_not(around):
    pieces = [["Berth 1", "45"], ["Price", "£9"], ["T", "he"], ["har", "bour"], ["os.", "path"]]
    spans = ("".join(f"<span>{text}</span>" for text in each) for each in pieces)
    markup = f"<div>{ENGLISH[0]} " + " ".join(f"<span>{each}</span>" for each in spans) + "</div>"

    assert "Berth 1 45 Price £9 The harbour os.path" in markdown_of(around(markup))


ONE, TWO = "<pre>apt install crane</pre>", "<p>Run the installer</p>"


@pytest.mark.parametrize(
    "markup",
    [
        "<div role=tablist><button role=tab aria-controls=a>Linux</button>"
        f"<button role=tab aria-controls=b>Windows</button></div><div id=a>{ONE}</div>"
        f"<div id=b hidden>{TWO}</div>",
        "<ul role=tablist><li role=tab>Linux<li role=tab>Windows</ul>"
        f"<div><div role=tabpanel>{ONE}</div><div role=tabpanel hidden>{TWO}</div></div>",
        "<nav><ul class=nav-tabs><li><a data-toggle=tab href=#a>Linux</a>"
        "<li><a data-toggle=tab href=#b>Windows</a></ul></nav>"
        f"<div id=a>{ONE}</div><div id=b style='display:none'>{TWO}</div>",
        "<div><input type=radio><input type=radio><div class=tabbed-labels><label>Linux</label>"
        f"<label>Windows</label></div><div><div class=tabbed-block>{ONE}</div>"
        f"<div class=tabbed-block>{TWO}</div></div></div>",
        f"<div class=tab-set><input type=radio><label>Linux</label><div>{ONE}</div>"
        f"<input type=radio><label>Windows</label><div>{TWO}</div></div>",
    ],
    ids=["ids", "order", "bootstrap", "labels first", "labels between"],
)
def test_each_tab_labels_its_panel(around, markup):
    markdown = markdown_of(around(markup))

    assert (
        "**Linux**\n\n```\napt install crane\n```\n\n**Windows**\n\nRun the installer" in markdown
    )
    assert markdown.count("Linux") == 1
    assert rendered(markup).markdown in markdown


def test_tasks_keep_their_ticks(around):
    markup = (
        "<ul><li><input type=checkbox checked disabled> Lift the crane from its rails"
        "<li><label><input type=checkbox>Number <b>all</b> of the rivets</label>"
        "<li>[x] is only text in this item</ul>"
    )
    loose = rendered("<ol><li><p><input type=checkbox checked>Lift<p>Today</ol>")

    assert (
        "- [x] Lift the crane from its rails\n- [ ] Number **all** of the rivets\n- \\[x\\] is"
    ) in markdown_of(around(markup))
    assert loose == ("1. [x] Lift\n\n   Today", "[x] Lift\n\nToday")
