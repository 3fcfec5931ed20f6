"""Finds the WARC files that a crawl has begun, which are read only once they are whole."""

import os
from pathlib import Path

from sitecomb.common.layout import OWN_FOLDER

UNFINISHED = "its crawl is running, or was killed and must be run again"


def open_archives(source: Path) -> list[Path]:
    """List those of an archive's folder, or of a job's."""
    folders = (each / OWN_FOLDER for each in (source, source / "archive"))
    return [path for each in filter(os.path.isdir, folders) for path in each.glob("*.warc.gz.open")]
