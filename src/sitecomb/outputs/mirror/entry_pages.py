"""Gives a mirror a page at the place of each seed that redirects, and says which file to open."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sitecomb.common import media
from sitecomb.common.layout import BUILT_IN
from sitecomb.common.model import SavedFile
from sitecomb.outputs.files.store import FileStore
from sitecomb.store import notes
from sitecomb.store.files import entry_page, names
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

_LARGEST = 20_000


@dataclass(eq=False)
class EntryPages:
    """Writes the entry pages, and removes them when they are out of date or links are restored."""

    store: FileStore
    state: State
    staging: Staging
    file_of: Callable[[str], SavedFile | None]  # at the end of a URL's redirects

    def update(self, must_stop: Callable[[], bool]) -> None:
        """Bring the page of each seed that redirects up to date, and note the one to open."""
        first = None
        for seed, is_redirect in self.store.conversions.seeds():
            if must_stop():
                return
            if first and not is_redirect:
                continue
            target = self.file_of(seed) if self.store.layout.converts_links else None
            page = target if target and target.type in media.PAGES else None
            path = (self._update(seed, page) if is_redirect else None) or (page and page.path)
            first = first or (path if page and not self._is_entry_page(page) else None)
        with self.state.transaction():
            self.state.set(notes.ENTRY_PAGE, first and str(Path(self.store.folder.on_disk(first))))

    def _update(self, seed: str, target: SavedFile | None) -> str | None:
        """Return the path of the seed's entry page, if it has one."""
        store, old = self.store, self.store.saved(seed)
        if old and store.is_there(old) and not self._is_entry_page(old):
            # The seed was a page on an earlier night, and that copy is not ours to replace.
            return None
        name = names.in_tree if store.layout.name == "tree" else names.by_type
        place = names.for_browsers(name(seed, media.HTML, None), seed, media.HTML.mime)
        is_free = old or not store.folder.exists("/".join((*place.folders, place.name)))
        # `/docs` leads to `/docs/`, where anyone would look.
        is_needed = target and target.url not in (seed, seed + "/")
        with self.state.transaction():
            path = None
            if target and is_needed and is_free and store.layout.name in BUILT_IN:
                if not old:
                    store.reserve(seed, place)
                own = store.saved(seed)
                assert own
                body = entry_page.leading_to(names.reference(own.path, target.path))
                Path(staged := self.staging.new_path()).write_bytes(body)
                file = SavedFile(seed, "", len(body), hashlib.sha256(body).hexdigest(), "text/html")
                path, _ = store.place(file, place, staged)
            elif old:
                store.remove(seed)
            store.publisher.note()
        return path

    def _is_entry_page(self, file: SavedFile) -> bool:
        folder = self.store.folder
        if file.size > _LARGEST or not folder.has_bytes(file.path, file.size, file.sha256):
            return False
        return entry_page.target_of(Path(folder.on_disk(file.path)).read_bytes()) is not None
