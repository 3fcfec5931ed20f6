"""`--delete` for a folder that is made from files on this machine, where there is no one to ask."""

from collections.abc import Sequence
from pathlib import Path

from sitecomb.common import urls
from sitecomb.common.model import SavedFile
from sitecomb.engine.output.base import Ending
from sitecomb.outputs.files.deletion import Deletion
from sitecomb.outputs.files.store import FileStore
from sitecomb.store.staging import Staging
from sitecomb.store.state import State


class LocalDeletion(Deletion):
    """Removes the file of each document that the sources, read whole, no longer hold."""

    def __init__(
        self,
        sources: Sequence[str | Path],
        output: str,
        store: FileStore,
        state: State,
        staging: Staging,
        most: int | None,
    ) -> None:
        super().__init__(output, store, state, staging, most)
        self._tops = {Path(each).absolute() for each in sources}

    def doubts(self) -> list[str]:
        return []

    def run(self, ending: Ending) -> bool:
        # What could not be read may hold the documents that seem to be gone.
        return super().run(ending) if ending.is_whole else ending.is_crawled

    def _denied(self, gone: list[SavedFile]) -> set[str]:
        return {file.url for file in gone}

    def _gone(self) -> list[SavedFile]:
        """List the files that this run has not met, and that may have come from its sources."""
        met = (url for (url,) in self._state.db.stream("SELECT url FROM urls", ()))
        origins = {urls.origin(url) for url in met if urls.is_web(url)}
        return [
            file
            for file in self._store.unmet()
            if self._store.is_there(file)
            and (
                urls.origin(file.url) in origins
                if urls.is_web(file.url)
                else not self._tops.isdisjoint(Path(file.url).absolute().parents)
            )
        ]
