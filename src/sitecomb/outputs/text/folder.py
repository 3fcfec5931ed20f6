"""The folder of `text`: a .md file for each record, with links that lead to the other files.

Every file is named before any is written, so each is written once. They are staged and published
as downloads are, so a kill costs nothing and a file that the user has edited is never replaced.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

from sitecomb.common import media, urls
from sitecomb.common.model import TAKEN, Place, SavedFile
from sitecomb.config.job import Job
from sitecomb.engine.output.base import Ending
from sitecomb.engine.output.results import Results
from sitecomb.extract.markdown.links import relink
from sitecomb.outputs.files.storage import FileStorage
from sitecomb.outputs.text.local_deletion import LocalDeletion
from sitecomb.outputs.text.records import Corpus, CorpusRecord
from sitecomb.outputs.text.writers import as_markdown
from sitecomb.store.files import names
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

_REPLACED_ENDING = re.compile(r"(?<=.)\.(?:x?html?|md)\Z", re.IGNORECASE)
_AT_ONCE = 100
_MOST_UNPUBLISHED = 1_000
_REMEMBERED = 20_000
_REMEMBERED_LINKS = 4_000
_T = TypeVar("_T")


class TextFolder(FileStorage):
    """Fills the folder from the committed rows, when a run ends."""

    def __init__(
        self, job: Job, output: str, home: Path, state: State, worker: int, staging: Staging
    ) -> None:
        super().__init__(output, home, state, worker, staging)
        self._job = job

    def delete_gone(self, most: int | None) -> None:
        super().delete_gone(most)
        if paths := self._job.paths:
            parts = self._name, self.store, self._state, self.staging, most
            self.deletion = LocalDeletion(paths, *parts)

    def can_reuse(self, *_: object) -> bool:
        """Say that a 304 will do, as a missing file is written again from its row."""
        return True

    def lacks(self, url: str) -> bool:
        return False

    def commit(self, *_: object) -> None:
        """Do nothing until the run ends."""

    def finish(self, ending: Ending) -> bool:
        self._ending = ending
        corpus = Corpus(
            Results(self._job, self._state, self._name, ending.observer, ending.name_of)
        )
        self._owners = corpus.owners
        self._path_of = lru_cache(maxsize=_REMEMBERED)(self._find)
        # The files of one folder share most of their links.
        self._link = lru_cache(maxsize=_REMEMBERED_LINKS)(self._reference)
        with self._state.transaction():
            for alias in corpus.owners:
                self.store.remove(alias)
            self.store.publisher.note()
        self.store.publisher.wait(0)
        # This goes first, so that no file is left with a link to one that has gone.
        is_deleted = self.deletion is None or self.deletion.run(ending)
        self._in_batches(self._name_file, corpus.urls())
        self._in_batches(self._write_file, iter(corpus))
        self.store.publisher.wait(0)
        return super().finish(ending) and is_deleted

    def _in_batches(self, step: Callable[[_T], None], items: Iterator[_T]) -> None:
        for first in items:
            with self._state.transaction():
                for item in chain([first], islice(items, _AT_ONCE - 1)):
                    step(item)
                self.store.publisher.note()
            self.store.publisher.wait(_MOST_UNPUBLISHED)

    def _name_file(self, url: str) -> None:
        if not self.store.saved(url):
            self.store.reserve(url, self._place_of(url))

    def _write_file(self, record: CorpusRecord) -> None:
        saved, values = self.store.saved(record.url), record.as_dict()
        assert saved
        folder = saved.path[: saved.path.rfind("/") + 1]

        def locate(target: str) -> str | None:
            return self._link(folder, target if "://" in target else _beside(record.url, target))

        # Each copy of a large page is let go as soon as the next is made.
        del values["text"]
        values["markdown"] = relink(values.pop("markdown"), locate)
        data = as_markdown(values).encode()
        sha256 = hashlib.sha256(data).hexdigest()
        if not self.store.holds(record.url, sha256):
            with open(staged := self.staging.new_path(), "wb") as stream:
                stream.write(data)
            file = SavedFile(record.url, "", len(data), sha256, "text/markdown")
            path, in_the_way = self.store.place(file, self._place_of(record.url), staged)
            if in_the_way:
                self._ending.observer.note(f"kept your {in_the_way}; the site's text is in {path}")

    def _place_of(self, url: str) -> Place:
        if urls.is_web(url):
            place = names.in_tree(url, media.UNKNOWN, None)
            path = "/".join((*place.folders, place.name))
        else:
            source = Path(os.path.abspath(url))
            tops = (Path(os.path.abspath(each)).parent for each in self._job.paths)
            top = next((each for each in tops if each in source.parents), source.parent)
            path = source.relative_to(top).as_posix()
        return names.at(_REPLACED_ENDING.sub("", path) + ".md", url)

    def _reference(self, folder: str, target: str) -> str | None:
        path = self._path_of(target)
        return path and names.reference(folder, path)

    def _find(self, target: str) -> str | None:
        """Return the file of the record that a link leads to, through redirects and aliases."""
        frontier = self._state.frontier
        if urls.is_web(target):
            spellings = [self._ending.name_of(target) or target, *(urls.index_pair(target) or ())]
        else:
            tops = self._job.paths if target.startswith("/") else ()
            paths = [target, *(os.path.normpath(f"{top}{target}") for top in tops)]
            spellings = [each for p in paths for each in (p, os.path.join(p, "index.html"))]
        for url in spellings:
            record = frontier.find_final(url)
            url = record.url if record else url
            saved = self.store.saved(self._owners.get(url, url))
            # A page that failed tonight keeps its file, and the links to it.
            if saved and ((record and record.reason in TAKEN) or self.store.is_there(saved)):
                return saved.path
        return None


def _beside(source: str, link: str) -> str:
    """Return the path that a link in a local file names."""
    return os.path.normpath(os.path.join(os.path.dirname(source), unquote(link)))
