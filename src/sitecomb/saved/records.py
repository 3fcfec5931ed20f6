"""Takes from a crawl's state what it adds to the saved results, so that the state can be closed."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.common.model import Reason, SavedFile
from sitecomb.outputs.files import manifest
from sitecomb.outputs.files.conversions import Conversion
from sitecomb.outputs.files.publisher import Move, moves_in
from sitecomb.saved.dating import Passes
from sitecomb.store.reader import Snapshot
from sitecomb.store.run_log import JobInfo, RunHistory

_WITH_FILES = ("get", "text")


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
class Records:
    """Holds what a state says of all its URLs, or of some."""

    seeds: list[str]
    folders: dict[str, Path]  # by output
    files: dict[str, list[FileRow]]  # by output; after a kill, the manifest lacks some of them
    unpublished: dict[str, list[Unpublished]]
    conversions: dict[str, Conversion]
    redirects: dict[str, str]
    passes: Passes

    @classmethod
    def of(
        cls, snapshot: Snapshot, url: str | None = None, *, with_passes: bool = True
    ) -> "Records":
        """Read them. With a URL, read only what concerns its versions."""
        state, job = snapshot.state, JobInfo.of(snapshot.state)
        where, values = ("", ()) if url is None else (" WHERE url = ?", (url,))
        files, last_run = dict[str, list[FileRow]](), RunHistory.of(state).updated or 0.0
        query = "SELECT url, path, size, sha256, type, layout, saved_at, is_dated, store FROM files"
        for *file, layout, saved_at, is_dated, store in state.db.stream(query + where, values):
            row = FileRow(SavedFile(*file), layout, saved_at or last_run, bool(is_dated))
            files.setdefault(store or "get", []).append(row)
        of_files = where and f" WHERE path IN (SELECT path FROM files{where})"
        query = f"SELECT {', '.join(Conversion._fields)} FROM conversions{of_files}"
        return cls(
            seeds=list(filter(urls.is_web, job.seeds)),
            folders=folders_of(snapshot),
            files=files,
            unpublished={name: list(_unpublished(snapshot, name)) for name in _WITH_FILES},
            conversions={row[0]: Conversion(*row) for row in state.db.stream(query, values)},
            redirects=_redirects(snapshot) if url is None else {},
            passes=Passes.of(state, url) if with_passes else Passes(),
        )

    def output_in(self, folder: Path) -> str | None:
        """Return the name of the output whose files are in that folder."""
        return next((name for name in _WITH_FILES if self.folders.get(name) == folder), None)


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
