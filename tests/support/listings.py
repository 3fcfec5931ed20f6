"""Markup for folder listings, and reading it."""

import turbohtml

from sitecomb.listings.reading import read_listing

SITE = "http://files.test"
PUB = SITE + "/pub/"
WHEN = "2021-03-14T09:26:00"
MENU = '<nav><a href="/">Home</a> <a href="/about/">about</a> <a href="/faq.html">FAQ</a></nav>'


def read(markup, url=PUB, base=None):
    return read_listing(turbohtml.parse(markup), url, base or url)


def index(body, path="/pub/"):
    return f"<title>Index of {path}</title><h1>Index of {path}</h1>{body}"


def line(href, text=None, facts="14-Mar-2021 09:26     2048"):
    return f'<a href="{href}">{text or href}</a>      {facts}\n'


def pre(*lines, path="/pub/"):
    return index(f'<hr><pre><a href="../">../</a>\n{"".join(lines)}</pre><hr>', path)


def table(*rows):
    cells = ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def link(href, text=None):
    return f'<a href="{href}">{text or href}</a>'


def names(listing, folder=PUB):
    return [entry.url.removeprefix(folder) for entry in listing.entries]
