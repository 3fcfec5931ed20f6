"""The released versions, taken from the repository's history and run as commands."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support import needs

# Each release's commit, by the format of the state that it writes.
FORMAT_2, FORMAT_3 = "d26025a", "36670ac"
_ROOT = Path(__file__).parents[2]
# They are kept from run to run, as each takes seconds to compile.
_HOME = _ROOT / ".apps" / "released"


def program(commit=FORMAT_2):
    """Return the command line, to give to `Command` as its `program`."""
    if not (_HOME / commit).is_dir():
        _export(commit)
    source = needs.folder(_HOME / commit)
    return [needs.program("env"), f"PYTHONPATH={source}", sys.executable, "-m", "sitecomb"]


def _export(commit):
    _HOME.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=_HOME) as work:
        archive = Path(work, "source.zip")
        export = [needs.program("git"), "archive", "--output", archive, commit, "src"]
        if subprocess.run(export, cwd=_ROOT, capture_output=True).returncode == 0:
            shutil.unpack_archive(archive, work)
            # Another test may have exported it meanwhile.
            with suppress(OSError):
                os.rename(Path(work, "src"), _HOME / commit)
