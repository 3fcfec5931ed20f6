"""Keeps the downloads that wait for the end of a pass, which says whether they may be saved.

An answer waits here while it may be an error page, or until its checksum is known. Unlike staged
files, these outlast a kill. They are not synced: whoever takes one back checks its digest, and one
that is missing or spoiled costs a request, and no good copy.
"""

import os
import shutil
from pathlib import Path

from sitecomb.store import disk


class HoldingArea:
    """Holds files under names that its users choose, in the hidden folder of an output."""

    def __init__(self, own_folder: Path) -> None:
        self._folder = own_folder / "sitecomb-quarantine"

    def open(self) -> None:
        """Get ready for a run."""
        from sitecomb.store import migrations  # A parser never needs them.

        migrations.move_held_downloads(self._folder)

    def put(self, name: str, content: bytes | str) -> None:
        """Hold these bytes, or the file at this path."""
        self._folder.mkdir(exist_ok=True)
        if isinstance(content, bytes):
            Path(self.path(name)).write_bytes(content)
        else:
            shutil.move(content, self.path(name))

    def path(self, name: str) -> str:
        """Return where the file of that name is, or would be."""
        return str(self._folder / os.path.basename(name))

    def release(self, name: str, staged: str) -> None:
        """Move a file to this path in the staging folder."""
        disk.replace(self.path(name), staged)

    def discard(self, name: str) -> None:
        """Delete a file, if it is there."""
        Path(self.path(name)).unlink(missing_ok=True)

    def clear(self) -> None:
        """Delete every file."""
        shutil.rmtree(self._folder, ignore_errors=True)
