"""Runaway branches end and are reported; honest sites that look like them are crawled whole."""

from datetime import date, timedelta
from itertools import product
from urllib.parse import parse_qsl, quote, urlsplit

import pytest

from sitecomb.engine.policy import traps

CUT = "cut by a trap rule"


def page_of(text, *links):
    return f"<p>{text}" + "".join(f'<a href="{link}">more</a>' for link in links)


def generate(site, page, most=6_000):
    """Answer every path with `page(path, **query)`, up to a point that only a runaway reaches."""

    def answer(handler):
        address = urlsplit(handler.path)
        if address.path == "/robots.txt" or len(site.log) > most:
            return handler.reply("", 404)
        if address.path.endswith(".pdf"):
            return handler.reply("%PDF-1.4", type="application/pdf")
        return handler.reply(page_of(*page(address.path, **dict(parse_qsl(address.query)))))

    site.fallback = answer


def assert_ended(run, site, within):
    assert run.code == 3, run.err
    assert CUT in run.err
    assert len(site.requested) < within


def word(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def test_a_year_that_links_to_the_next_ends_and_the_rest_is_crawled(site, sitecomb):
    site.page("/", "/cal?year=2024", "/about").page("/about", "/a.pdf").file("/a.pdf")
    generate(site, lambda _, year: (f"Year {year}", f"?year={int(year) + 1}"))

    run = sitecomb.list(site.url())

    assert_ended(run, site, within=300)
    assert site.url("/a.pdf") in run.lines


def test_a_login_link_that_carries_the_page_does_not_keep_a_calendar_alive(site, sitecomb):
    def page(path, year="", **_):
        back = quote(f"/cal?year={year}", safe="")
        return (year, f"?year={int(year) + 1}", f"/login?next={back}") if year else ("Log in",)

    generate(site, page)

    assert_ended(sitecomb.list(site.url("/cal?year=1"), "--scope", "host"), site, within=500)


@pytest.mark.parametrize(
    ("month_url", "day_url"),
    [
        ("/cal?month=%Y-%m", "/cal?day=%Y-%m-%d"),
        ("/month.php?y=%Y&m=%m", "/day.php?y=%Y&m=%m&d=%d"),
        ("/events/%Y-%m/", "/events/day/%Y/%m/%d/"),
    ],
)
def test_a_calendar_with_two_directions_and_two_views_ends(site, sitecomb, month_url, day_url):
    months = [date(year, month, 1) for year in range(1900, 2150) for month in range(1, 13)]
    for before, month, after in zip(months, months[1:], months[2:], strict=False):
        days = [(month + timedelta(n)).strftime(day_url) for n in (-1, 14)]
        around = [before.strftime(month_url), after.strftime(month_url)]
        site.html(month.strftime(month_url), page_of(f"{month:%B %Y}", *around, *days))
        for day in days:
            site.html(day, page_of("Nothing today", *around))
    site.page("/", date(2024, 5, 1).strftime(month_url))

    assert_ended(sitecomb.list(site.url()), site, within=1_000)


def test_a_calendar_is_followed_for_as_long_as_it_has_events(site, sitecomb):
    def page(_, year):
        events = [f"/event-{year}.pdf"] if int(year) % 100 == 0 and int(year) <= 1500 else []
        return (year, f"?year={int(year) + 1}", *events)

    generate(site, page)

    run = sitecomb.list(site.url("/?year=1000"), "--type", "pdf")

    assert run.lines == [site.url(f"/event-{year}.pdf") for year in range(1000, 1600, 100)]


def test_a_path_that_repeats_itself_ends(site, sitecomb):
    generate(site, lambda path: (word(len(path)), "b/" if path.endswith("a/") else "a/"))

    assert_ended(sitecomb.list(site.url()), site, within=10)


@pytest.mark.parametrize("echoes_its_path", [False, True])
@pytest.mark.parametrize(
    "links",
    [
        [f"{name}/" for name in "abcdefg"],
        ["a/x.html", "b/x.html", "c/y.html", "z.html", "../up/x.html"],
        ["a/?v=1", "b/?v=1", "c/?v=1", "d/?v=1"],
    ],
    ids=["folders", "pages", "queries"],
)
def test_a_catch_all_page_with_relative_links_ends(site, sitecomb, links, echoes_its_path):
    generate(site, lambda path, **_: (path if echoes_its_path else "Welcome", *links))

    assert_ended(sitecomb.list(site.url()), site, within=1_000)


def test_a_listing_whose_next_page_is_always_the_same_ends(site, sitecomb):
    def answer(handler):
        page = int(handler.path.partition("=")[2] or 1)
        rows = '<a href="../">../</a>\n<a href="a.zip">a.zip</a> 04-May-2021 21:37 10\n'
        onward = f'<a href="?page={page + 1}">Next</a>' if page < 3_000 else ""
        handler.reply(f"<title>Index of /pub/</title><pre>{rows}</pre>{onward}")

    site.robots("").fallback = answer

    run = sitecomb.list(site.url("/pub/"))

    assert_ended(run, site, within=1_100)
    assert run.lines == [site.url("/pub/a.zip")]


def test_no_trap_rules_lifts_them_all(site, sitecomb):
    site.page("/", "/cal?year=1", "/a/")
    for year in range(1, 260):
        site.html(f"/cal?year={year}", page_of(year, f"?year={year + 1}"))
    for level in range(1, 12):
        site.html("/" + "a/" * level, page_of("Welcome", "a/"))

    run = sitecomb.list(site.url(), "--no-trap-rules")

    assert (run.code, len(run.lines)) == (0, 1 + 259 + 11)


def test_a_600_page_list_that_differs_only_in_its_numbers_is_fetched_whole(site, sitecomb):
    generate(site, lambda _, page: (f"Page {page}", f"?page={min(int(page) + 1, 600)}"))

    run = sitecomb.list(site.url("/list?page=1"))

    assert (run.code, len(run.lines)) == (0, 600)


def test_a_longer_list_is_fetched_whole_while_it_names_new_files(site, sitecomb):
    generate(site, lambda _, p: (p, f"?p={min(int(p) + 1, 1_200)}", f"/{p}.pdf"))
    site.file("/1.pdf")

    run = sitecomb.list(site.url("/?p=1"), "--type", "pdf")

    assert (run.code, len(run.lines)) == (0, 1_200)


def test_a_wiki_on_one_script_is_fetched_whole(site, sitecomb):
    def page(_, title):
        number = int(title.removeprefix("Page_"))
        return (f"Article {number}", *(f"?title=Page_{(number + n) % 400}" for n in (1, 2)))

    generate(site, page)

    run = sitecomb.list(site.url("/index.php?title=Page_0"))

    assert (run.code, len(run.lines)) == (0, 400)


@pytest.mark.parametrize(
    ("query", "titled"),
    [("title=Main_Page", True), ("t=%D9%85", True), ("id=7", False), ("a=b&c=d", False)],
)
def test_a_title_is_one_parameter_with_no_number(query, titled):
    assert traps.is_titled(f"http://h/index.php?{query}") is titled


@pytest.mark.parametrize(
    ("page", "link"),
    [("/month.php?t=1700000000", "/day.php?t=1700086400"), ("/calendar/2024/", "/calendar/2025/")],
)
def test_another_date_is_no_news_however_it_is_written(page, link):
    assert traps.is_variant("http://h" + page)
    assert not traps.is_news("http://h" + page, "http://h" + link)


def test_a_page_that_carries_a_counters_address_is_no_news():
    assert not traps.is_news("http://h/count?n=7", "http://h/login?next=%2Fcount%3Fn%3D7")
    assert traps.is_news("http://h/count?n=7", "http://h/item?id=70")


def test_deep_and_regular_trees_are_fetched_whole(site, sitecomb):
    chain = ["/deep/" + "".join(f"{word(n)}/" for n in range(level)) for level in range(41)]
    for path, child in zip(chain, [*chain[1:], "end.pdf"], strict=True):
        site.page(path, child)
    shards = ["/s/" + "".join(steps) for n in range(4) for steps in product(("0/", "1/"), repeat=n)]
    for path in shards:
        site.page(path, *(["0/", "1/"] if path.count("/") < 5 else ["blob.pdf"]))
    site.page("/", "/deep/", "/s/", "/2020/01/01/01/01/01/01/a.pdf", "/a/doc/b/doc/c/doc/a.pdf")

    run = sitecomb.list(site.url(), "--type", "pdf")

    assert (run.code, len(run.lines)) == (0, 1 + 8 + 2)


@pytest.mark.parametrize("session", [";jsessionid=AB{}.node2", "?PHPSESSID=f{}"])
def test_a_fresh_session_id_on_every_link_gives_one_visit_a_page(site, sitecomb, session):
    def page(path, **_):
        return ("Hello", *(f"/{name}{session.format(len(site.log))}" for name in ("a", "b", "")))

    generate(site, page, most=50)

    run = sitecomb.list(site.url())

    assert (run.code, sorted(run.lines)) == (0, [site.url(p) for p in ("/", "/a", "/b")])
    assert len(site.requested) == 3
    assert all(session[:8] in path for path in site.requested[1:])


def count_up(site, content, last):
    def answer(handler):
        number = int(handler.path.removeprefix("/item/").removesuffix(".html"))
        onward = f'<a href="{number + 1}.html">next</a>' if number < last else ""
        handler.reply(f'<h1>Item {number}</h1>{content(number)}<a href="1.html">first</a>{onward}')

    site.robots("").fallback = answer


def test_an_endless_count_of_pages_that_say_nothing_else_is_cut(site, sitecomb):
    count_up(site, lambda _: "No such item. Copyright 2024", last=3_000)

    run = sitecomb.list(site.url("/item/1.html"))

    assert run.code == 3
    assert "1 cut by a trap rule" in run.err
    assert 1_000 < len(site.requested) < 1_500


@pytest.mark.parametrize(
    "content",
    [lambda number: f"<p>{number * 7_919 % 100_003}", lambda number: f"<img src=/{number}.png>"],
    ids=["figures", "pictures"],
)
def test_a_long_series_of_figures_or_pictures_is_walked_whole(site, sitecomb, content):
    count_up(site, content, last=1_500)

    run = sitecomb("map", site.url("/item/1.html"), "--rate", 0, "--format", "jsonl")

    assert (run.code, len(run.lines)) == (0, 1_500)
