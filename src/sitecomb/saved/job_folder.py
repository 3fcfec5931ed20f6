"""Picks the one copy of each URL that is read from a job's folder.

The folder may hold a URL several times. A mirror's file then stands for it, unless the archive has
a newer version. Next come the archive's newest capture, a corpus's record and the Markdown, in that
order, as text has lost the anchors.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sitecomb.common.errors import UsageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.saved.items import Item
from sitecomb.saved.kinds import FileKind
from sitecomb.saved.state_facts import StateFacts, folders_of, holds_state
from sitecomb.saved.walk import LocalFile, MirroredFile
from sitecomb.store import reader

if TYPE_CHECKING:
    from sitecomb.saved.mirror.reader import MirrorReader


def is_job_folder(path: Path) -> bool:
    """Whether it has a crawl's state, and folders that its outputs have filled."""
    with suppress(UsageError):
        if holds_state(path / OWN_FOLDER):
            return bool(set(reader.read(path, folders_of).values()) - {path.resolve()})
    return False


class SortedFiles:
    """Sorts a source's files by what they hold."""

    def __init__(self, facts: StateFacts | None) -> None:
        self._outdated = facts.outdated if facts else ()
        self._results = facts.results if facts else ()
        self._originals: list[LocalFile] = []
        self.packed = {FileKind.ARCHIVE: list[str](), FileKind.CORPUS: list[str]()}
        self.markdown: list[LocalFile] = []
        self.others: list[LocalFile] = []  # the results of other outputs, and the user's own files

    @property
    def originals(self) -> list[LocalFile]:
        """These are a mirror's current files, and the folders that cannot be read."""
        outdated = self._outdated if self.packed[FileKind.ARCHIVE] else ()
        return [file for file in self._originals if file.url not in outdated]

    def users_own(self, folder: Path) -> Iterator[LocalFile]:
        """Yield the other files, less the results that the job has written into its folder."""
        for file in self.others:
            if Path(file.path).parent != folder or file.sha256() not in self._results:
                yield file

    def add(self, file: LocalFile, kind: FileKind) -> None:
        """Put a file with those of its sort."""
        if file.saved and file.saved.mirror.is_text:
            self.markdown.append(file)
        elif file.is_packed(kind):
            self.packed[kind].append(file.path)
        else:
            (self._originals if file.saved or file.error else self.others).append(file)


def with_its_url(file: LocalFile, mirrors: Sequence["MirrorReader"]) -> LocalFile:
    """Ask the state about a file that the manifest lacks, as it does while a crawl runs."""
    if file.saved:
        return file
    path = Path(file.path)
    for mirror in (each for each in mirrors if each.root in path.parents):
        within = path.relative_to(mirror.root).as_posix()
        if (saved := mirror.file_at(within)) and not mirror.is_sidecar(within):
            return file._replace(saved=MirroredFile(saved, mirror))
    return file


def first_copies(copies: Iterable[LocalFile | Item | None]) -> Iterator[LocalFile | Item | None]:
    """Yield the first copy of each URL that is not outdated, and a pause for each other one."""
    met = set[str]()
    for copy in copies:
        if copy and copy.url not in met and not (isinstance(copy, Item) and copy.is_outdated):
            met.add(copy.url)
            yield copy
            continue
        if isinstance(copy, Item):
            copy.discard()
        yield None
