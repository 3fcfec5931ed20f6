"""Runaway branches end and are reported; honest sites that look like them are crawled whole."""

import hashlib
import re
from datetime import date, datetime, timedelta
from itertools import product
from types import SimpleNamespace
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest

from sitecomb.links.html import Page
from sitecomb.rules import variants
from tests.support.command import patched

CUT = "cut by a trap rule"
# With a tenth of the 1,000 pages that may bring nothing new, a tenth of a site shows the same.
SHORT_STREAK = patched("from sitecomb.rules import traps; traps._STALE_PAGES = 100")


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


def test_its_own_exports_do_not_keep_a_calendar_alive(site, sitecomb):
    def chart(handler):
        if ".pdf" in handler.path:
            return handler.reply("%PDF-1.4", type="application/pdf")
        month = int(handler.path.rpartition("=")[2])
        links = (f"chart?month={month + 1}", f"chart.pdf?month={month}")
        return handler.reply("".join(f'<a href="/{link}">More</a>' for link in links))

    site.robots("").fallback = chart

    run = sitecomb.list(site.url("/chart?month=1"), "--scope", "host", "--max-pages", 1_000)

    assert_ended(run, site, within=500)


def test_a_login_link_that_carries_the_page_does_not_keep_a_calendar_alive(site, sitecomb):
    def page(path, year="", **_):
        back = quote(f"/cal?year={year}", safe="")
        return (year, f"?year={int(year) + 1}", f"/login?next={back}") if year else ("Log in",)

    generate(site, page)

    assert_ended(sitecomb.list(site.url("/cal?year=1"), "--scope", "host"), site, within=500)


def test_a_calendar_with_two_directions_and_two_views_ends(site, sitecomb):
    month_url, day_url = "/events/%Y-%m/", "/events/day/%Y/%m/%d/"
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

    run = sitecomb.list(site.url("/pub/"), program=SHORT_STREAK)

    assert_ended(run, site, within=200)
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
    generate(site, lambda _, p: (p, f"?p={min(int(p) + 1, 150)}", f"/{p}.pdf"))
    site.file("/1.pdf")

    run = sitecomb.list(site.url("/?p=1"), "--type", "pdf", program=SHORT_STREAK)

    assert (run.code, len(run.lines)) == (0, 150)


def test_a_wiki_on_one_script_is_fetched_whole(site, sitecomb):
    def page(_, title):
        number = int(title.removeprefix("Page_"))
        return (f"Article {number}", *(f"?title=Page_{(number + n) % 400}" for n in (1, 2)))

    generate(site, page)

    run = sitecomb.list(site.url("/index.php?title=Page_0"))

    assert (run.code, len(run.lines)) == (0, 400)


@pytest.mark.parametrize(
    ("page", "other"),
    [
        ("/month.php?t=1700000000", "/day.php?t=1700086400"),
        ("/cal?month=2024-05", "/cal?day=2024-05-15"),
        ("/month.php?y=2024&m=05", "/day.php?y=2024&m=05&d=15"),
        ("/calendar/2024/", "/calendar/2025/"),
        ("/events/2026/01/01/list", "/events/2026-W05"),
        ("/events/2026/Januar", "/events/31-12-2026/"),
        ("/a?s=00ff00ff00", "/b?id=7&s=12345678"),
        ("/blog/page/9/", "/blog/page/10/"),
    ],
)
def test_pages_are_one_family_however_their_urls_are_written(page, other):
    assert variants.family_of("http://h" + page) == variants.family_of("http://h" + other)


def test_two_lists_are_two_families():
    assert variants.family_of("http://h/a?page=2") != variants.family_of("http://h/b?page=2")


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
    count_up(site, content, last=150)

    options = "--rate", 0, "--format", "jsonl"
    run = sitecomb("map", site.url("/item/1.html"), *options, program=SHORT_STREAK)

    assert (run.code, len(run.lines)) == (0, 150)


SHORT_SERIES = patched("from sitecomb.rules import traps; traps._LINKLESS_PAGES = 40")
SERIES = ["/item/{}", "/read?id={}", "/blog/page/{}/", "/cal?year={}"]


def series(site, address, extra=lambda number: "", last=120):
    for number in range(1, last + 1):
        text = f"{word(number)} {number * 7_919 % 100_003}{extra(number)}"
        site.html(address.format(number), page_of(text, address.format(min(number + 1, last))))
    return site.url(address.format(1))


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_a_series_with_new_words_that_leads_only_to_itself_ends(site, sitecomb):
    site.page("/", *(series(site, address) for address in SERIES))

    sitecomb.get(site.url(), "--max-pages", 100, program=SHORT_SERIES)
    run = sitecomb.get(site.url(), program=SHORT_SERIES)

    assert_ended(run, site, within=4 * 45)
    assert f"4 {CUT}" in run.err


