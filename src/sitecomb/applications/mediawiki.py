"""Tells MediaWiki's articles from its histories, diffs, editors and special pages."""

import re
from typing import TYPE_CHECKING
from urllib.parse import unquote

from sitecomb.common.model import Hop
from sitecomb.rules import parameters
from sitecomb.rules.application import Application, LinkRule

if TYPE_CHECKING:
    from sitecomb.links.html import Page

_VIEW_KEYS = frozenset(
    ("oldid", "diff", "printable", "redirect", "feed", "veaction", "mobileaction", "useskin")
)
# These special pages redirect to an article or a file.
_NO_SHORTCUT = "(?!MyLanguage/|FilePath/|Redirect/file/)"
# What an author wrote, and the further pages of a list such as Special:AllPages.
_CONTENT = (
    ".mw-parser-output a, .mw-allpages-nav a, .mw-prefixindex-nav a, a.mw-nextlink, a[rel=next]"
)


class MediaWiki(Application):
    """Takes every `action=` for a view, and every special page that no article links to."""

    generator = "mediawiki"
    searches_on_the_server = True

    def link_rule(self, page: "Page", url: str) -> LinkRule:
        # The search form names a special page, and so their prefix in the wiki's language.
        search = page.tree.select_one("#searchform input[name=title]")
        title = (search and search.attr("value")) or "Special"
        prefix = re.escape(title.partition(":")[0].replace(" ", "_"))
        special = re.compile(rf"(?:/|[?&]title=)(?:Special|{prefix}):{_NO_SHORTCUT}")
        content = set(page.targets(_CONTENT))

        def rule(link: str) -> Hop | None:
            query = dict(parameters.pairs(link))
            if query.get("action", "view") != "view" or not _VIEW_KEYS.isdisjoint(query):
                return Hop.VIEW
            if special.search(unquote(link)):
                return Hop.LINK if link in content else Hop.VIEW
            return None if query else Hop.LINK

        return rule
