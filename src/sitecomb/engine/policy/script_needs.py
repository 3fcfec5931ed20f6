"""Resolves what a script file names relative to its page, which a parser cannot know.

An import such as `lib/a.js` goes by an import map, and a worker's URL by the page's address. A map
counts for the whole crawl, whichever comes first, the map or the script.
"""

from collections.abc import Callable, Iterable

from sitecomb.common import media, urls
from sitecomb.common.model import Document, Hop
from sitecomb.engine.policy.named_pages import NamedPages
from sitecomb.engine.policy.plan import Plan
from sitecomb.links.references import resolve_all
from sitecomb.links.script_needs import Needs, mapped
from sitecomb.rules.scope import Scope
from sitecomb.store import notes
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

# For the names with one first segment. An ordinary site has one folder, and a few importers.
_MOST_FOLDERS, _MOST_IMPORTERS = 20, 1_000
_LONGEST_CHAIN = 50


class ScriptNeeds:
    """Joins what pages say with what their scripts name."""

    def __init__(
        self, plan: Plan, state: State, scope: Scope, replay: Callable[[Iterable[int]], None]
    ) -> None:
        """`replay` has the links of those records followed again."""
        self._state, self._replay, self._logins = state, replay, plan.job.logins
        self._is_wanted = plan.pages.takes_assets
        keeps_pages = plan.recorder or any(o.saves_files and o.takes_assets for o in plan.outputs)
        self._must_tell = bool(keeps_pages) and not plan.job.render
        self.named = NamedPages(plan, state, scope, replay)

    def complete(self, record: Record, document: Document, lines: list[str]) -> list[str]:
        """Return all the links of a page or a script, and note what others may need of it."""
        if not self._is_wanted:
            return lines
        if (
            lines
            and document.type.mime in media.SCRIPTS
            and (moved := self._state.get(notes.MOVED_IMPORTS))
        ):
            lines = [each for line in lines for each in _as_mapped(line, moved)]
        if not document.script_needs:
            return lines
        needs, is_page = Needs.unpack(document.script_needs), document.type.family == "page"
        for name, folder in needs.prefixes:
            (self._add_moved if urls.is_web(name) else self._add_prefix)(name, folder)
        found = self._resolve(needs.bare, None if is_page else record)
        lines = lines + resolve_all(found, record.url, None, Hop.GUESS)
        # A script may ask for an address on a click, and with a login that may change the site.
        is_wary = needs.data and self._logins and self._logins.apply_to(record.url)
        if of_page := [*needs.of_page, *(() if is_wary else needs.data)]:
            page = record if is_page else self._page_of(record)[0]
            lines += resolve_all(of_page, page.url, None, Hop.GUESS)
        if self._must_tell and (unknown := needs.unknown or (is_wary and needs.data[0])):
            self._must_tell = False
            told = f"{unknown[:100]}, which a script asks for in {record.url[:200]}"
            self._state.set(notes.LOADS_MORE, self._state.get(notes.LOADS_MORE) or told)
        return lines

    def named_pages(
        self, record: Record, document: Document
    ) -> tuple[list[Record], tuple[Record, Document, list[str]] | None]:
        """Return the scripts to read for pages, and a page with the links that scripts give it."""
        needs = Needs.unpack(document.script_needs or "")
        tasks = self.named.menu_tasks(record, needs) if needs.menus else []
        if not needs.pages:
            return tasks, None
        is_page = document.type.family == "page"
        page, linking = (record, document) if is_page else self._page_of(record)
        if linking is None:
            return tasks, None
        # The trap rules have judged the page by its own links.
        linking = linking._replace(text_hash=None, link_hash=None)
        return tasks, (page, linking, self.named.lines_for(record, page, needs))

    def _add_moved(self, old: str, folder: str) -> None:
        moved = self._state.get(notes.MOVED_IMPORTS)
        if [old, folder] not in moved and len(moved) < _MOST_FOLDERS:
            self._state.set(notes.MOVED_IMPORTS, [*moved, [old, folder]])
            self._replay(
                {each.parent for each in self._state.frontier.in_folder(old) if each.parent}
            )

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
            found += (url for name in names for url in mapped(name, note["prefixes"]))
        return found

    def _note(self, name: str) -> tuple[notes.Note[notes.Imports], notes.Imports]:
        key = notes.IMPORTS.of(urls.digest(name.partition("/")[0]))
        return key, self._state.get(key)

    def _page_of(self, record: Record) -> tuple[Record, Document | None]:
        """Return the page that led to a script, with no document if there is no such page."""
        for _ in range(_LONGEST_CHAIN):
            if not record.parent:
                break
            record = self._state.frontier.get(record.parent)
            document = self._state.document(record.url)
            if document and document.type.family == "page":
                return record, document
        return record, None


def _as_mapped(line: str, moved: list[tuple[str, str]]) -> list[str]:
    """Return an import's lines. Its own URL becomes a guess, for pages that lack the map."""
    others = mapped(line[1:], moved)
    return [Hop.GUESS + url for url in (line[1:], *others)] if others else [line]
