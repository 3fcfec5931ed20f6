"""Waiting for an event. The bound is far beyond what a busy machine needs, and only ends a hang."""

import os
import select
import time

PATIENCE = 90


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"it had not happened after {seconds} s"
        time.sleep(0.01)


def wait_until_said(process, text):
    """Its standard error up to there. Nothing is buffered, so `communicate` gives the rest."""
    said, deadline = b"", time.monotonic() + PATIENCE
    while text.encode() not in said:
        left = max(0, deadline - time.monotonic())
        is_ready = select.select([process.stderr], [], [], left)[0]
        byte = os.read(process.stderr.fileno(), 1) if is_ready else b""
        assert byte, f"it never said {text!r}, only {said!r}"
        said += byte
    return said.decode()
