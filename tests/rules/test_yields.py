"""A parameter is varied while that brings something new, and `--drop-param` spares even that."""

import random
from collections import Counter
from itertools import product
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from sitecomb.rules import parameters
from sitecomb.rules.yields import page_lines
from tests.support.command import patched

LEFT_OUT, CUT = "left out by a trap rule", "cut by a trap rule"
BOTH_STATES = pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
FACETS = {
    "colour": ("red", "green", "blue", "black"),
    "size": ("small", "medium", "large"),
    "make": ("acme", "bolt", "crane", "delta"),
    "use": ("home", "boat", "farm"),
}


def word(number):
    return "x" + "".join(chr(ord("a") + int(digit)) for digit in str(number))


def links(*targets):
    return "".join(f'<li><a href="{target}">more</a>' for target in targets)


def generate(site, page, most=3_000):
    """Answer every path with `page(path, query)`, with validators, until it is a runaway."""

    def answer(handler):
        address = urlsplit(handler.path)
        if address.path == "/robots.txt" or len(site.log) > most:
            return handler.reply("", 404)
        body = page(address.path, dict(parse_qsl(address.query)))
        kind = "text/csv" if address.path.endswith(".csv") else "text/html"
        return handler.reply_like_a_file_server(body.encode(), kind)

    site.fallback = answer


class Shop:
    """A list with four facets, an order of up to three columns, and an export of each view."""

    def __init__(self, items=30, *, shown=10, has_pages=True, has_facets=True):
        choose = random.Random(7).choice
        self.stock = {n: {k: choose(v) for k, v in FACETS.items()} for n in range(items)}
        self.shown, self.has_pages, self.has_facets = shown, has_pages, has_facets

    def selected(self, query):
        chosen = {name: value for name, value in query.items() if name in FACETS}
        found = [n for n, item in self.stock.items() if item.items() >= chosen.items()]
        for column in reversed(query.get("sort", "").split(",")):
            found.sort(key=lambda n: self.stock[n].get(column, ""))
        return found

    def __call__(self, path, query):
        if path.startswith("/item/"):
            return f"<h1>{word(path.removeprefix('/item/'))}</h1>"
        found, start = self.selected(query), int(query.get("from", 0))
        if path.endswith(".csv"):
            return "\n".join(map(word, found))
        rest = {name: value for name, value in query.items() if name != "from"}
        order = query.get("sort", "").split(",")
        orders = ([c, *(o for o in order if o and o != c)][:3] for c in FACETS)
        views = [("Sort", rest | {"sort": ",".join(columns)}) for columns in orders]
        if self.has_facets:
            views += [(v, rest | {k: v}) for k, values in FACETS.items() for v in values]
        if self.has_pages and start + self.shown < len(found):
            views.append(("Next", query | {"from": start + self.shown}))
        rows = (
            f'<li><a href="/item/{n}">{word(n)}</a> {" ".join(self.stock[n].values())}'
            for n in found[start : start + self.shown]
        )
        menu = (f'<li><a href="?{urlencode(sorted(q.items()))}">{say}</a>' for say, q in views)
        heading = f"<h1>{len(found)} results for {' '.join(map(str, rest.values()))}</h1>"
        export = f'<a href="{path}.csv?{urlencode(query)}">CSV</a>'
        return f"{heading}<ul>{''.join(rows)}</ul><ul>{''.join(menu)}</ul>{export}"


def items_in(site):
    return {int(path.removeprefix("/item/")) for path in site.requested if "/item/" in path}


def crawl(sitecomb, site, *options, path="/shop"):
    return sitecomb.get(site.url(path), "--scope", "host", *options)


@BOTH_STATES
def test_views_end_without_failing_and_are_the_same_after_a_stop_and_each_night(site, sitecomb):
    generate(site, Shop())
    crawl(sitecomb, site, "--max-pages", 70, "--connections", 1)
    run = crawl(sitecomb, site)

    assert run.code == 0, run.err
    assert LEFT_OUT in run.err
    assert run.err.count("nothing new came of varying") == 1
    assert items_in(site) == set(range(30))
    assert len(first := Counter(site.requested)) < 250  # of some 100,000

    site.log.clear()
    run = crawl(sitecomb, site, "--delete")

    assert run.code == 0, run.err
    assert set(site.requested) == set(first)
    assert sitecomb("changes", sitecomb.state or "downloads", "--format", "jsonl").rows == []


