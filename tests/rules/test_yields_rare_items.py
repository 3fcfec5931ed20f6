"""An item that few queries show is found, or the run fails. A site that only repeats does not."""

from calendar import month_name
from itertools import count, product
from urllib.parse import urlencode

import pytest

from tests.rules.test_yields import CUT, FACETS, LEFT_OUT, Shop, generate, items_in, links, word

MONTHS = month_name[1:]


def crawl(sitecomb, site):
    return sitecomb.list(site.url("/shop"), "--scope", "host", "--skip", "csv")


def menu(query, choices):
    """Return a link for each value of each parameter, which keeps the rest of the query."""
    views = ((v, query | {name: v}) for name, values in choices.items() for v in values)
    return "".join(f'<li><a href="?{urlencode(sorted(q.items()))}">{v}</a>' for v, q in views)


@pytest.mark.parametrize("start", [{}, {"year": "2010", "month": "May"}], ids=["bare", "both"])
@pytest.mark.parametrize("latest", [0, 5])
def test_the_one_old_post_of_an_empty_archive_is_found(site, sitecomb, start, latest):
    posts = {("2013", "March"): 0} | {("2019", MONTHS[n]): n + 1 for n in range(latest)}

    def page(path, query):
        if path != "/shop":
            return word(path.removeprefix("/item/"))
        chosen = query.get("year"), query.get("month")
        shown = [n for when, n in posts.items() if when == chosen or (n and not query)]
        rows = links(*(f"/item/{n}" for n in shown)) or "<p>No posts"
        return rows + menu(start | query, {"year": map(str, range(2010, 2020)), "month": MONTHS})

    generate(site, page)

    assert (crawl(sitecomb, site).code, items_in(site)) == (0, set(posts.values()))


def test_blank_combinations_that_are_too_many_to_try_fail_the_run(site, sitecomb):
    def page(_, query):
        return ("<p>Nothing here" if query else "<p>Choose") + menu(query, FACETS | {"in": MONTHS})

    generate(site, page)

    run = crawl(sitecomb, site)

    assert (run.code, CUT in run.err) == (3, True), run.err
    assert len(site.requested) < 400  # of 5,200


def test_the_one_translation_of_many_documents_is_found(site, sitecomb):
    def page(_, query):
        if not query:
            return links(*(f"?id={n}" for n in range(25)))
        is_translated = query == {"id": "17", "lang": "fr"}
        text = links("/item/0") if is_translated else f"<p>{word(query['id'])}"
        return text + menu(query, {"lang": ("en", "de", "fr", "es", "it")})

    generate(site, lambda path, query: page(path, query) if path == "/shop" else "Voilà")

    assert (crawl(sitecomb, site).code, items_in(site)) == (0, {0})


@pytest.mark.parametrize(("items", "shown"), [(24, 7), (30, 8), (40, 10), (60, 16)])
def test_an_item_below_the_end_of_each_short_list_is_found(site, sitecomb, items, shown):
    shop = Shop(items, shown=shown, has_pages=False)
    # It comes last, and has the commonest value of each facet.
    columns = {k: [item[k] for item in shop.stock.values()] for k in FACETS}
    shop.stock[items] = {k: max(FACETS[k], key=columns[k].count) for k in FACETS}

    def page(path, query):
        if path != "/shop":
            return shop(path, query)
        return links(*(f"/item/{n}" for n in shop.selected(query)[:shown])) + menu(query, FACETS)

    generate(site, page)

    run = crawl(sitecomb, site)

    assert run.code == 3 or items_in(site) == set(shop.stock), run.err


@pytest.mark.parametrize(
    ("address", "query"),
    [
        ("/shop", lambda x, y: f"at={x},{y}"),
        ("/place", lambda x, y: f"name={word(x)},{word(y)}"),
        ("/place", lambda x, y: f"a=1&b=2&c=3&d=4&x={x}&y={y}"),
        ("/shop", lambda x, y: f"a=on&b=on&c=on&d=on&x={word(x)}&y={word(y)}"),
    ],
    ids=["two numbers", "two words", "six numbers", "six words"],
)
def test_items_that_only_repeat_a_long_query_stay_whole(site, sitecomb, query, address):
    def page(_, asked):
        if not asked:
            return links(*(f"?row={x}" for x in range(18)))
        if "row" in asked:
            return links(*(f"{address}?{query(asked['row'], y)}" for y in range(18)))
        return f"<h1>Place {' '.join(asked.values())}</h1>"

    generate(site, page)

    assert (crawl(sitecomb, site).code, len(site.requested)) == (0, 1 + 18 + 18 * 18)


