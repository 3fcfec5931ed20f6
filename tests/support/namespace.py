"""A network namespace that has only loopback, for real applications, which may call home."""

import ctypes
import os
import subprocess
from contextlib import contextmanager

from tests.support import needs

_CLONE_NEWNET = 0x40000000
# For Chromium, which then resolves no name and starts no traffic of its own.
CHROMIUM_ARGUMENTS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def loopback_only():
    """Move the calling thread into a new namespace for as long as the block lasts.

    Every socket, thread and process that it starts there stays there: servers, the command and
    Chromium. What was started before, such as the `site` or `database` fixture, is out of reach.
    It takes root, or a run under `unshare -rn`.
    """
    ip = needs.program("ip")
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as outside:
        if libc.unshare(_CLONE_NEWNET):
            needs._lacking("the right to make a network namespace")
        try:
            subprocess.run([ip, "link", "set", "lo", "up"], check=True)
            yield
        finally:
            if libc.setns(outside.fileno(), _CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextmanager
def chromium():
    """Start Playwright's Chromium. Call it inside `loopback_only`."""
    program = needs.program("chromium")
    with needs.module("playwright.sync_api").sync_playwright() as playwright:
        yield launch(playwright, program, CHROMIUM_ARGUMENTS)


def launch(playwright, program, arguments):
    """Start a browser that, like the crawl's, spends no time on its own windows."""
    from sitecomb.features.render.browser.process import _LESS_WORK

    return playwright.chromium.launch(executable_path=program, args=[*arguments, *_LESS_WORK])