def test_an_edit_does_not_change_which_views_are_kept(site, sitecomb):
    generate(site, shop := Shop())
    crawl(sitecomb, site)
    shop.stock[3]["colour"] = "black" if shop.stock[3]["colour"] == "red" else "red"
    before = set(site.requested)
    site.log.clear()

    assert crawl(sitecomb, site).code == 0
    rows = sitecomb("changes", "downloads", "--format", "jsonl").rows
    assert {row["change"] for row in rows} == {"changed"}
    assert set(site.requested) <= before


def test_views_of_a_crawl_without_the_rule_are_not_gone_or_missed_once_it_applies(site, sitecomb):
    generate(site, Shop(8, has_facets=False))
    unruly = patched(
        "from sitecomb.rules.yields import page_lines\npage_lines.is_variation = lambda *_: False"
    )
    sitecomb.get(site.url("/shop"), "--scope", "host", program=unruly)
    first = len(site.requested)

    assert crawl(sitecomb, site, "--delete").code == 0
    changes = sitecomb("changes", "downloads", "--format", "jsonl")
    assert (changes.code, changes.rows) == (0, []), changes.err
    assert len(sitecomb.manifest()) == first


def test_a_few_orders_of_each_list_are_requested(site, sitecomb):
    site.page("/", *(f"/list{n}" for n in range(10)))
    generate(site, Shop(8, has_facets=False))

    assert crawl(sitecomb, site, path="/").code == 0
    assert sum("sort=" in path and ".csv" not in path for path in site.requested) < 80  # of 400


@pytest.mark.parametrize("has_facets", [True, False], ids=["facets", "orders"])
def test_items_that_only_a_combination_shows_are_found(site, sitecomb, has_facets):
    shop = Shop(60, shown=4, has_pages=False, has_facets=has_facets)
    generate(site, shop)

    run = sitecomb.list(site.url("/shop"), "--scope", "host", "--reject-type", "csv")

    if has_facets:
        # Combinations had items of their own, so those that were left out may have more.
        assert (run.code, CUT in run.err) == (3, True), run.err
    orders = [",".join(each) for each in product(FACETS, repeat=3)]
    facets = product(*([None, *values] if has_facets else [None] for values in FACETS.values()))
    queries = [{k: v for k, v in zip(FACETS, each, strict=True) if v} for each in facets]
    queries += [{"sort": order} for order in orders]
    assert items_in(site) >= {n for query in queries for n in shop.selected(query)[:4]}


def test_old_items_are_found_behind_a_facets_pages_of_known_ones(site, sitecomb):
    def page(path, query):
        number, colour = int(query.get("page", 1)), query.get("colour")
        # The whole list ends after 24 pages, of the 40 that it would take.
        found = [n for n in range(120) if n % 2 == (colour == "red")] if colour else range(72)
        rows = "".join(f"<p>{word(n)}" for n in found[3 * number - 3 : 3 * number])
        onward = [f"?{urlencode(query | {'page': number + 1})}"] * (3 * number < len(found))
        return f"{rows}<ul>{links('?colour=red', '?colour=blue', *onward)}"

    generate(site, page)

    assert crawl(sitecomb, site).code == 0
    assert {"/shop?colour=red&page=20", "/shop?colour=blue&page=20"} <= set(site.requested)


def test_the_one_value_of_many_that_has_something_is_found(site, sitecomb):
    def page(path, query):
        views = (f"?tag={word(n)}" for n in range(150))
        return "<p>Tags" + links(*views, *(["/found"] if query.get("tag") == word(149) else []))

    generate(site, page)

    assert crawl(sitecomb, site).code == 0
    assert "/found" in site.requested


@pytest.mark.parametrize(
    "content",
    [
        lambda x, y: f"<p>Volume {x}, page {y}",
        lambda x, y: (
            f"<p>Rain: {(x * 31 + y * 170) % 997} mm<p>{('Dry', 'Fog', 'Hail')[x * y % 3]}"
        ),
        lambda x, y: f'<p>A scan <img src="http://127.0.0.1:9/scan?x={x}&y={y}">',
        lambda x, y: "<p>Entry" + links(f"/entry?id={x * 100 + y}"),
    ],
    ids=["own numbers", "figures", "pictures", "links"],
)
def test_a_grid_of_two_parameters_stays_whole(site, sitecomb, content):
    def page(path, query):
        if path == "/entry":
            return word(query["id"])
        x, y = int(query.get("x", 0)), int(query.get("y", 0))
        return content(x, y) + links(f"?x={(x + 1) % 12}&y={y}", f"?x={x}&y={(y + 1) % 12}")

    generate(site, page)

    assert sitecomb.list(site.url("/grid"), "--scope", "host").code == 0
    assert sum(path.startswith("/grid?") for path in site.requested) == 144


