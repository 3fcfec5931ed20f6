"""`--each` and CSV."""

import csv
import io

import pytest

import sitecomb as library
from tests.support import needs

FIELDS = ("--field", "name=h2", "--field", "price=.price", "--field", "link=a@href")


@pytest.fixture
def shop(site):
    site.html(
        "/",
        """<h2>Shop</h2><a href=/about>About</a><a href=/more>More</a>
        <ul><li class=item data-sku=F1><h2><a href=/f>Float, "brass"</a></h2><i class=price>-5</i>
        <i class=price>7</i><li class=item><h2>=HYPERLINK("x")</h2><p>Sold<p>out</ul>""",
    )
    site.html("/more", "<div class=item><h2>Gauge</h2><b class=price>9\u00a0€</b></div>")
    return site.page("/about").page("/f")


def table(written):
    return list(csv.reader(io.StringIO(written)))


def test_each_match_is_a_record_with_one_value_for_each_field(shop, text):
    run = text(shop.url(), "--each", ".item", *FIELDS, "--field", "sku=@data-sku", "-o", "a.jsonl")
    called = library.text(shop.url(), each=".item", field={"price": ".price"}, rate=0)

    assert (run.code, "3 rows from 2 pages in a.jsonl" in run.err) == (0, True)
    assert "No content" not in run.err
    assert [(each.url, each.fields) for each in called] == [
        (shop.url(), {"price": "-5"}),
        (shop.url(), {"price": None}),
        (shop.url("/more"), {"price": "9 €"}),
    ]
    assert called[1].markdown == '## =HYPERLINK("x")\n\nSold\n\nout'


def test_csv_has_the_url_and_the_fields_and_no_formula(shop, text):
    run = text(shop.url(), "--each", ".item", *FIELDS, "--field", "sku=@data-sku", "--format=csv")

    assert table(run.out) == [
        ["url", "name", "price", "link", "sku"],
        [shop.url(), 'Float, "brass"', "-5", shop.url("/f"), "F1"],
        [shop.url(), '\'=HYPERLINK("x")', "", "", ""],
        [shop.url("/more"), "Gauge", "9 €", "", ""],
    ]


def test_csv_of_pages_joins_a_field_s_values_and_a_row_with_no_field_has_its_text(shop, text):
    pages = text(shop.url(), "--depth", 0, "--field", "price=.price", "--format", "csv")
    items = text(shop.url(), "--depth", 0, "--each", "li + li", "--format", "csv")

    assert table(pages.out) == [["url", "price"], [shop.url(), "'-5; 7"]]
    assert table(items.out) == [["url", "text"], [shop.url(), '\'=HYPERLINK("x")\n\nSold\n\nout']]


def test_a_field_may_be_of_the_match_itself(shop):
    found = library.text(shop.url(), each="body > a", field={"to": "a@href"}, depth=0, rate=0)

    assert [each.fields["to"] for each in found] == [shop.url("/about"), shop.url("/more")]


def test_parquet_has_plain_columns_and_grep_finds_every_row(shop, text, sitecomb):
    parquet = needs.module("pyarrow.parquet")

    text(shop.url(), "--each", ".item", *FIELDS, "-o", "rows.parquet")

    assert parquet.read_table(sitecomb.folder / "rows.parquet")["price"].to_pylist() == [
        *("-5", None, "9 €")
    ]
    assert sitecomb("grep", "Sold", "rows.parquet", "--urls-only").lines == [shop.url()]


def test_a_redesign_that_loses_the_rows_leaves_the_file(shop, text, sitecomb):
    arguments = shop.url(), "--each", ".item", *FIELDS, "-o", "rows.csv"
    assert text(*arguments).code == 0
    good = (sitecomb.folder / "rows.csv").read_text()
    shop.html("/", "<div class=product>Float</div>")

    run = text(*arguments)

    assert (run.code, (sitecomb.folder / "rows.csv").read_text()) == (1, good)
    assert "--each .item matched nothing in 1 page" in run.err


@pytest.mark.parametrize("each", [(), ("--each", "div")])
def test_in_csv_a_field_may_have_the_name_of_one_that_is_not_written(site, text, each):
    site.html("/", "<title>Shop</title><div><h1>Float</h1><p>Brass</p><i>Ours</i></div>")
    fields = "--field", "title=h1", "--field", "text=p", "--field", "aliases=i"

    run = text(site.url(), *each, *fields, "--format", "csv")

    assert table(run.out) == [
        ["url", "title", "text", "aliases"],
        [site.url(), "Float", "Brass", "Ours"],
    ]
