"""Keeps a crawl of cgit, a browser of Git repositories, to the files of one commit."""

import re
from typing import TYPE_CHECKING

from sitecomb.common import media
from sitecomb.common.model import Hop
from sitecomb.rules import parameters
from sitecomb.rules.application import Application, LinkRule

if TYPE_CHECKING:
    from sitecomb.links.html import Page

_VIEWS = ("commit", "diff", "rawdiff", "patch", "blame", "stats", "atom", "tag", "log")


class Cgit(Application):
    """Takes the history, and every branch and commit but the page's own, for views."""

    generator = "cgit"
    searches_on_the_server = True

    def link_rule(self, page: "Page", url: str) -> LinkRule:
        # The heading links to the index and then to the repository.
        heading = page.targets("#header td.main a")
        root = re.sub(r"[?&]h=.*", "", heading[-1]) if heading else None
        own = dict(parameters.pairs(url))

        def rule(link: str) -> Hop:
            query = dict(parameters.pairs(link))
            if root is None or not link.startswith(root):
                return Hop.VIEW if "s" in query and "ofs" not in query else Hop.LINK
            command, _, path = re.split("[?&]", link.removeprefix(root))[0].partition("/")
            if command == "snapshot" and media.names_file(path):
                return Hop.LINK
            # A crawl that was begun at a branch or a commit stays there.
            is_elsewhere = any(query[key] != own.get(key) for key in ("h", "id") if key in query)
            return Hop.VIEW if is_elsewhere or command in _VIEWS else Hop.LINK

        return rule
