"""Starting one of our own modules as a process that talks over its pipes."""

import os
import subprocess
import sys
from collections.abc import Mapping


def start_module(
    name: str, environment: Mapping[str, str], *, stderr: int | None = None
) -> subprocess.Popen[bytes]:
    """It imports what this process can. A group of its own keeps the terminal's Ctrl-C from it."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", name],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env={**environment, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
