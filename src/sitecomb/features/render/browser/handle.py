"""The crawl's end of a browser: messages in and out, neither of which ever blocks.

Playwright runs in a `python -m` subprocess. There it can have an event loop of its own whatever
the caller is running, and when the crawl dies, by any signal, the end of its input tells it so.
"""

import os
import pickle
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue

from sitecomb.common.errors import UsageError
from sitecomb.engine.parse.subprocesses import start_module
from sitecomb.features.render.browser.messages import Order, Report, Setup, Started

_TIME_TO_START = 60.0
_TIME_TO_END = 1.0
# With these, Playwright would show a debugger, or drive a browser on another machine.
_NOT_INHERITED = ("PWDEBUG", "SELENIUM_REMOTE_URL")
VARIABLE = "SITECOMB_BROWSER"

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_ON_MACOS = (
    "Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "Applications/Chromium.app/Contents/MacOS/Chromium",
)
_ON_WINDOWS = ("Google/Chrome/Application/chrome.exe", "Chromium/Application/chrome.exe")
_WINDOWS_FOLDERS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")


class Browser:
    def __init__(self, program: str, user_agent: str, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._folder = tempfile.mkdtemp(prefix="sitecomb")
        self._orders: SimpleQueue[Setup | Order | None] = SimpleQueue()
        self._reports: SimpleQueue[Report | None] = SimpleQueue()
        self._orders.put(Setup(program, user_agent, self._folder))
        self.is_lost = False
        inherited = {key: value for key, value in os.environ.items() if key not in _NOT_INHERITED}
        self._process = start_module(
            "sitecomb.features.render.browser.process", inherited, stderr=subprocess.DEVNULL
        )
        for work in (self._write, self._read):
            threading.Thread(target=work, daemon=True).start()

    def wait_for_start(self) -> str | None:
        """Why it did not start, if it did not."""
        try:
            report = self._reports.get(timeout=_TIME_TO_START)
        except Empty:
            return "it does not answer"
        return report.error if isinstance(report, Started) else "Playwright ended at once"

    def send(self, order: Order) -> None:
        self._orders.put(order)

    def reports(self) -> list[Report]:
        reports = []
        while not self._reports.empty():
            if report := self._reports.get():
                reports.append(report)
            else:
                self.is_lost = True
        return reports

    def close(self) -> None:
        self._orders.put(None)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_TIME_TO_END)
        # Playwright's driver, and then the browser, each end when the pipe to them does.
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _write(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while order := self._orders.get():
                pickle.dump(order, pipe, pickle.HIGHEST_PROTOCOL)
                pipe.flush()

    def _read(self) -> None:
        assert self._process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError), self._process.stdout as pipe:
            while True:
                self._reports.put(pickle.load(pipe))
                self._wake()
        self._reports.put(None)
        self._wake()


def find_browser() -> str:
    """The program's path. The error names all that is missing."""
    named = os.path.expanduser(os.environ.get(VARIABLE, ""))
    program = next(filter(None, map(shutil.which, [named] if named else _usual())), None)
    lacks = []
    if not find_spec("playwright"):
        lacks.append('Playwright: pip install "sitecomb[browser]"')
    if named and not program:
        lacks.append(f"a browser, and {VARIABLE} names {named}, which is not a program")
    elif not program:
        lacks.append(f"Chrome or Chromium: install one, or set {VARIABLE} to its path")
    if lacks or not program:
        raise UsageError("--render needs " + "; and ".join(lacks))
    return os.path.abspath(program)


def _usual() -> list[str]:
    places = [Path(root, app) for root in ("/", os.path.expanduser("~")) for app in _ON_MACOS]
    folders = filter(None, map(os.environ.get, _WINDOWS_FOLDERS))
    places += [Path(folder, app) for folder in folders for app in _ON_WINDOWS]
    return [*_NAMES, *map(str, places)]
