"""Pages with a menu and a footer around their content."""

from html import escape

PROSE = (
    "The height of the water is read every hour, and the readings of a whole year are then "
    "compared with those of the other stations along the coast before they are published."
)


def article(title, *links, more=""):
    anchors = "".join(
        f' See <a href="{escape(link)}">part {n}</a>.' for n, link in enumerate(links)
    )
    return f"""<!doctype html><html lang="en"><title>{title}</title>
        <link rel="stylesheet" href="/style.css">
        <nav><a href="/">Site menu</a></nav>
        <main><h1>{title}</h1><p>{PROSE}{anchors}</p>{more}</main>
        <footer>All rights reserved</footer>"""
