"""What some tests need from the machine. Its absence skips them, except in CI."""

import importlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"
_IS_CI = bool(os.environ.get("CI"))


def _lacking(what):
    if _IS_CI:
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing", allow_module_level=True)


def program(name):
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    return shutil.which(name, path=search) or _lacking(f"the program {name}")


def tesseract(*languages):
    """Return the program, which must have English and these languages, by its own names."""
    path = program("tesseract")
    listed = subprocess.run([path, "--list-langs"], capture_output=True, text=True).stdout.split()
    for language in {"eng", *languages} - set(listed):
        _lacking(f"Tesseract's language {language}")
    return path


def module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return _lacking(f"the module {name}")


def folder(path):
    return Path(path) if Path(path).is_dir() else _lacking(f"the folder {path}")


def replaywebpage():
    """The files of ReplayWeb.page, where .ci/run puts them."""
    return folder(Path(__file__).parents[2] / ".replaywebpage" / "2.4.6" / "package")


def shared(name):
    """Public data that is not in the repository, so CI may lack it too."""
    if not (SHARED_DATA / name).is_dir():
        pytest.skip(f"the public cases are not in {SHARED_DATA / name}", allow_module_level=True)
    return SHARED_DATA / name
