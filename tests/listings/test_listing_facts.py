import pytest

from tests.support.listings import read


def entries(*rows, head="", attributes=""):
    body = "".join(
        f'<tr {attributes}><td><a href="f{n}">f{n}</a></td>{row}' for n, row in enumerate(rows)
    )
    markup = f'<h1>Index of /pub/</h1><a href="../">../</a><table>{head}{body}</table>'
    return read(markup).entries


def sizes(*rows, **options):
    return [(entry.size, entry.size_exact) for entry in entries(*rows, **options)]


def dates(*texts, **options):
    return [entry.modified for entry in entries(*(f"<td>{text}" for text in texts), **options)]


@pytest.mark.parametrize(
    ("text", "size", "exact"),
    [
        ("0", 0, True),
        ("118 bytes", 118, True),
        ("1,234,567", 1234567, True),
        ("1.234.567 B", 1234567, True),
        ("1&nbsp;234 octets", 1234, True),
        ("14M", 14 * 2**20, False),
        ("38.0 kb", 38 * 2**10, False),
        ("1.5&nbsp;GiB", 3 * 2**29, False),
        ("1,5 Mo", 3 * 2**19, False),
        ("1,024 KB", 2**20, False),
        ("2 МБ", 2 * 2**20, False),
        ("1 \u1c84", 2**40, False),
        ("<b>2</b> <small>KB</small>", 2048, False),
        ("-", None, False),
        ("1.2.3", None, False),
        ("the 12 MB edition", None, False),
        ("12 monkeys", None, False),
        ("9" * 5000, None, False),
    ],
)
def test_a_size_is_exact_only_when_given_in_bytes(text, size, exact):
    assert sizes(f"<td>{text}") == [(size, exact)]


@pytest.mark.parametrize(
    "cell",
    [
        '<td data-order="2100">2.1 KiB',
        '<td data-size="2100"><div><div>2.1 KiB</div></div>',
        '<td><span title="2,100 bytes">2K</span>',
        '<td data-bytes="2100">',
    ],
)
def test_an_exact_size_in_an_attribute_is_preferred(cell):
    assert sizes(cell) == [(2100, True)]


def test_the_row_itself_may_carry_the_size():
    assert sizes("<td>2K", attributes='data-size="2100"') == [(2100, True)]


def test_a_sort_key_that_is_not_the_size_is_ignored():
    assert sizes('<td data-order="3">14M') == [(14 * 2**20, False)]


def test_other_numbers_in_the_row_are_not_the_size():
    head = "<tr><th>Name<th>Seeds<th>Size<th>Description"

    assert sizes("<td>5<td>70<td>12 MB", "<td>6<td>-<td>1 MB", head=head) == [
        (70, True),
        (None, False),
    ]
    assert sizes("<td>5<td>1K", "<td>9<td>300") == [(1024, False), (300, True)]
    assert sizes("<td>1", "<td>2") == [(None, False)] * 2
    assert sizes("<td>2019", head="<tr><th>Name<th>Description") == [(None, False)]


def test_a_heading_may_give_the_unit_or_the_zone():
    assert sizes("<td>2", head="<tr><th>Name<th>Size (KB)") == [(2048, False)]
    assert dates("2017-05-04 21:37", head="<tr><th>Name<th>Date (UTC)") == ["2017-05-04T21:37:00Z"]


@pytest.mark.parametrize(
    ("text", "modified"),
    [
        ("04-May-2017 21:37", "2017-05-04T21:37:00"),
        ("04-May-97 21:37", "1997-05-04T21:37:00"),
        ("2017-May-04 21:37:05", "2017-05-04T21:37:05"),
        ("2017/05/04", "2017-05-04T00:00:00"),
        ("04.05.2017 21:37", "2017-05-04T21:37:00"),
        ("4 août 2017 21:37", "2017-08-04T21:37:00"),
        ("2017年5月4日 21:37", "2017-05-04T21:37:00"),
        ("Thursday, May 04, 2017  9:37 PM", "2017-05-04T21:37:00"),
        ("Thu May  4 21:37:05 2017", "2017-05-04T21:37:05"),
        ("5/14/2017 12:05 AM", "2017-05-14T00:05:00"),
        ("Thu, 04 May 2017 21:37:05 GMT", "2017-05-04T21:37:05Z"),
        ("2017-05-04T01:37:05.123+02:00", "2017-05-03T23:37:05Z"),
        ("2017-05-04 21:37:05 +0000 UTC", "2017-05-04T21:37:05Z"),
        ("2017-05-04 21:37 CST", "2017-05-04T21:37:00"),
        ('<time datetime=" 2017-05-04T21:37:05Z">last week</time>', "2017-05-04T21:37:05Z"),
        ('<span title="2017-05-04 21:37">3 days ago</span>', "2017-05-04T21:37:00"),
        ('<span data-mtime="1493933825"></span>', "2017-05-04T21:37:05Z"),
        ("2017-02-31 21:37", None),
        ("0001-01-01T00:00:00+05:00", None),
        ("May  4 21:37", None),
        ("1.2.10", None),
        ("first seen 2017-05-04", None),
    ],
)
def test_dates_become_iso_8601(text, modified):
    assert dates(text) == [modified]


def test_a_date_without_a_year_is_not_mistaken_for_a_size():
    assert sizes("<td>May  4 21:37<td>70") == [(70, True)]


def test_one_late_day_settles_the_order_for_the_whole_listing():
    assert dates("3/4/2020", "3/13/2020")[0] == "2020-03-04T00:00:00"
    assert dates("3/4/2020", "13/3/2020")[0] == "2020-04-03T00:00:00"


def test_an_order_that_nothing_settles_is_not_guessed():
    assert dates("3/4/2020 1:00 PM", "5/5/2020 1:00 PM") == [None, "2020-05-05T13:00:00"]


def test_digits_in_a_name_or_a_description_are_not_facts():
    markup = """<h1>Index of /pub/</h1><pre><a href="../">../</a>
<a href="2020-01-02">2020-01-02</a>  04-May-2017 21:37  -   3 GB of 2001-01-01
<a href="12%20MB">12 MB</a>       04-May-2017 21:37  70  2019
</pre>"""
    found = read(markup).entries

    assert [entry.size for entry in found] == [None, 70]
    assert {entry.modified for entry in found} == {"2017-05-04T21:37:00"}
