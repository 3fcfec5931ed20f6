"""Finds the WARC files that a crawl has begun, which are read only once they are whole."""

import os
from pathlib import Path

from sitecomb.common.layout import OWN_FOLDER

UNFINISHED = "its crawl is running, or was killed and must be run again"


def open_archives(source: Path) -> list[Path]:
    """List those of an archive's folder, or of a job's."""
    return [path for each in (source, source / "archive") for path in open_archives_in(each)]


def open_archives_in(folder: Path) -> list[Path]:
    """List those of the archive in this very folder."""
    own = folder / OWN_FOLDER
    return list(own.glob("*.warc.gz.open")) if os.path.isdir(own) else []
