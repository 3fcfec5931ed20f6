"""Catalogues, archives and galleries stay whole, though every link in them has a query."""

from itertools import product
from urllib.parse import quote, urlencode, urlsplit

import pytest

KINDS = "shoes", "hats", "bags", "coats", "socks", "belts"
ORDERS, SIZES = ("name", "price", "age"), ("small", "medium", "large")


def link(target, text):
    return f'<li><a href="{target}">{text}</a>'


def links(texts):
    return "".join(link(*each) for each in texts.items())


def own_paths(page, **query):
    return f"/{page}?{urlencode(query)}"


def one_script(page, **query):
    return f"/index.php?{urlencode({'do': page} | query)}"


def catalogue(to, item, *, orders=(), choices=()):
    """Six lists of six pages each, with a menu of the lists on every page."""
    menu = "".join(link(to("list", cat=kind, p=1), kind) for kind in KINDS)
    pages = {"/": menu}
    for kind, order, page in product(KINDS, (None, *orders), range(1, 7)):
        view = {"cat": kind} | ({"sort": order} if order else {})
        shift = 5 * (1 + orders.index(order)) if order else 0
        numbers = [(n + shift) % 18 for n in range(3 * page - 3, 3 * page)]
        rows = [link(to("item", cat=kind, n=n), f"{kind} {n}") for n in numbers]
        rows += [link(to("list", cat=kind, sort=each, p=1), each) for each in orders]
        rows += [link(to("list", **view, p=page + 1), "Next")] * (page < 6)
        pages[to("list", **view, p=page)] = f"{menu}</li><h1>{kind}</h1>{''.join(rows)}"
    items = {}
    for kind, n in product(KINDS, range(18)):
        variants = {to("item", cat=kind, n=n, show=each): each for each in choices}
        if isinstance(body := item(kind, n), str):
            body = menu + body + links(variants)
        items[to("item", cat=kind, n=n)] = body
        pages |= dict.fromkeys(variants, body)
    return pages | items, items


def headed(kind, number):
    return f"<h1>{kind} {number}</h1><p>A fine product."


def described(kind, number):
    colour = ("red", "green", "blue")[(number + KINDS.index(kind)) % 3]
    return f"<p>Category: {kind}<p>Item {number}<p>{colour}"


def download(*names):
    return b"%PDF-1.4 " + repr(names).encode()


def gallery(to, show, choices=()):
    """Albums whose pages all say the same, and lead only to a picture and to the next."""
    pages = {"/": "".join(link(to("view", album=album, n=0), "Album") for album in range(5))}
    photos = {}
    for album, n in product(range(5), range(12)):
        photo = to("photo", album=album, n=n)
        photos[photo] = b"\x89PNG\r\n\x1a\n" + photo.encode()
        onward = link(to("view", album=album, n=n + 1), "Next") * (n < 11)
        variants = {to("view", album=album, n=n, show=each): each for each in choices}
        body = show.format(photo) + onward + links(variants)
        pages |= dict.fromkeys([to("view", album=album, n=n), *variants], body)
    return pages | photos, photos


def chain(to, text, **values):
    """Pages that are reached only through one another."""
    places = [dict(zip(values, each, strict=True)) for each in product(*values.values())]
    targets = [to("read", **place) for place in places]
    onward = [*(link(target, "Next") for target in targets[1:]), ""]
    pages = {
        target: text.format(**place) + after
        for target, place, after in zip(targets, places, onward, strict=True)
    }
    return pages | {"/": link(targets[0], "Start")}, pages


def documents(to):
    """A paged list of documents that have only a number, each in three formats."""
    pages, files = {"/": link(to("list", year=2020, p=0), "Papers")}, {}
    for page in range(10):
        numbers = range(3 * page, 3 * page + 3)
        rows = "".join(link(to("get", id=n), f"Paper {n}") for n in numbers)
        onward = link(to("list", year=2020, p=page + 1), "Next") * (page < 9)
        pages[to("list", year=2020, p=page)] = rows + onward
        for n in numbers:
            formats = {to("get", id=n, format=each): each for each in ("pdf", "epub", "odt")}
            pages[to("get", id=n)] = f"<h1>Paper {n}</h1>" + links(formats)
            files |= {url: download(url) for url in formats}
    return pages | files, files


def sparse_archive(to):
    """Years of months, which are all the same but for a few."""
    years, posts = range(2010, 2020), {}
    pages = {"/": "".join(link(to("archive", y=year), year) for year in years)}
    for year in years:
        months = {to("archive", y=year, m=month): month for month in range(1, 13)}
        pages[to("archive", y=year)] = f"<h1>{year}</h1>" + links(months)
        pages |= dict.fromkeys(months, "<p>No posts.")
    for year, month in (2011, 12), (2014, 7), (2018, 5):
        posts[post := f"/post-{year}x"] = f"<p>Written in {year}"
        pages[to("archive", y=year, m=month)] = link(post, "A post")
    return pages | posts, posts


COLLECTIONS = {
    "items that repeat their query": lambda to: catalogue(to, headed),
    "items of known lines": lambda to: catalogue(to, described),
    "lists with orders": lambda to: catalogue(to, headed, orders=ORDERS),
    "items with views": lambda to: catalogue(to, headed, orders=ORDERS, choices=SIZES),
    "pictures with views": lambda to: gallery(to, link("{}", "Full size"), SIZES),
    "lists of files": lambda to: catalogue(to, download, orders=ORDERS),
    "linked pictures": lambda to: gallery(to, link("{}", "Full size")),
    "three numbers": lambda to: chain(
        to, "<p>Volume {v}, issue {i}, page {s}", v=range(4), i=range(4), s=range(5)
    ),
    "a word and a number": lambda to: chain(to, "<h1>{b}</h1><p>Part {c}", b=KINDS, c=range(12)),
    "two words": lambda to: chain(to, "<p>{a} with {b}", a=KINDS, b=KINDS),
    "formats": documents,
    "a sparse archive": sparse_archive,
}


def serve(site, page):
    def answer(handler):
        if (body := page(handler.path)) is None:
            return handler.reply("", 404)
        if isinstance(body, bytes):
            return handler.reply_like_a_file_server(body, "application/octet-stream")
        return handler.reply_like_a_file_server(body.encode(), "text/html")

    site.fallback = answer


@pytest.mark.parametrize("to", [own_paths, one_script])
@pytest.mark.parametrize("name", COLLECTIONS)
def test_a_collection_stays_whole(site, sitecomb, name, to):
    pages, wanted = COLLECTIONS[name](to)
    serve(site, pages.get)

    run = sitecomb.get(site.url("/"))

    missed = len(wanted.keys() - set(site.requested))
    assert (run.code, missed) == (0, 0), run.err


def test_links_that_carry_their_pages_url_end(site, sitecomb):
    def page(target):
        path = urlsplit(target).path
        if path == "/robots.txt" or len(site.log) > 300:
            return None
        back = quote(target, safe="")
        return f"<p>{path}" + link(f"/prefs?back={back}", "Set") + link(f"/help?of={back}", "Help")

    serve(site, page)

    assert sitecomb.get(site.url("/")).code == 0
    assert len(site.requested) < 100
