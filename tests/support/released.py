"""The released versions, taken from the repository's history and run as commands."""

import atexit
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tests.support import needs

# Each release's commit, by the format of the state that it writes.
FORMAT_2, FORMAT_3 = "d26025a", "36670ac"


@cache
def program(commit=FORMAT_2):
    """Return the command line, to give to `Command` as its `program`."""
    folder = Path(tempfile.mkdtemp(prefix="sitecomb-released"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    archive = folder / "source.zip"
    export = [needs.program("git"), "archive", "--output", archive, commit, "src"]
    if subprocess.run(export, cwd=Path(__file__).parents[2], capture_output=True).returncode == 0:
        shutil.unpack_archive(archive, folder / commit)
    source = needs.folder(folder / commit / "src")
    return [needs.program("env"), f"PYTHONPATH={source}", sys.executable, "-m", "sitecomb"]
