"""Finding the Chrome or Chromium that the user has installed. None is ever downloaded."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from sitecomb.errors import UsageError

VARIABLE = "SITECOMB_BROWSER"

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_ON_MACOS = (
    "Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "Applications/Chromium.app/Contents/MacOS/Chromium",
)
_ON_WINDOWS = ("Google/Chrome/Application/chrome.exe", "Chromium/Application/chrome.exe")
_WINDOWS_FOLDERS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")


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