def test_a_series_goes_on_while_it_brings_pictures_files_or_titles(site, sitecomb):
    pictures = series(site, "/photo/{}", lambda number: f"<img src=/{number // 30}.png>")
    files = series(site, "/read?id={}", lambda number: f"<a href=/{number // 30}.pdf>a</a>")
    site.page("/", pictures, files, series(site, "/index.php?title=Page_{}"))
    generate(site, lambda _: ("",))

    run = sitecomb.list(site.url(), program=SHORT_SERIES)

    assert (run.code, CUT in run.err) == (0, False), run.err


def test_a_visitor_counter_does_not_keep_a_trap_alive(site, sitecomb):
    def page(path):
        text, *links = TRAPS["days"][1](path)
        return (f"{text}<p>You are visitor number {70_000 + len(site.log):,}.<p>", *links)

    generate(site, page, most=600)

    run = sitecomb.list(site.url("/events/day/20260101"), "--scope", "host")

    assert_ended(run, site, within=300)


def fresh_tokens(site, names):
    def page(path, **_):
        token = hashlib.sha256(str(len(site.log)).encode()).hexdigest()[:12]
        links = (f"/{name}?s={token}" for name in names if f"/{name}" != path)
        return (f"Welcome to {path}. Your session is {token}.", *links)

    return page


def empty_pages(path, **query):
    number = int(query.get("page") or path.strip("/").rpartition("/")[2] or 1)
    link = "?page={}" if query else "/blog/page/{}/"
    text = f"No posts found. Showing {20 * number - 19} to {20 * number}, in 0.0{number * 7 % 97} s"
    return (text, *(link.format(number + step) for step in (1, 2, 3)))


def calendar(form, days):
    def page(path):
        day = datetime.strptime(path, form).replace(**({"day": 15} if days > 1 else {}))
        around = ((day + timedelta(step)).strftime(form) for step in (-days, days))
        return (f"No events on {day:%A, %d %B %Y}", *around)

    return page


FACETS = {
    name: [name[0] + word(n) for n in range(7)]
    for name in ("colour", "size", "make", "use", "year", "fit")
}
STOCK = [
    {values[n * (m + 2) // (m + 1) % 7] for m, values in enumerate(FACETS.values())}
    for n in range(40)
]


def shop(spell, *, echoes):
    """Six filters with seven values each, which make 262,144 pages."""

    def page(path, **query):
        words = {*re.findall(r"\w+", path), *",".join(query.values()).split(",")}
        chosen = {name: v for name, values in FACETS.items() for v in values if v in words}
        choices = (chosen | {name: v} for name, values in FACETS.items() for v in values)
        links = [spell(dict(sorted(each.items()))) for each in choices]
        if not echoes:
            return ("All our products", *links)
        stock = [n for n, values in enumerate(STOCK) if values >= {*chosen.values()}]
        rows = "".join(f"<p>Product {word(n)} <img src=/{n}.pdf>" for n in stock)
        return (f"Filters: {', '.join(chosen.values())}<p>{len(stock)} results{rows}<p>", *links)

    return page


SPELLINGS = {
    "query": lambda chosen: f"/shop/?{urlencode(chosen)}",
    "list": lambda chosen: f"/shop/?f={','.join(chosen.values())}",
    "path": lambda chosen: "/shop/" + "".join(f"{k}/{v}/" for k, v in chosen.items()),
    "name": lambda chosen: f"/shop/{'-'.join(chosen.values())}",
}
TRAPS = {
    "empty pages": ("/blog/page/1/", empty_pages),
    "empty pages by query": ("/blog/?page=1", empty_pages),
    "days": ("/events/day/20260101", calendar("/events/day/%Y%m%d", 1)),
    "lists of days": ("/events/2026/01/01/list", calendar("/events/%Y/%m/%d/list", 1)),
    "months": ("/events/2026/January", calendar("/events/%Y/%B", 30)),
    "filters in a path": ("/shop/", shop(SPELLINGS["path"], echoes=True)),
    "filters in a name": ("/shop/", shop(SPELLINGS["name"], echoes=False)),
}


def fingerprint_of(path, page):
    address, url = urlsplit(path), "http://h" + path
    text, *links = page(address.path, **dict(parse_qsl(address.query)))
    parsed = Page(page_of(f"{text}</p>", *links).encode(), "text/html", url)
    return variants.fingerprint(url, parsed.link_lines(), SimpleNamespace(parse=lambda: parsed))


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("empty pages", "/blog/page/7/", "/blog/page/8/"),
        ("empty pages by query", "/blog/?page=7", "/blog/?page=8"),
        ("days", "/events/day/20260130", "/events/day/20260201"),
        ("lists of days", "/events/2026/01/30/list", "/events/2026/02/01/list"),
        ("months", "/events/2026/January", "/events/2027/March"),
    ],
)
def test_the_empty_pages_of_a_series_have_one_fingerprint(name, one, other):
    _, page = TRAPS[name]

    assert fingerprint_of(one, page) == fingerprint_of(other, page) is not None
    assert variants.family_of("http://h" + one) == variants.family_of("http://h" + other)


