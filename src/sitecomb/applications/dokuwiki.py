"""Knows DokuWiki's views, its spare icons, its refusals, and the pixel that starts its indexer."""

import re
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from sitecomb.common import urls
from sitecomb.common.model import Head, Hop
from sitecomb.extract.fetched import Fetched
from sitecomb.net import headers
from sitecomb.rules import parameters
from sitecomb.rules.application import Application, LinkRule

if TYPE_CHECKING:
    from turbohtml import Element

    from sitecomb.links.html import Page

_STYLESHEET = "lib/exe/css.php?"
_PIXEL = r"/lib/exe/(?:taskrunner|indexer)\.php\?.*"
_DATE = r"\b(20\d\d)[/-](\d\d)[/-](\d\d) \d\d:\d\d"
_DAY = 86_400
# Five days, and a margin for the wiki's time zone.
_INDEXING_DELAY = 7 * _DAY
_ICON_FOLDERS = {"mf": "lib/images/fileicons/svg/", "iw": "lib/images/interwiki/"}
_SPARE_ICON = (
    r"/lib/(?:images/(?:fileicons/svg/(?!file\.)|interwiki/).*\.svg|plugins/(?:acl|extension)/.*)$"
)


class DokuWiki(Application):
    """Takes every `do=` and old revision for a view, and fetches only the icons in use."""

    generator = "dokuwiki"
    searches_on_the_server = True

    def link_rule(self, page: "Page", url: str) -> LinkRule:
        return _hop_of

    def amend_page_links(self, page: "Page", lines: list[str]) -> list[str]:
        """Swap the pixel that starts the indexer for a blank one, and add the links' icons."""
        pixels = {line: blank for line in lines if (blank := self.stand_in(line[1:]))}
        lines = [Hop.ACTION + line[1:] if line in pixels else line for line in lines]
        lines += [Hop.GUESS + blank for blank in pixels.values()]
        styles = (line[1:] for line in lines if line[0] == Hop.EMBED and _STYLESHEET in line)
        if root := next(styles, "").partition(_STYLESHEET)[0]:
            with_icons = page.tree.select(".mediafile, .interwiki")
            classes = " ".join(each.attr("class") or "" for each in with_icons)
            for kind, name in dict.fromkeys(re.findall(r"\b(mf|iw)_(\w+)", classes, re.ASCII)):
                lines.append(f"{Hop.GUESS}{root}{_ICON_FOLDERS[kind]}{name.replace('_', '.')}.svg")
        return lines

    def temporary_nofollow(self, page: "Page", head: Head) -> "Element | None":
        """Return the robots tag that any article has for five days after an edit.

        It keeps fresh spam from search engines. On an older article, the tag is the owner's choice.
        """
        if not page.targets("link[rel=canonical]"):
            return None
        now = headers.timestamp(head.get("date")) or time.time()
        days = (
            datetime.fromtimestamp(now - ago, UTC) for ago in range(-_DAY, _INDEXING_DELAY, _DAY)
        )
        # The date of the last edit comes after the article.
        dates = re.findall(_DATE, page.tree.to_text())
        if not dates or "-".join(dates[-1]) not in {f"{day:%Y-%m-%d}" for day in days}:
            return None
        return page.tree.select_one("meta[name=robots][content='noindex,nofollow']")

    def amend_stylesheet_links(self, url: str, lines: list[str]) -> list[str]:
        """Mark the icons that the stylesheet has for every type of file, site and admin view.

        They would be half of a small wiki's requests. `amend_page_links` adds those in use.
        """
        if _STYLESHEET not in url:
            return lines
        return [Hop.VIEW + line[1:] if re.search(_SPARE_ICON, line) else line for line in lines]

    def stand_in(self, url: str) -> str | None:
        pixel = re.search(_PIXEL, url) if "/lib/exe/" in url else None
        return url[: pixel.start()] + "/lib/images/blank.gif" if pixel else None

    def denies_access(self, body: bytes, fetched: Fetched) -> bool:
        return b"mode_denied" in body and bool(fetched.parse().tree.select(".dokuwiki.mode_denied"))


def _hop_of(link: str) -> Hop:
    query = dict(parameters.pairs(link))
    if query.get("do") == "export_code" or "idx" in query:
        # A file that is written into a page, or a folder of the index.
        return Hop.LINK
    is_view = query.get("do", "show") not in ("show", "") or query.get("rev")
    if is_view or "/_export/" in link or urls.name(link) == "feed.php":
        return Hop.VIEW
    return Hop.LINK
