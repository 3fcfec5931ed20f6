"""`--delete`: removing the files that the server no longer has.

A file goes only if the server has answered 404 or 410 for it in this pass. Having lost its link is
not enough, so such a file is asked about first. A file also goes if it has become a folder. Each
removal is noted and published as a download is, so a kill costs nothing, and the file's bytes are
checked once more just before it goes.
"""

from collections.abc import Callable, Iterator

from sitecomb.common import urls
from sitecomb.common.model import TAKEN, Reason, SavedFile
from sitecomb.common.units import show_count
from sitecomb.engine.observer import Observer
from sitecomb.engine.output.base import Ending
from sitecomb.outputs.files import folders
from sitecomb.outputs.files.renaming import Renaming
from sitecomb.outputs.files.store import FileStore
from sitecomb.store import notes
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

_AT_ONCE = 200


class Deletion:
    """Chooses and removes the files that are gone, once a pass has been compared with the last."""

    def __init__(
        self, output: str, store: FileStore, state: State, staging: Staging, most: int | None
    ) -> None:
        """`most` is how many may go. Without it, half of the crawl's files may."""
        self._store, self._state, self._most = store, state, most
        self._output = output
        self._renaming = Renaming(store, state, staging)

    def doubts(self) -> list[str]:
        """List the URLs to ask the server about. It is spared a flood of requests for nothing."""
        gone = self._gone()
        if self._is_too_many(gone):
            return []
        return [file.url for file in gone if not self._state.frontier.find(file.url)]

    def choose(self, observer: Observer) -> list[SavedFile]:
        """Return the files that are to go, and tell the user of those that stay."""
        gone = self._gone()
        if self._is_too_many(gone):
            return self._refuse(len(gone), observer)
        denied, files = self._denied(gone), []
        going = [each for each in gone if each.url in denied or self._is_now_a_folder(each)]
        for file in sorted({*going, *self._redirecting_to_folders()}):
            if self._store.folder.has_bytes(file.path, file.size, file.sha256):
                files.append(file)
            else:
                observer.note(f"kept your {file.path}, which is gone from the server")
        is_over = self._most is not None and len(files) > self._most
        return self._refuse(len(files), observer) if is_over else files

    def run(self, ending: Ending) -> bool:
        """Delete what `choose` says if the pass is complete. False if it had to stop."""
        if not ending.is_crawled or ending.must_stop():
            return False
        files = self.choose(ending.observer)
        if not self._state.get(notes.DELETION_REFUSED):
            folders.remove_lost(self._store, self._state)
        return self._remove(files, ending.must_stop) and self._renaming.run(ending.must_stop)

    def _denied(self, gone: list[SavedFile]) -> set[str]:
        """Return the URLs that the server has said it does not have."""
        frontier = self._state.frontier
        denied = {record.url for record in frontier.ended_as(Reason.MISSING)}
        return denied | {record.as_linked or "" for record in frontier.ended_as(Reason.REMOVED)}

    def _is_now_a_folder(self, file: SavedFile) -> bool:
        """Whether this pass has read a folder in the place of a file that nothing links to."""
        folder = self._state.frontier.find(file.url + "/")
        if folder and folder.reason is Reason.RESULT:
            return any(self._renaming.displaced_by(file))
        return bool(folder and folder.reason is Reason.LISTING)

    def _redirecting_to_folders(self) -> Iterator[SavedFile]:
        """Yield the files whose URLs now lead to a folder that needs their name."""
        query = "SELECT url FROM urls WHERE reason = ? AND detail = url || '/'"
        for (url,) in self._state.db.execute(query, (Reason.REDIRECT.name,)).fetchall():
            file = self._store.saved(url)
            if file and self._store.is_there(file) and any(self._renaming.displaced_by(file)):
                yield file

    def _remove(self, files: list[SavedFile], must_stop: Callable[[], bool]) -> bool:
        """Delete the files, and the folders that they leave empty. False if it had to stop."""
        store = self._store
        for start in range(0, len(files), _AT_ONCE):
            some = files[start : start + _AT_ONCE]
            with self._state.transaction():
                for file in some:
                    store.remove(file.url)
                self._renaming.plan(some)
                store.publisher.note()
            if not store.publisher.wait(0, must_stop):
                return False
            self._state.set(notes.DELETED, self._state.get(notes.DELETED) + len(some))
        return True

    def _gone(self) -> list[SavedFile]:
        """List the files on disk that are gone from the sites of this crawl."""
        frontier, gone = self._state.frontier, self._store.gone()
        origins = frontier.origins() if gone else set()

        def is_wanted(url: str) -> bool:
            # `/a/index.html` has no file of its own while it is equal to `/a/`.
            twins = frontier.find_all(urls.index_pair(url) or ())
            if any(each.reason in TAKEN and not self._store.saved(each.url) for each in twins):
                return True
            record = frontier.find(url)
            return bool(record and record.reason is not Reason.MISSING)

        return [
            file
            for file in gone
            if urls.origin(file.url) in origins
            and self._store.is_there(file)
            and not is_wanted(file.url)
        ]

    def _is_too_many(self, gone: list[SavedFile]) -> bool:
        return len(gone) > max(self._half(gone), self._most or 0)

    def _half(self, gone: list[SavedFile]) -> int:
        state = self._state
        if not gone:
            return 0
        if state.change_counts is None:
            return (len(gone) + state.frontier.count_saved(self._output)) // 2
        return (len(gone) + state.versions.count_remaining(state.get(notes.CONFIG_HASH))) // 2

    def _refuse(self, count: int, observer: Observer) -> list[SavedFile]:
        """Say that so many files are too many to delete, and return none."""
        limit = "half of the files" if self._most is None else f"the limit of {self._most:,}"
        files = show_count(count, "file")
        observer.error(
            f"Deleted nothing: {files} would go, over {limit}; --max-delete {count} allows it"
        )
        self._state.set(notes.DELETION_REFUSED, True)
        return []
