"""Finds the results in what the user names, and the state that goes with them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from sitecomb import urls
from sitecomb.errors import UsageError
from sitecomb.layout import OWN_FOLDER, holds_sidecars
from sitecomb.model import Reason, SavedFile
from sitecomb.outputs.files import manifest
from sitecomb.outputs.files.conversions import Conversion
from sitecomb.replay import archives
from sitecomb.replay.catalog import Catalog, Redirect, Saved
from sitecomb.replay.mirrors import Mirror
from sitecomb.store import reader
from sitecomb.store.run_log import JobInfo

# Where a job puts the results of `get` and `archive`, under its own folder.
_USUAL_NAMES = ("files", "archive")


class _Known(NamedTuple):
    """Holds what a crawl's state adds to its results."""

    seeds: list[str]
    folders: dict[str, Path]  # by output
    # After a kill, the manifest lacks some of them.
    files: list[tuple[SavedFile, str]]
    conversions: dict[str, Conversion]
    redirects: dict[str, str]


def load(given: Path, note: Callable[[str], None]) -> Catalog:
    """Return the catalog of an output folder, a job's or a state's folder, or an archive file."""
    try:
        saved, seeds = (
            _in_folder(given, note) if given.is_dir() else (archives.read([given], note), [])
        )
    except OSError as error:
        raise UsageError(f"cannot read {error.filename or given}: {error.strerror}") from None
    if not any(each.mime for each in saved):
        raise UsageError(
            f"{given} holds nothing to serve; give the output folder of get, archive or run, "
            "or a WARC or WACZ file"
        )
    return Catalog(saved, seeds)


def _in_folder(given: Path, note: Callable[[str], None]) -> tuple[list[Saved], list[str]]:
    given = given.resolve()
    folders = [given, *(given / name for name in _USUAL_NAMES)]
    if known := _state_in(given, note):
        folders += [known.folders[name] for name in ("get", "archive") if name in known.folders]
    elif (of_job := _state_in(given.parent, note)) and given in of_job.folders.values():
        known = of_job
    files: list[Saved] = []
    packages: list[Path] = []
    for folder in filter(Path.is_dir, dict.fromkeys(folders)):
        own = known if known and known.folders.get("get") == folder else None
        listed = [*manifest.read(folder / manifest.NAME), *(own.files if own else ())]
        kept = [file for file, layout in listed if layout != "text" and not holds_sidecars(layout)]
        files += Mirror(folder, kept, own.conversions if own else None).saved()
        # An archive that `get` downloaded is a file like any other.
        names = set(filter(archives.NAME.fullmatch, os.listdir(folder)))
        names -= {file.path for file in kept}
        packages += filter(Path.is_file, (folder / name for name in sorted(names)))
    redirects = [Redirect(*pair) for pair in known.redirects.items()] if known else []
    # An archive has the headers too, and a file stays when its URL has become a redirect. Of URLs
    # that differ by a cache buster, the last has the latest time.
    saved = [*archives.read(packages, note), *redirects, *reversed(files)]
    return saved, known.seeds if known else []


def _state_in(folder: Path, note: Callable[[str], None]) -> _Known | None:
    if not any(os.path.isfile(place / "state.db") for place in (folder / OWN_FOLDER, folder)):
        return None
    try:
        return reader.read(folder, _known)
    except UsageError as error:
        note(f"serving without the state: {error}")
        return None


def _known(snapshot: reader.Snapshot) -> _Known:
    job, db = JobInfo.of(snapshot.state), snapshot.state.db
    files = db.execute(
        "SELECT url, path, size, sha256, type, layout FROM files "
        "WHERE coalesce(store, 'get') = 'get'"
    )
    conversions = db.execute("SELECT path, fetched, base, charset, written, undo FROM conversions")
    # Those of earlier passes count only where this one has not got an answer.
    answered = "SELECT 1 FROM urls u WHERE u.url = r.url AND u.verdict = 1"
    redirects = dict(
        db.execute(f"SELECT url, target FROM redirects r WHERE NOT EXISTS ({answered})")
    )
    redirects |= db.execute(
        "SELECT url, detail FROM urls WHERE reason = ?", (Reason.REDIRECT.name,)
    )
    return _Known(
        list(filter(urls.is_web, job.seeds)),
        {name: (snapshot.folder / path).resolve() for name, path in job.folders.items()},
        [(SavedFile(*row[:-1]), row[-1]) for row in files],
        {row[0]: Conversion(*row) for row in conversions},
        {url: target for url, target in redirects.items() if "#" not in url},
    )
