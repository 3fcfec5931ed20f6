"""Takes from a crawl's state what it adds to the saved results, so that the state can be closed."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.common.errors import UsageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.common.model import Reason, SavedFile
from sitecomb.saved.dating import Passes
from sitecomb.store import reader
from sitecomb.store.database import marks
from sitecomb.store.files import manifest
from sitecomb.store.files.conversions import Conversion
from sitecomb.store.files.publisher import Move, moves_in
from sitecomb.store.reader import Snapshot
from sitecomb.store.run_log import JobInfo, RunHistory
from sitecomb.store.warc_index import FiledRecord, WarcIndex

_WITH_FILES = ("get", "text")
_CONVERSIONS = f"SELECT {', '.join(Conversion._fields)} FROM conversions"
_CONVERSIONS_AT_ONCE = 50
# A filter of `get` alone can leave a file as it was.
_OUTDATED = """
SELECT d.url FROM documents d JOIN files f ON f.url = d.url AND f.store = 'get'
LEFT JOIN conversions c ON c.path = f.path
WHERE EXISTS (SELECT 1 FROM records r WHERE r.url = d.url AND r.source = d.sha256)
GROUP BY d.url HAVING max(CASE WHEN coalesce(c.fetched, f.sha256) = d.sha256 THEN 1 ELSE 0 END) = 0
"""

# Gives the row of the file at a path, if its links are converted.
ConversionLookup = Callable[[str], Conversion | None]


class FileRow(NamedTuple):
    """Describes a file that a folder has now."""

    file: SavedFile
    layout: str
    saved_at: float
    is_dated: bool  # if not, `saved_at` is only a time by which it was saved


class Unpublished(NamedTuple):
    """Holds a move that a running or killed crawl has committed, and may not have made."""

    move: Move
    staged: str | None  # under the output folder


@dataclass(frozen=True, kw_only=True)
class StateFacts:
    """Holds what a state says of all its URLs, or of some."""

    state_folder: Path
    seeds: list[str]
    folders: dict[str, Path]  # by output
    files: dict[str, list[FileRow]]  # by output; after a kill, the manifest lacks some of them
    unpublished: dict[str, list[Unpublished]]
    conversions: dict[str, Conversion]
    redirects: dict[str, str]
    passes: Passes
    results: set[str]  # the digests of the lists and reports that a job has written
    outdated: set[str]  # the URLs whose newest version is in the archive, and not in the mirror
    only: Sequence[str] = ()  # the URLs that were read, if not all
    archived: Sequence[FiledRecord] = ()  # the records that hold their bodies

    @classmethod
    def of(
        cls, snapshot: Snapshot, only: Sequence[str] = (), *, with_passes: bool = True
    ) -> "StateFacts":
        """Read them. Given URLs, read only what concerns their versions."""
        state, job = snapshot.state, JobInfo.of(snapshot.state)
        where, values = f" WHERE url IN ({marks(len(only))})" if only else "", tuple(only)
        files, last_run = dict[str, list[FileRow]](), RunHistory.of(state).updated or 0.0
        query = (
            f"SELECT {', '.join(SavedFile._fields)}, layout, saved_at, is_dated, store FROM files"
        )
        for *file, layout, saved_at, is_dated, store in state.db.stream(query + where, values):
            row = FileRow(SavedFile(*file), layout, saved_at or last_run, bool(is_dated))
            files.setdefault(store or "get", []).append(row)
        of_files = where and f" WHERE path IN (SELECT path FROM files{where})"
        query = _CONVERSIONS + of_files
        has_both = not only and "get" in files and "archive" in job.folders
        return cls(
            state_folder=snapshot.folder,
            seeds=list(filter(urls.is_web, job.seeds)),
            folders=folders_of(snapshot),
            files=files,
            unpublished={name: list(_unpublished(snapshot, name)) for name in _WITH_FILES},
            conversions={row[0]: Conversion(*row) for row in state.db.stream(query, values)},
            redirects={} if only else _redirects(snapshot),
            passes=Passes.of(state, only) if with_passes else Passes(),
            results={sha256 for (sha256,) in state.db.execute("SELECT sha256 FROM written")},
            outdated={url for (url,) in (state.db.execute(_OUTDATED) if has_both else ())},
            only=only,
            archived=[filed for url in only for filed in WarcIndex(state).bodies_of(url)],
        )

    def output_in(self, folder: Path) -> str | None:
        """Return the name of the output whose files are in that folder."""
        return next((name for name in _WITH_FILES if self.folders.get(name) == folder), None)


class StoredConversions:
    """Looks conversions up a few at a time, for a walk that meets the files nearly in order."""

    def __init__(self, state_folder: Path) -> None:
        self._folder = state_folder
        self._read_from("")

    @classmethod
    def of(cls, mirror: Path) -> "StoredConversions | None":
        """Find the state of a mirror, in its own folder or in its job's, if that can be read."""
        mirror = mirror.resolve()
        for folder in filter(holds_state, (mirror, mirror.parent)):
            with suppress(UsageError):
                if reader.read(folder, folders_of).get("get") == mirror:
                    return cls(folder)
        return None

    def __call__(self, path: str) -> Conversion | None:
        if path < self._first or (self._last is not None and path > self._last):
            self._read_from(path)
        return self._rows.get(path)

    def _read_from(self, path: str) -> None:
        query = f"{_CONVERSIONS} WHERE path >= ? ORDER BY path LIMIT {_CONVERSIONS_AT_ONCE}"
        rows = reader.read(self._folder, lambda s: s.state.db.execute(query, (path,)).fetchall())
        self._rows = {row[0]: Conversion(*row) for row in rows}
        self._first: str = path
        self._last: str | None = rows[-1][0] if len(rows) == _CONVERSIONS_AT_ONCE else None


def holds_state(folder: Path) -> bool:
    """Whether it is the folder of a state, or an output's that has one."""
    return any(os.path.isfile(place / "state.db") for place in (folder / OWN_FOLDER, folder))


def folders_of(snapshot: Snapshot) -> dict[str, Path]:
    """Return the folder of each output."""
    stored, own = JobInfo.of(snapshot.state).folders, snapshot.folder.resolve()
    folders = {name: (own / path).resolve() for name, path in stored.items()}
    has_files = any(name in folders for name in _WITH_FILES)
    if own.name == OWN_FOLDER and not has_files and own.with_name(manifest.NAME).is_file():
        # Another command has used the mirror's state since.
        folders["get"] = own.parent
    return folders


def _unpublished(snapshot: Snapshot, output: str) -> Iterator[Unpublished]:
    query = "SELECT worker, batch FROM moves WHERE coalesce(store, 'get') = ? ORDER BY number"
    for worker, batch in snapshot.state.db.execute(query, (output,)).fetchall():
        staging = f"{OWN_FOLDER}/sitecomb-staging{f'-{worker}' if worker else ''}"
        for move in moves_in(batch):
            yield Unpublished(move, move.staged and f"{staging}/{move.staged}")


def _redirects(snapshot: Snapshot) -> dict[str, str]:
    db = snapshot.state.db
    # Those of earlier passes count only where this one has not got an answer.
    answered = "SELECT 1 FROM urls u WHERE u.url = r.url AND u.verdict = 1"
    found = dict(db.execute(f"SELECT url, target FROM redirects r WHERE NOT EXISTS ({answered})"))
    found |= db.execute("SELECT url, detail FROM urls WHERE reason = ?", (Reason.REDIRECT.name,))
    return {url: target for url, target in found.items() if "#" not in url}
