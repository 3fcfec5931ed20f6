"""Waiting on sockets.

libcurl changes what it waits for twice in each request. With `selectors` each change costs
objects and a system call; here it is a dictionary entry.
"""

import select
import sys
import time

from pycurl import CSELECT_IN, CSELECT_OUT, POLL_IN, POLL_OUT

# Two addresses tried at once, a part file, and an idle connection beside it.
_FILES_A_TRANSFER = 4
_OTHER_FILES = 48
_WINDOWS_SELECT_LIMIT = 512


def most_transfers() -> int:
    """How many can run before the system refuses a socket, which would look like a dead host."""
    if sys.platform == "win32":
        return _WINDOWS_SELECT_LIMIT // _FILES_A_TRANSFER
    import resource

    allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed == resource.RLIM_INFINITY:
        return sys.maxsize
    return max(1, (allowed - _OTHER_FILES) // _FILES_A_TRANSFER)


class Poller:
    def __init__(self) -> None:
        self._wanted: dict[int, int] = {}
        if sys.platform != "win32":
            self._poll = select.poll()

    def watch(self, fd: int, what: int) -> None:
        """`what` is one of libcurl's POLL_ values."""
        reads, writes = what & POLL_IN, what & POLL_OUT
        if reads or writes:
            self._wanted[fd] = what
            if sys.platform != "win32":
                self._poll.register(fd, (reads and select.POLLIN) | (writes and select.POLLOUT))
        elif self._wanted.pop(fd, None) and sys.platform != "win32":
            self._poll.unregister(fd)

    def wait(self, seconds: float) -> list[tuple[int, int]]:
        """Each ready socket, with libcurl's CSELECT_ bits for it."""
        seconds = max(0.0, seconds)
        if sys.platform == "win32":
            readers = [fd for fd, what in self._wanted.items() if what & POLL_IN]
            writers = [fd for fd, what in self._wanted.items() if what & POLL_OUT]
            readable, writable, failed = select.select(readers, writers, writers, seconds)
            ready = [(fd, CSELECT_IN) for fd in readable]
            return ready + [(fd, CSELECT_OUT) for fd in writable + failed]
        events = self._poll.poll(int(seconds * 1000))
        if not events and 0 < seconds < 0.001:
            # Rounding up to poll's whole milliseconds would cost a fast pace several percent.
            time.sleep(seconds)
        return [
            (fd, (bits & ~select.POLLOUT and CSELECT_IN) | (bits & select.POLLOUT and CSELECT_OUT))
            for fd, bits in events
        ]
