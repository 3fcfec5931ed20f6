"""Makes Ctrl-C and SIGTERM end the server as a client does, by closing its input.

The protocol's library reads standard input in a thread that cannot be cancelled. So that is
swapped for a pipe of our own, whose other end can be closed.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO


@contextmanager
def ending_input() -> Iterator[None]:
    """End standard input at the first signal, and pass that on once the block has ended."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    with ExitStack() as stack:
        client, (ours, other_end) = os.dup(0), os.pipe()
        os.dup2(ours, 0)
        os.close(ours)
        stack.callback(os.dup2, client, 0)
        pipe = stack.enter_context(open(other_end, "wb", buffering=0))

        def on_signal(number: int, _frame: object) -> None:
            received.append(number)
            # A second one ends it at once.
            signal.signal(number, signal.SIG_DFL)
            pipe.close()

        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, on_signal))
        threading.Thread(target=_relay, args=(client, pipe), daemon=True).start()
        yield
    if received:
        raise KeyboardInterrupt if received[0] == signal.SIGINT else SystemExit(128 + received[0])


def _relay(client: int, pipe: BinaryIO) -> None:
    with suppress(OSError, ValueError), pipe:
        while piece := os.read(client, 1 << 16):
            while piece:
                piece = piece[pipe.write(piece) :]