def test_such_items_are_found_where_each_page_links_to_one(site, sitecomb):
    def page(path, query):
        if path == "/place":
            return f"<h1>Place {query['name']}</h1>"
        if not query:
            return links(*(f"?row={n}" for n in range(100)))
        x, y = divmod(int(query["row"]), 10)
        return links(f"/place?name={word(x)},{word(y)}")

    generate(site, page)

    assert (crawl(sitecomb, site).code, len(site.requested)) == (0, 1 + 100 + 100)


def paged(shop, query, more=()):
    found, number = shop.selected(query), int(query.get("n", 1))
    rest = {name: value for name, value in query.items() if name != "n"}
    rows = (f'<li><a href="/item/{n}">{word(n)}</a>' for n in found[5 * number - 5 : 5 * number])
    onward = [f"?{urlencode(sorted((rest | {'n': number + 1}).items()))}"]
    offered = {name: FACETS[name] for name in ("colour", "size", "use")} | dict(more)
    rows = "".join(rows) or "<p>Nothing matches"
    return rows + menu(rest, offered) + links(*onward * (5 * number < len(found)))


def in_departments(shop, query):
    if "make" in query:
        return paged(shop, query)
    return links("/item/0", "/item/1") + menu({}, {"make": FACETS["make"]})


def by_numbers(shop, query):
    choices = {name: [str(n) for n in range(len(FACETS[name]))] for name in FACETS}
    found = shop.selected({name: FACETS[name][int(n)] for name, n in query.items()})
    return links(*(f"/item/{n}" for n in found)) + menu(query, choices)


HONEST = {
    "numbered values": (60, by_numbers),
    "pages": (60, paged),
    "few items": (4, paged),
    "a layout": (30, lambda shop, query: paged(shop, query, {"as": ("grid", "rows")})),
    "every name in each link": (30, lambda shop, q: paged(shop, {"q": "all", "in": "all"} | q)),
    "departments": (80, in_departments),
}


@pytest.mark.parametrize("kind", HONEST)
def test_facets_of_a_whole_list_are_left_out_as_repeats(site, sitecomb, kind):
    items, page = HONEST[kind]
    shop = Shop(items)
    generate(site, lambda path, query: page(shop, query) if path == "/shop" else path)

    run = crawl(sitecomb, site)

    assert (run.code, LEFT_OUT in run.err, items_in(site)) == (0, True, set(range(items))), run.err
    assert len(site.requested) < items + 150


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_a_new_word_on_every_request_is_no_news(site, sitecomb):
    shop, tips = Shop(60), count(1_000)

    def page(path, query):
        return f"<p>Tip: {word(next(tips))}</p>{paged(shop, query)}" if path == "/shop" else path

    generate(site, page)

    run = sitecomb.get(site.url("/shop"), "--scope", "host")

    assert (run.code, LEFT_OUT in run.err, items_in(site)) == (0, True, set(range(60))), run.err
    assert len(site.requested) == len(set(site.requested)) + 1 < 60 + 150


@pytest.mark.parametrize("text", [lambda n: f"{n} mm", word, lambda n: "Rain" * (n == 77)])
def test_a_new_word_on_every_request_hides_no_content(site, sitecomb, text):
    tips, choices = count(1_000), {"at": [*map(word, range(14))], "in": MONTHS}
    numbers = {each: n for n, each in enumerate(product(*choices.values()))}

    def page(_, query):
        number = numbers.get((query.get("at"), query.get("in")), 0)
        return f"<p>Tip: {word(next(tips))}<p>{text(number)}<ul>{menu(query, choices)}"

    generate(site, page)

    assert (crawl(sitecomb, site).code, len(set(site.requested))) == (0, 15 * 13)


def test_a_list_is_read_before_a_view_leaves_its_filter_in_the_session(site, sitecomb):
    session = {}

    def page(path, query):
        if path == "/shop":
            return links("/all.atom?who=me&state=open", "/all")
        if path.startswith("/item/"):
            return word(path.removeprefix("/item/"))
        session.update({name: value for name, value in query.items() if name != "page"})
        start = 10 * int(query.get("page", 1))
        rows = "<p>No items" if session else links(*(f"/item/{start + n}" for n in range(10)))
        return rows + links(*(f"/all?who={who}" for who in "abcdefgh"), "/all?page=2")

    generate(site, page)

    run = sitecomb.get(site.url("/shop"), "--scope", "host", "--connections", 1)

    assert (run.code, items_in(site)) == (0, set(range(10, 30)))


def test_a_link_with_an_empty_query_hides_no_other(site, sitecomb):
    site.page("/", "?", "/a").page("/a")

    assert (sitecomb.get(site.url()).code, "/a" in site.requested) == (0, True)
