"""Starting one of our own modules as a process that talks over its pipes."""

import os
import subprocess
import sys
from collections.abc import Mapping


def start_module(
    name: str, environment: Mapping[str, str], *arguments: str, stderr: int | None = None
) -> subprocess.Popen[bytes]:
    """Start the module with our import path, out of reach of the terminal's Ctrl-C."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", name, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env={**environment, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
