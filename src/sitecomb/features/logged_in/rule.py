"""Tells the engine which links a logged-in crawl may follow."""

import re
from typing import TYPE_CHECKING

from sitecomb.common import urls
from sitecomb.common.model import Facts, Hop, Role
from sitecomb.config.job import Job
from sitecomb.engine.policy.extensions import SafetyRule
from sitecomb.features.logged_in.buttons import button_sign, note_of
from sitecomb.links import Link
from sitecomb.rules import parameters
from sitecomb.rules.selection import Patterns
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

if TYPE_CHECKING:
    from sitecomb.links.html import Page

_NO_FACTS = Facts()


class LoggedInRule(SafetyRule):
    """Refuses buttons where the job's login is sent, except to what `--safe` matches."""

    def __init__(self, job: Job) -> None:
        self._logins, self._safe = job.logins, Patterns(job.safe)
        self._dropped = job.drop_param
        folders = (seed.removesuffix("index.html") for seed in job.seeds)
        self._named = frozenset(folder for folder in folders if folder.endswith("/"))

    def mark(self, pages: list["Page"], url: str, lines: list[str]) -> list[str]:
        from sitecomb.features.logged_in import marks

        return marks.mark(pages, url, lines)

    def remember(self, state: State, lines: list[str]) -> None:
        for line in lines:
            if line[0] == Hop.BUTTON:
                state.set(note_of(parameters.without(line[1:], self._dropped)), True)

    def may_follow(self, page: Record, link: Link) -> bool | None:
        hop, url = link.hop, link.url
        if not self.applies_to(url):
            return None
        is_named = hop is Hop.REDIRECT and page.role >= Role.FORWARDED
        is_listed = hop in (Hop.FILE, Hop.FOLDER)
        is_listed |= link.facts != _NO_FACTS and not urls.query(url)
        is_button = hop is Hop.ACTION or (not (is_named or is_listed) and self.has_sign(url))
        return self.is_safe(url) if is_button else None

    def needs_all_parameters(self, url: str) -> bool:
        # A parameter may be the only sign of a button.
        return self.applies_to(url) and self.has_sign(url)

    def applies_to(self, url: str) -> bool:
        """Whether a request for the URL could act in the user's name."""
        return self._logins.can_act_at(url)

    def is_safe(self, url: str) -> bool:
        """Whether the user has said that the URL changes nothing."""
        return self._safe.match(url)

    def has_sign(self, url: str) -> bool:
        """Whether the URL has a sign of a button, other than in a folder that the user named."""
        if not button_sign(url):
            return False
        folders = (url[: slash.end()] for slash in re.finditer("/", url.partition("?")[0]))
        named = max(filter(self._named.__contains__, folders), key=len, default="")
        return bool(button_sign(url, named.count("/") - 3 if named else 0))
