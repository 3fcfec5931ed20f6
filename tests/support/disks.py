"""Making the disk refuse: small file systems, a limit on file size, and permissions for root."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support import needs
from tests.support.command import COMMAND


def get_under(wrapper, sitecomb, *arguments):
    return sitecomb.get(*arguments, program=[*wrapper, *COMMAND])


def bound_by_permissions():
    """A wrapper under which root, too, is refused."""
    if os.geteuid():
        return []
    return [needs.program("setpriv"), "--bounding-set=-dac_override,-dac_read_search"]


def file_size_limit(size):
    script = (
        "import os, resource, sys;"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}));"
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    return [sys.executable, "-c", script]


@contextmanager
def small_disk(folder, size):
    """Mounts a tmpfs, and gives a function that resizes it."""
    folder.mkdir()
    command = [needs.program("mount"), "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]
    if subprocess.run(command, capture_output=True).returncode:
        pytest.skip("mounting a file system is not allowed here")
    try:
        yield lambda new: subprocess.run(["mount", "-o", f"remount,size={new}", folder], check=True)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
