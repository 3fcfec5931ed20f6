"""Resolves what a script file names relative to its page, which a parser cannot know.

An import such as `lib/a.js` goes by an import map, and a worker's URL by the page's address. A map
counts for the whole crawl, whichever comes first, the map or the script.
"""

from collections.abc import Callable, Iterable
from typing import Any

from sitecomb import urls
from sitecomb.engine.policy.plan import Plan
from sitecomb.model import Document, Hop
from sitecomb.read.references import resolve_all
from sitecomb.read.script_needs import Needs
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

# The note that names a document whose scripts load more than can be seen without a browser.
LOADS_MORE = "loads_more"
# For the names with one first segment. An ordinary site has one folder, and a few importers.
_MOST_FOLDERS, _MOST_IMPORTERS = 20, 1_000
_LONGEST_CHAIN = 50


class ScriptNeeds:
    """Joins the import maps of pages with the imports of scripts."""

    def __init__(self, plan: Plan, state: State, replay: Callable[[Iterable[int]], None]) -> None:
        """`replay` has the links of those records followed again."""
        self._state, self._replay = state, replay
        self._is_wanted = plan.pages.takes_assets
        keeps_pages = plan.recorder or any(o.saves_files and o.takes_assets for o in plan.outputs)
        self._must_tell = bool(keeps_pages) and not plan.job.render

    def lines_for(self, record: Record, document: Document) -> list[str]:
        """Return the further links of a page or a script, and note what others may need of it."""
        if not (document.script_needs and self._is_wanted):
            return []
        needs = Needs.unpack(document.script_needs)
        if needs.loads_more and self._must_tell:
            self._must_tell = False
            self._state.set(LOADS_MORE, self._state.get(LOADS_MORE) or record.url)
        for name, folder in needs.prefixes:
            self._add_prefix(name, folder)
        found = self._resolve(needs.bare, record if document.type.family != "page" else None)
        lines = resolve_all(found, record.url, None, Hop.GUESS)
        if needs.of_page:
            lines += resolve_all(needs.of_page, self._page_of(record), None, Hop.GUESS)
        return lines

    def _add_prefix(self, name: str, folder: str) -> None:
        key, note = self._note(name)
        if [name, folder] not in note["prefixes"] and len(note["prefixes"]) < _MOST_FOLDERS:
            note["prefixes"].append([name, folder])
            self._state.set(key, note)
            self._replay(note["importers"])

    def _resolve(self, imports: list[str], script: Record | None) -> list[str]:
        """Return the imports' URLs by the maps so far. A script may have to wait for another."""
        found: list[str] = []
        by_segment: dict[str, list[str]] = {}
        for each in imports:
            by_segment.setdefault(each.partition("/")[0], []).append(each)
        for segment, names in by_segment.items():
            key, note = self._note(segment)
            importers = note["importers"]
            if script and script.id not in importers and len(importers) < _MOST_IMPORTERS:
                importers.append(script.id)
                self._state.set(key, note)
            for prefix, folder in note["prefixes"]:
                found += (folder + n.removeprefix(prefix) for n in names if n.startswith(prefix))
        return found

    def _note(self, name: str) -> tuple[str, dict[str, list[Any]]]:
        key = f"imports {urls.digest(name.partition('/')[0])}"
        return key, self._state.get(key) or {"prefixes": [], "importers": []}

    def _page_of(self, record: Record) -> str:
        """Return the URL of the page that led to a script."""
        for _ in range(_LONGEST_CHAIN):
            if not record.parent:
                break
            record = self._state.frontier.get(record.parent)
            document = self._state.document(record.url)
            if document and document.type.family == "page":
                break
        return record.url
