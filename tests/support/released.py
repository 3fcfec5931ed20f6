"""The last released version, taken from the repository's history and run as a command."""

import atexit
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tests.support import needs

COMMIT = "d26025a"


@cache
def program():
    """Return the command line, to give to `Command` as its `program`."""
    folder = Path(tempfile.mkdtemp(prefix="sitecomb-released"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    archive = folder / "source.zip"
    export = [needs.program("git"), "archive", "--output", archive, COMMIT, "src"]
    if subprocess.run(export, cwd=Path(__file__).parents[2], capture_output=True).returncode == 0:
        shutil.unpack_archive(archive, folder / COMMIT)
    source = needs.folder(folder / COMMIT / "src")
    return [needs.program("env"), f"PYTHONPATH={source}", sys.executable, "-m", "sitecomb"]
