"""Keeps a crawl of WordPress out of its administration, its API and its feeds."""

import re
from typing import TYPE_CHECKING

from sitecomb.common import urls
from sitecomb.common.model import Hop
from sitecomb.rules.application import Application, LinkRule

if TYPE_CHECKING:
    from sitecomb.links.html import Page

_ADMINISTRATION = "/wp-admin/"
_VIEW = (
    r"/(?:wp-login|xmlrpc)\.php|/wp-json/|[?&]rest_route=|/trackback/?$"
    r"|/feed/(?:atom/|rss2?/)?$|[?&]feed="
)
# To open one of these makes a draft or runs an upgrade, and no word says so.
_BUTTON = rf"{_ADMINISTRATION}(?:post-new|customize|site-editor|upgrade|press-this)\."


class WordPress(Application):
    """Takes the links to `wp-admin` for actions, and those to feeds and the API for views."""

    generator = "wordpress"
    searches_on_the_server = True

    def link_rule(self, page: "Page", url: str) -> LinkRule:
        # An article may be named Feed, so these are views only where the page's frame names them.
        announced, view = set(page.targets("link[rel=alternate]")), re.compile(_VIEW)

        def rule(link: str) -> Hop | None:
            if _ADMINISTRATION in link and not urls.name(link).startswith("admin-"):
                # Even the dashboard writes a draft when it is opened.
                return Hop.ACTION
            is_view = view.search(link) and (link in announced or "/feed/" not in link)
            return Hop.VIEW if is_view else None

        return rule

    def button_sign(self, url: str) -> str | None:
        found = re.search(_BUTTON, url) if _ADMINISTRATION in url else None
        return found[0] if found else None
