"""What some tests need from the machine. Its absence skips them, except in CI."""

import os
import shutil
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"


def _lacking(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def program(name):
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    return shutil.which(name, path=search) or _lacking(f"the program {name}")


def folder(path):
    return Path(path) if Path(path).is_dir() else _lacking(f"the folder {path}")


def shared(name):
    if not (SHARED_DATA / name).is_dir():
        pytest.skip(f"the public conformance cases are not in {SHARED_DATA / name}")
    return SHARED_DATA / name