@pytest.mark.parametrize("name", ["empty pages", "days", "filters in a path", "filters in a name"])
def test_pages_that_bring_nothing_new_are_cut(site, sitecomb, name):
    start, page = TRAPS[name]
    site.page("/", start, "/about").page("/about", "/a.pdf")
    generate(site, page, most=2_000)

    run = sitecomb.list(site.url())

    assert_ended(run, site, within=1_500)
    assert site.url("/a.pdf") in run.lines


@pytest.mark.parametrize(("spelling", "echoes"), [("query", False), ("list", True)])
def test_filters_in_a_query_are_left_out_as_repeats(site, sitecomb, spelling, echoes):
    generate(site, shop(SPELLINGS[spelling], echoes=echoes), most=2_000)

    run = sitecomb.list(site.url("/shop/"))

    assert (run.code, "left out by a trap rule" in run.err) == (0, True), run.err
    assert len(site.requested) < 150
    assert sum(line.endswith(".pdf") for line in run.lines) == len(STOCK) * echoes


@pytest.mark.parametrize(("names", "state_kind"), [("ab", "sqlite"), ("abcdefgh", "postgresql")])
def test_a_fresh_token_on_every_link_is_cut(site, sitecomb, names):
    generate(site, fresh_tokens(site, names), most=2_000)

    assert_ended(sitecomb.list(site.url(), program=SHORT_STREAK), site, within=1_500)
    assert {path[1] for path in site.requested if path != "/"} == set(names)


def test_a_trap_stays_cut_across_a_stop_and_on_a_refresh(site, sitecomb):
    generate(site, shop(SPELLINGS["path"], echoes=False), most=3_000)
    sitecomb.get(site.url("/shop/"), "--max-pages", 60, program=SHORT_STREAK)
    assert_ended(sitecomb.get(site.url("/shop/"), program=SHORT_STREAK), site, within=1_500)
    site.log.clear()
    same = shop(SPELLINGS["path"], echoes=False)
    generate(site, lambda *path, **query: ("Sale", *same(*path, **query)[1:]), most=3_000)

    assert_ended(sitecomb.get(site.url("/shop/"), program=SHORT_STREAK), site, within=1_500)


@pytest.mark.parametrize(
    ("address", "picture"),
    [
        ("/gallery?photo={}", "/pictures/{}.jpg"),
        ("/gallery/page/{}/", "http://127.0.0.2:9/picture.php?id={}"),
    ],
)
def test_a_gallery_with_the_same_words_stays_whole_beside_a_trap(site, sitecomb, address, picture):
    for number in range(200):
        onward = f'<a href="{address.format(min(number + 1, 199))}">next</a>'
        site.html(
            address.format(number), f'<p>A photo <img src="{picture.format(number)}">{onward}'
        )
    site.page("/", address.format(0), "/events/day/20260101")
    generate(site, TRAPS["days"][1])

    run = sitecomb("map", site.url(), "--rate", 0, program=SHORT_STREAK)

    assert_ended(run, site, within=300)
    assert sum(path.startswith("/gallery") for path in site.requested) == 200


def test_daily_figures_are_walked_whole(site, sitecomb):
    days = [f"/rain/{date(2020, 1, 1) + timedelta(n):%Y/%m/%d}" for n in range(500)]
    for number, (day, following) in enumerate(zip(days, [*days[1:], days[0]], strict=True)):
        site.html(day, page_of(f"Rain: {number * 37 % 1_009 / 10} mm", following))

    run = sitecomb.list(site.url(days[0]), "--scope", "host")

    assert (run.code, len(run.lines)) == (0, 500)


def test_a_tree_with_the_same_names_in_each_branch_is_no_set_of_filters(site, sitecomb):
    levels = [
        [letter + word(n) for n in range(k)] for letter, k in (("x", 22), ("y", 22), ("z", 3))
    ]

    def page(path):
        depth = path.count("/") - 1
        return ("Choose", *([f"{name}/" for name in levels[depth]] if depth < 3 else ["a.pdf"]))

    generate(site, page)

    run = sitecomb.list(site.url(), "--type", "pdf")

    assert (run.code, len(run.lines)) == (0, 22 * 22 * 3)


def test_a_tree_of_pages_that_differ_only_in_their_numbers_is_walked_whole(site, sitecomb):
    def page(path):
        number = int(path.removeprefix("/page/"))
        return ("A page", *(f"/page/{n}" for n in (2 * number, 2 * number + 1) if n <= 220))

    generate(site, page)

    run = sitecomb.list(site.url("/page/1"), "--scope", "host", program=SHORT_STREAK)

    assert (run.code, len(run.lines)) == (0, 220)
