"""`--names`: gives files the server's own names, where the file system can hold them.

The parsers propose a portable place for every file. It is changed here, as only the state knows
which files come from a listing, and which names their folders already have.
"""

import re
from functools import cached_property, lru_cache
from pathlib import Path

from sitecomb.common import urls
from sitecomb.common.model import Facts, Place, Role, SavedFile, Task
from sitecomb.common.patterns import lazy_regex
from sitecomb.outputs.files.store import FileStore
from sitecomb.store import notes
from sitecomb.store.files import names
from sitecomb.store.files.listed_folders import ListedFolder
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

_NO_FACTS = Facts()
_FOLDERS_REMEMBERED = 1_024
_ROOM_FOR_A_NAME = "/" + "x" * 255
_WGET_FOLDER = lazy_regex(r"([\w.-]+)[:+](\d+)")  # with a plus on Windows


class Naming:
    """Chooses between a file's exact and its portable place."""

    def __init__(
        self,
        store: FileStore,
        state: State,
        rule: str | None,
        cut: int | None,
        hosts: dict[str, str],
    ) -> None:
        """`rule` and `cut` are --names and --cut-dirs. `hosts` are as from `wget_folders`."""
        self._store, self._state, self._rule, self._hosts = store, state, rule, hosts
        self._is_tree = store.layout.name == "tree" or cut is not None
        self._keeps_names = self._is_tree or store.layout.name == "type"
        self._skipped = 0 if cut is None else 1 + cut
        self._exact_folders = lru_cache(_FOLDERS_REMEMBERED)(self._choose_folders)
        self._is_in_a_listing = lru_cache(_FOLDERS_REMEMBERED)(self._look_for_a_listing)

    def place_of(self, task: Task | Record, place: Place, file: SavedFile | None = None) -> Place:
        """Return where a file goes, given its portable place."""
        is_listed = self._rule != "portable" and self._keeps_names and self._is_listed(task)
        if not (is_listed or self._rule == "exact"):
            folders = self._as_on_disk(place.folders)
            return place if folders is place.folders else place._replace(folders=folders)
        url, name = task.url, names.own(task.url)
        folders = self._exact_folders(urls.folder(url)) if self._is_tree else place.folders
        place = place._replace(folders=folders, is_exact=True)
        if name in ("", place.name) or urls.query(url):
            return place
        is_suggested = not is_listed and file and _is_named_by_a_header(file)
        has_new_ending = not self._is_tree and place.name != names.portable(name)
        if is_suggested or has_new_ending or not self._holds(name):
            return place
        place = place._replace(name=name, spare_name=names.spare(name, url))
        if file and self._store.layout.converts_links:
            return names.for_browsers(place, url, file.type)
        return place

    def note_listing(self, url: str, *, is_empty: bool) -> None:
        """Record the folder of a listing that has been read, within a transaction."""
        self._has_listings = True
        self._is_in_a_listing.cache_clear()
        if self._is_tree:
            folder = url.partition("?")[0].removesuffix("/") + "/"
            choose = self._portable_folders if self._rule == "portable" else self._exact_folders
            number = self._state.get(notes.PASS)
            self._store.listed_folders.save(
                ListedFolder("/".join(choose(folder)), url, is_empty, number)
            )

    @cached_property
    def _has_listings(self) -> bool:
        return bool(self._store.listed_folders)

    def _is_listed(self, task: Task | Record) -> bool:
        if task.role is Role.LISTED or task.facts != _NO_FACTS or not task.url.startswith("http"):
            return True
        # A page's link to a file may be followed before the file's own listing is read.
        return self._has_listings and self._is_in_a_listing(urls.folder(task.url))

    def _look_for_a_listing(self, folder: str) -> bool:
        """Whether the nearest folder that has been read, at or above this one, is a listing."""
        while folder.count("/") > 2:
            if document := self._state.document(folder) or self._state.document(folder[:-1]):
                return document.is_listing
            folder = folder[: folder.rindex("/", 0, -1) + 1]
        return False

    def _portable_folders(self, folder: str) -> tuple[str, ...]:
        return self._as_on_disk(names.folders(folder)[self._skipped :])

    def _choose_folders(self, folder: str) -> tuple[str, ...]:
        """Return the path of a server's folder. One that has a portable name already keeps it."""
        portable = self._portable_folders(folder)
        chosen = list(portable[:1] if self._skipped == 0 else ())
        for url, name in names.own_folders(folder)[max(self._skipped - 1, 0) :]:
            usual = names.portable_folder(name)
            is_exact = self._holds(name) and not (
                name != usual and self._is_at(url, *chosen, usual)
            )
            chosen.append(name if is_exact else usual)
        if tuple(chosen) == portable or self._is_at(folder, *portable):
            return portable
        has_room = self._store.file_system.has_room_for("/".join(chosen) + _ROOM_FOR_A_NAME)
        return tuple(chosen) if has_room else portable

    def _is_at(self, folder: str, *steps: str) -> bool:
        """Whether the files of a server's folder have been saved under this path."""
        first = self._store.conversions.first_below(folder, self._store.layout.name)
        return bool(first and first[1].startswith("/".join((*steps, ""))))

    def _holds(self, name: str) -> bool:
        return names.is_portable(name) or self._store.file_system.holds(name)

    def _as_on_disk(self, folders: tuple[str, ...]) -> tuple[str, ...]:
        """Use the folder that wget has made for the host, if there is one."""
        if folders and (name := self._hosts.get(folders[0])):
            return (name, *folders[1:])
        return folders


def wget_folders(home: Path) -> dict[str, str]:
    """Return the folders `host:8080`, by our name `host_8080`, unless that is there too."""
    found = {each.name for each in home.iterdir()}
    theirs = filter(None, map(_WGET_FOLDER.fullmatch, found))
    pairs = ((f"{match[1]}_{match[2]}", match[0]) for match in theirs)
    return {ours: name for ours, name in pairs if ours not in found}


def count_renamed(state: State, output: str, layout: str, cut: int | None) -> int:
    """Count this pass's files in a tree whose URLs have a path that is not theirs on disk."""
    position = state.db.dialect.position
    below = "path" if cut is not None else f"substr(path, {position}(path, '/'))"
    # Nearly every path is the end of its URL, which the database sees far sooner.
    query = (
        "SELECT url, path, size, sha256, type, headers FROM files f WHERE store = ? AND layout = ? "
        f"AND (substr(url, length(url) - length({below}) + 1) != {below} "
        f"OR {position}(path, ?) > 0) "
        f"AND url NOT LIKE ? AND {position}(url, ?) = 0 "
        "AND EXISTS (SELECT 1 FROM urls u WHERE u.url = f.url)"
    )
    files = map(SavedFile._make, state.db.stream(query, (output, layout, "%", "%/", "?")))
    return sum(_is_renamed(file, cut) for file in files)


def _is_renamed(file: SavedFile, cut: int | None) -> bool:
    *folders, name = file.path.split("/")[cut is None :]
    own_folders = [own for _, own in names.own_folders(urls.folder(file.url))[cut:]]
    is_own = name == names.own(file.url) or (_is_named_by_a_header(file) and _has_no_mark(name))
    return folders != own_folders or not is_own


def _is_named_by_a_header(file: SavedFile) -> bool:
    return "filename" in (file.headers or "")


def _has_no_mark(name: str) -> bool:
    """Whether a name shows neither an escape nor a digest."""
    return not re.search(r"%[0-9A-F]{2}|~[0-9a-f]{8}", name)
