"""Knows which links of some common web applications are actions or views.

Each is chosen by a page's generator. Its rule is the last word on the links that it knows.
"""

import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from urllib.parse import unquote

from turbohtml import Element

from sitecomb.common import media, urls
from sitecomb.common.model import Head, Hop
from sitecomb.links.html import Page
from sitecomb.net import headers
from sitecomb.rules.actions import parameters, stand_in

# The hop of a link on the page's own site, or None to leave it to the general rules.
Rule = Callable[[str], Hop | None]

_MEDIAWIKI_VIEWS = frozenset(
    ("oldid", "diff", "printable", "redirect", "feed", "veaction", "mobileaction", "useskin")
)
# These special pages redirect to an article or a file.
_NO_SHORTCUT = "(?!MyLanguage/|FilePath/|Redirect/file/)"
# What an author wrote, and the further pages of a list such as Special:AllPages.
_MEDIAWIKI_CONTENT = (
    ".mw-parser-output a, .mw-allpages-nav a, .mw-prefixindex-nav a, a.mw-nextlink, a[rel=next]"
)
_WORDPRESS_VIEW = re.compile(
    r"/(?:wp-login|xmlrpc)\.php|/wp-json/|[?&]rest_route=|/trackback/?$"
    r"|/feed/(?:atom/|rss2?/)?$|[?&]feed="
)
_DOKUWIKI_STYLE = "lib/exe/css.php?"
_DOKUWIKI_DATE = re.compile(r"\b(20\d\d)[/-](\d\d)[/-](\d\d) \d\d:\d\d")
# Five days, and a margin for the wiki's time zone.
_DOKUWIKI_DELAY = 7 * 86_400
_DOKUWIKI_ICONS = {"mf": "lib/images/fileicons/svg/", "iw": "lib/images/interwiki/"}
_DOKUWIKI_SPARE_ICON = re.compile(
    r"/lib/(?:images/(?:fileicons/svg/(?!file\.)|interwiki/).*\.svg|plugins/(?:acl|extension)/.*)$"
)
_CGIT_VIEWS = ("commit", "diff", "rawdiff", "patch", "blame", "stats", "atom", "tag", "log")


def generator_of(page: Page) -> str | None:
    """Return the name of the application that made the page, if it is one of `RULES`."""
    for meta in page.metas:
        if (meta.attr("name") or "").lower() == "generator":
            name = (meta.attr("content") or "").partition(" ")[0].lower()
            if name in RULES:
                return name
    return None


def targets(page: Page, selector: str) -> list[str]:
    """Return where the elements that match lead."""
    references = (element.attr("href") for element in page.tree.select(selector))
    return [url for each in references if each and (url := urls.resolve(page.base, each))]


def indexing_delay(page: Page, head: Head) -> Element | None:
    """Return the robots tag that DokuWiki gives any article for five days after an edit.

    It keeps fresh spam from search engines. On an older article, the tag is the owner's choice.
    """
    if generator_of(page) != "dokuwiki" or not targets(page, "link[rel=canonical]"):
        return None
    now = headers.timestamp(head.get("date")) or time.time()
    days = (
        datetime.fromtimestamp(now - ago, UTC) for ago in range(-86_400, _DOKUWIKI_DELAY, 86_400)
    )
    # The date of the last edit comes after the article.
    dates = _DOKUWIKI_DATE.findall(page.tree.to_text())
    if not dates or "-".join(dates[-1]) not in {f"{day:%Y-%m-%d}" for day in days}:
        return None
    return page.tree.select_one("meta[name=robots][content='noindex,nofollow']")