def test_a_tree_in_a_parameter_with_the_same_names_in_each_branch_stays_whole(site, sitecomb):
    def page(path, query):
        if path != "/tree":
            return path
        folder = query.get("in", "")
        below = [f"?in={folder}/{name}" for name in FACETS["make"]]
        return "<p>Choose" + links(*(below if folder.count("/") < 3 else [f"/leaf{folder}"]))

    generate(site, page)

    run = sitecomb.list(site.url("/tree"), "--scope", "host")

    assert (run.code, sum("/leaf/" in line for line in run.lines)) == (0, 4**3), run.err


def test_a_long_catalogue_with_orders_on_every_page_stays_whole(site, sitecomb):
    generate(site, Shop(200, shown=10, has_facets=False))

    run = sitecomb.list(site.url("/shop"), "--scope", "host", "--skip", "csv")

    assert run.code == 0, run.err
    assert items_in(site) == set(range(200))
    assert len(site.requested) < 200 + 20 + 120  # of 800 pages in some order


def test_a_parameter_that_gives_a_copy_of_page_after_page_is_given_up(site, sitecomb):
    site.page("/", *(f"/{word(n)}" for n in range(120)))
    generate(site, lambda path, _: f"<p>{path}" + links("?skin=dark"))

    assert crawl(sitecomb, site, path="/").code == 0
    assert sum("skin" in path for path in site.requested) < 50


def test_endless_values_that_give_one_page_are_cut_and_fail_the_run(site, sitecomb):
    generate(site, lambda _, q: "<p>Quiet" + links(f"?days=30&to={int(q.get('to', 0)) + 30}"))

    run = crawl(sitecomb, site)

    assert (run.code, CUT in run.err, "varying to" in run.err) == (3, True, True), run.err
    assert len(site.requested) < 50


def test_no_trap_rules_takes_every_view(site, sitecomb):
    generate(site, Shop(8, has_facets=False))

    assert LEFT_OUT not in crawl(sitecomb, site, "--no-trap-rules").err
    assert sum(path.startswith("/shop?") for path in site.requested) == 4 + 12 + 24


def test_the_summary_names_the_parameters_of_a_growing_queue(site, sitecomb):
    generate(site, Shop())

    run = crawl(sitecomb, site, "--max-pages", 40, "--no-trap-rules")

    [line] = [line for line in run.err.splitlines() if "--drop-param" in line]
    assert any(name in line for name in FACETS)


def test_dropped_parameters_are_not_requested_and_links_lead_to_what_was(site, sitecomb):
    site.page("/?sort=a", "/list?sort=b&f%5B0%5D=x&page=2", "/list?page=2&sort=c", "/old")
    site.page("/list?page=2").redirect("/old", "/new?sort=d").page("/new?sort=d")
    options = "--drop-param", "sort", "--drop-param", "f[*]", "--convert-links"

    run = crawl(sitecomb, site, *options, path="/?sort=a")

    assert run.code == 0, run.err
    assert sorted(site.requested) == ["/?sort=a", "/list?page=2", "/new?sort=d", "/old"]
    assert b"http://" not in sitecomb.content(site.url("/?sort=a"))


@pytest.mark.parametrize("name", ["sort=name", "sort,order"])
def test_drop_param_wants_a_name(site, sitecomb, name):
    run = crawl(sitecomb, site, "--drop-param", name)

    assert (run.code, "name alone" in run.err, site.log) == (2, True, [])


@pytest.mark.parametrize(
    ("page", "link", "expected"),
    [
        ("/a", "/a?sort=x", True),
        ("/a?sort=x", "/a.json?sort=x", True),
        ("/a?sort=x", "/sql?q=select", True),
        ("/a?cat=1&page=2", "/a?cat=1&page=3", True),
        ("/a?page=2", "/a?page=3", False),
        ("/a", "/b?id=7", False),
        ("/a?sort=x", "/b.pdf?signature=7", False),
        ("/a?sort=x", "/a", False),
    ],
)
def test_which_links_may_be_variations(page, link, expected):
    assert page_lines.is_variation("http://h" + page, "http://h" + link) is expected


@pytest.mark.parametrize(
    ("queries", "expected"),
    [
        (["?sort=a&f=1", "?sort=b", "", "?sort=c"], ["sort", "f"]),
        (["?sort=a", "", ""], []),
        ([f"?{word(n)}=1" for n in range(20)], []),
        ([], []),
    ],
)
def test_which_parameters_make_most_of_a_queue(queries, expected):
    assert parameters.behind_most([f"http://h/{query}" for query in queries]) == expected
