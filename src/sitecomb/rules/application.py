"""Defines what can be known of one web application or site generator, such as a wiki.

The general rules judge any site. An `Application` adds what only holds for one program. Each has a
file in the package `applications`, and the engine gets them all from the plan.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sitecomb.common.model import Head, Hop
from sitecomb.extract.fetched import Fetched

if TYPE_CHECKING:
    from turbohtml import Element

    from sitecomb.links.html import Page

# Gives the hop of a link within the page's site, or None to leave it to the general rules.
LinkRule = Callable[[str], Hop | None]


class Application:
    """Describes one application. A subclass overrides the methods that it has an answer for.

    Every crawl imports every subclass, so its module should compile and import next to nothing.
    """

    generator = ""  # the first word of its pages' generator tag, in lower case
    searches_on_the_server = False  # so a mirror has no use for the page behind its search form

    # These three are asked only about a page with its generator tag.

    def link_rule(self, page: "Page", url: str) -> LinkRule | None:
        """Return the rule that says which of the page's links are actions, views or content."""
        return None

    def amend_page_links(self, page: "Page", lines: list[str]) -> list[str]:
        """Return the page's link lines, with any that it needs added or marked."""
        return lines

    def temporary_nofollow(self, page: "Page", head: Head) -> "Element | None":
        """Return the page's robots tag, if the application has set it and not the site's owner."""
        return None

    # The others are asked on any site, so they must recognise the application themselves.

    def amend_stylesheet_links(self, url: str, lines: list[str]) -> list[str]:
        """Return a stylesheet's link lines, with those that no page needs marked as views."""
        return lines

    def files_of_settings(self, page: "Page") -> list[str]:
        """Return references to the files that are implied by one of the page's `data_blocks`."""
        return []

    def files_of_script(self, source: str, url: str) -> list[str]:
        """Return references to the files whose URLs a script file puts together as it runs."""
        return []

    def explains_script(self, source: str) -> bool:
        """Whether the two methods above name all that the script may load."""
        return False

    def stand_in(self, url: str) -> str | None:
        """Return a harmless file to use in place of an embed whose request acts on the site."""
        return None

    def denies_access(self, body: bytes, fetched: Fetched) -> bool:
        """Whether a page with status 200 is a refusal. Only seeds and nofollow pages are asked."""
        return False

    def button_sign(self, url: str) -> str | None:
        """Return the part of a URL which shows that a member's request for it changes the site."""
        return None


class Applications:
    """Puts each question to all the applications, and combines their answers."""

    def __init__(self, *applications: Application) -> None:
        self._all = applications
        self.by_generator = {each.generator: each for each in applications if each.generator}
        # These two questions come for link after link, so only those with an answer are asked.
        self._with_stand_ins = self._overriding("stand_in")
        self._with_buttons = self._overriding("button_sign")

    def maker_of(self, page: "Page") -> Application | None:
        """Return the application that the page's generator tag names."""
        for meta in page.metas.get("generator", ()):
            name = (meta.attr("content") or "").partition(" ")[0].lower()
            if name in self.by_generator:
                return self.by_generator[name]
        return None

    def link_lines(self, page: "Page") -> list[str]:
        """Return the page's own link lines, and guesses at the files that its settings imply."""
        lines = page.link_lines()
        if not page.data_blocks:
            return lines
        files = (name for each in self._all for name in each.files_of_settings(page))
        return list(dict.fromkeys(lines + page.guess_lines(files)))

    def amend_stylesheet_links(self, url: str, lines: list[str]) -> list[str]:
        for each in self._all:
            lines = each.amend_stylesheet_links(url, lines)
        return lines

    def files_of_script(self, source: str, url: str) -> list[str]:
        return [name for each in self._all for name in each.files_of_script(source, url)]

    def explains_script(self, source: str) -> bool:
        return any(each.explains_script(source) for each in self._all)

    def stand_in(self, url: str) -> str | None:
        for each in self._with_stand_ins:
            if harmless := each.stand_in(url):
                return harmless
        return None

    def denies_access(self, body: bytes, fetched: Fetched) -> bool:
        return any(each.denies_access(body, fetched) for each in self._all)

    def button_sign(self, url: str) -> str | None:
        for each in self._with_buttons:
            if sign := each.button_sign(url):
                return sign
        return None

    def _overriding(self, method: str) -> list[Application]:
        default = getattr(Application, method)
        return [each for each in self._all if getattr(type(each), method) is not default]