def dokuwiki_embeds(page: Page, lines: list[str]) -> list[str]:
    """Swap the pixel that starts DokuWiki's chores for a blank one, and add the links' icons."""
    pixels = {line: blank for line in lines if (blank := stand_in(line[1:])) != line[1:]}
    lines = [Hop.ACTION + line[1:] if line in pixels else line for line in lines]
    lines += [Hop.GUESS + blank for blank in pixels.values()]
    styles = (line[1:] for line in lines if line[0] == Hop.EMBED and _DOKUWIKI_STYLE in line)
    if root := next(styles, "").partition(_DOKUWIKI_STYLE)[0]:
        classes = " ".join(
            a.attr("class") or "" for a in page.tree.select(".mediafile, .interwiki")
        )
        for kind, name in dict.fromkeys(re.findall(r"\b(mf|iw)_(\w+)", classes, re.ASCII)):
            lines.append(f"{Hop.GUESS}{root}{_DOKUWIKI_ICONS[kind]}{name.replace('_', '.')}.svg")
    return lines


def mark_spare_icons(url: str, lines: list[str]) -> list[str]:
    """Mark the icons that DokuWiki's stylesheet has for every type of file, site and admin view.

    They would be half of a small wiki's requests. `dokuwiki_embeds` asks for those in use.
    """
    if _DOKUWIKI_STYLE not in url:
        return lines
    return [Hop.VIEW + line[1:] if _DOKUWIKI_SPARE_ICON.search(line) else line for line in lines]


def _mediawiki(page: Page, url: str) -> Rule:
    # The search form names a special page, and so their prefix in the wiki's language.
    search = page.tree.select_one("#searchform input[name=title]")
    prefix = ((search and search.attr("value")) or "Special").partition(":")[0].replace(" ", "_")
    special = re.compile(rf"(?:/|[?&]title=)(?:Special|{re.escape(prefix)}):{_NO_SHORTCUT}")
    content = set(targets(page, _MEDIAWIKI_CONTENT))

    def rule(link: str) -> Hop | None:
        query = dict(parameters(link))
        if query.get("action", "view") != "view" or not _MEDIAWIKI_VIEWS.isdisjoint(query):
            return Hop.VIEW
        if special.search(unquote(link)):
            return Hop.LINK if link in content else Hop.VIEW
        return None if query else Hop.LINK

    return rule


def _dokuwiki(page: Page, url: str) -> Rule:
    def rule(link: str) -> Hop | None:
        query = dict(parameters(link))
        if query.get("do") == "export_code" or "idx" in query:
            # A file that is written into a page, or a folder of the index.
            return Hop.LINK
        is_view = query.get("do", "show") not in ("show", "") or query.get("rev")
        if is_view or "/_export/" in link or urls.name(link) == "feed.php":
            return Hop.VIEW
        return Hop.LINK

    return rule


def _wordpress(page: Page, url: str) -> Rule:
    # An article may be named Feed, so these are views only where the page's frame names them.
    announced = set(targets(page, "link[rel=alternate]"))

    def rule(link: str) -> Hop | None:
        if "/wp-admin/" in link and not urls.name(link).startswith("admin-"):
            # Even the dashboard writes a draft when it is opened.
            return Hop.ACTION
        is_view = _WORDPRESS_VIEW.search(link) and (link in announced or "/feed/" not in link)
        return Hop.VIEW if is_view else None

    return rule


def _cgit(page: Page, url: str) -> Rule:
    # The heading links to the index and then to the repository.
    heading = targets(page, "#header td.main a")
    root = re.sub(r"[?&]h=.*", "", heading[-1]) if heading else None
    own = dict(parameters(url))

    def rule(link: str) -> Hop | None:
        query = dict(parameters(link))
        if root is None or not link.startswith(root):
            return Hop.VIEW if "s" in query and "ofs" not in query else Hop.LINK
        command, _, path = re.split("[?&]", link.removeprefix(root))[0].partition("/")
        if command == "snapshot" and media.names_file(path):
            return Hop.LINK
        # A crawl that was begun at a branch or a commit stays there.
        is_elsewhere = any(query[key] != own.get(key) for key in ("h", "id") if key in query)
        return Hop.VIEW if is_elsewhere or command in _CGIT_VIEWS else Hop.LINK

    return rule


RULES: dict[str, Callable[[Page, str], Rule]] = {
    "mediawiki": _mediawiki,
    "dokuwiki": _dokuwiki,
    "wordpress": _wordpress,
    "cgit": _cgit,
}
