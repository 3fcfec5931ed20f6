"""Giving up on standard output."""

import errno
import os
import sys

from sitecomb.errors import StorageError

_READER_GONE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


def abandon(error: OSError) -> None:
    """After a write has failed. That is an error unless its reader has merely gone away."""
    # Or Python would try again as it exits, and complain.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if error.errno not in _READER_GONE:
        raise StorageError(f"cannot write the results: {error.strerror}") from None
