"""Finds the results in what the user names, and the state that goes with them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sitecomb.common.errors import UsageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.saved import archives
from sitecomb.saved.archives import Archive
from sitecomb.saved.base import Collection, Redirect, Saved
from sitecomb.saved.dating import Passes
from sitecomb.saved.folders import PlainFolder
from sitecomb.saved.mirrors import Mirror
from sitecomb.saved.records import Records
from sitecomb.store import reader

# Where a job puts the results of `get`, `archive` and `text`, under its own folder.
_USUAL_NAMES = ("files", "archive", "text")


class Source:
    """Holds all that is saved in the folder of an output, a job or a state, or in an archive."""

    def __init__(self, paths: list[Path], records: Records | None) -> None:
        """`paths` are folders and archive files. `open` finds them."""
        self.paths = [path for path in dict.fromkeys(paths) if path.exists()]
        self.seeds = records.seeds if records else []
        self.passes = records.passes if records else Passes()
        self.has_state = records is not None
        self.state_error: str | None = None
        self._redirects = records.redirects if records else {}
        self.mirrors: list[Mirror] = []
        packages = [path for path in self.paths if not path.is_dir()]
        for folder in filter(Path.is_dir, self.paths):
            self.mirrors += filter(None, [mirror := Mirror(folder, records)])
            # An archive that `get` downloaded is a file like any other.
            names = filter(archives.NAME.fullmatch, sorted(os.listdir(folder)))
            packages += filter(Path.is_file, (folder / n for n in names if not mirror.has(n)))
        self.archive = Archive(packages, self.passes) if packages else None

    @classmethod
    def open(cls, given: Path) -> "Source":
        """Read what the path names. If its state cannot be read, `state_error` says why."""
        with _reading(given):
            if not given.is_dir():
                given.stat()
                return cls([given], None)
            given, errors = given.resolve(), list[str]()
            folders = [given, *(given / name for name in _USUAL_NAMES)]
            if records := _records_in(given, errors):
                folders += records.folders.values()
            elif (of_job := _records_in(given.parent, errors)) and given in of_job.folders.values():
                records = of_job
            source = cls(folders, records)
            source.state_error = next(iter(errors), None)
            return source

    @classmethod
    def of(cls, records: Records) -> "Source":
        """Read the folders that a state names."""
        with _reading("the crawl's output"):
            return cls(list(records.folders.values()), records)

    def latest(self) -> list[Saved]:
        """Return the answers for a visitor today. Of several for a URL, the best is first."""
        files = [each for mirror in self.mirrors for each in mirror.latest()]
        redirects = [Redirect(*pair) for pair in self._redirects.items()]
        # An archive has the headers too, and a file stays when its URL has become a redirect. Of
        # URLs that differ by a cache buster, the last has the latest time.
        return [*(self.archive.latest() if self.archive else ()), *redirects, *reversed(files)]

    def collection(self) -> Collection | None:
        """Return the one that is most like the site's files: a mirror, an archive, or Markdown."""
        mirrors = sorted(self.mirrors, key=lambda mirror: mirror.is_text)
        if mirrors and not (mirrors[0].is_text and self.archive):
            return mirrors[0]
        if self.archive or not self.paths:
            return self.archive
        is_ours = any((self.paths[0] / name).exists() for name in (OWN_FOLDER, "state.db"))
        return None if is_ours or self.passes.ends else PlainFolder(self.paths[0])


@contextmanager
def _reading(given: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot read {error.filename or given}: {error.strerror}") from None


def _records_in(folder: Path, errors: list[str]) -> Records | None:
    if not any(os.path.isfile(place / "state.db") for place in (folder / OWN_FOLDER, folder)):
        return None
    try:
        return reader.read(folder, Records.of)
    except UsageError as error:
        errors.append(str(error))
        return None
