"""Marks the links of a page that act or only show another view.

`actions` judges each URL, with the signs that are read from the page here, such as `rel=nofollow`.
The marks are stored with the links, and do not depend on the job: `LinkPolicy` says what they mean.
A target is skipped only if every link to it is marked.
"""

from functools import cached_property

from sitecomb.common import urls
from sitecomb.common.model import Head, Hop
from sitecomb.links import nofollow
from sitecomb.links.html import Page
from sitecomb.rules import actions, parameters
from sitecomb.rules.application import Application

_LINK = Hop.LINK.value
_ASKS_FIRST = "a[data-confirm], a[data-turbo-confirm], a[onclick*='confirm(']"


def says_nofollow(page: Page, head: Head, token: str, maker: Application | None) -> bool:
    """Whether the site asks that the page's links not be followed. `maker` made the page."""
    header = head.fields.get("x-robots-tag", "")
    metas = page.metas.get("robots", []) + page.metas.get(token.lower(), [])
    if not ((header or metas) and nofollow.says_nofollow(metas, header, token)):
        return False
    tag = maker.temporary_nofollow(page, head) if maker else None
    return not tag or nofollow.says_nofollow([m for m in metas if m != tag], header, token)


def mark_actions(page: Page, url: str, lines: list[str], maker: Application | None) -> list[str]:
    """Return the page's link lines, with the actions and views on its own site marked as such.

    `maker` is the application that made the page. Its rule has the last word on the links it knows.
    """
    rule = None
    if maker:
        if maker.searches_on_the_server:
            lines = [line for line in lines if line[0] != Hop.SEARCH]
        lines, rule = maker.amend_page_links(page, lines), maker.link_rule(page, url)
    # Most links of most pages are ruled out by this, which is far cheaper than what follows.
    doubtful = lines if rule else [line for line in lines if line[-5:] != ".html" or "?" in line]
    signs, site, marked = _PageSigns(page, url), urls.site(url), {}
    for line in doubtful:
        # A tab comes before what a listing says of its file.
        if line[0] == _LINK and "\t" not in line and urls.site(link := line[1:]) == site:
            hop = rule(link) if rule else None
            if hop is None and actions.is_in_doubt(link):
                hop = signs.hop(link)
            if hop and hop is not Hop.LINK:
                marked[line] = hop + link
    return [marked.get(line, line) for line in lines] if marked else lines


class _PageSigns:
    """Reads each sign from the tree when a link first calls for it."""

    def __init__(self, page: Page, url: str) -> None:
        self._page, self._url = page, url

    def hop(self, link: str) -> Hop:
        """Return the hop that the link has by its shape and the page's signs."""
        signs = actions.LinkSigns(link in self._nofollow, self._is_to_itself(link), self._is_a_view)
        if actions.acts(link, signs):
            return Hop.ACTION
        return Hop.VIEW if actions.is_a_view(link, signs) else Hop.LINK

    def _is_to_itself(self, link: str) -> bool:
        address, pairs = link.partition("?")[0], set(parameters.pairs(link))
        above = address.rstrip("/").rpartition("/")[0]
        return any(
            (own_pairs < pairs and actions.choose_a_view(pairs - own_pairs))
            if address == own
            else above == own.rstrip("/") != urls.origin(own)
            for own, own_pairs in self._own
        )

    @cached_property
    def _own(self) -> list[tuple[str, set[tuple[str, str]]]]:
        both = (self._url, *self._canonical)
        return [(url.partition("?")[0], set(parameters.pairs(url))) for url in both]

    @cached_property
    def _canonical(self) -> list[str]:
        return self._page.targets("link[rel~=canonical i]")[:1]

    @cached_property
    def _nofollow(self) -> set[str]:
        return set(self._page.targets(f"a[rel~=nofollow i], {_ASKS_FIRST}"))

    @cached_property
    def _is_a_view(self) -> bool:
        robots = self._page.metas.get("robots", ())
        is_noindex = any("noindex" in (meta.attr("content") or "").lower() for meta in robots)
        return is_noindex or any(url != self._url for url in self._canonical)
