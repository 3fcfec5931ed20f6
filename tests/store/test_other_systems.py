"""What differs on Windows, as far as it can be shown on any system."""

import os

import pytest

from sitecomb.store import disk


@pytest.mark.parametrize(
    ("root", "whole"),
    [
        (r"C:\out", r"\\?\C:\out\a\b.txt"),
        ("C:\\", r"\\?\C:\a\b.txt"),
        (r"\\server\share\out", r"\\?\UNC\server\share\out\a\b.txt"),
        (r"\\?\C:\out", r"\\?\C:\out\a\b.txt"),
    ],
)
def test_a_path_is_spelled_so_that_it_may_be_long(root, whole):
    assert disk.long_windows_path(root, "a/b.txt") == whole


@pytest.mark.parametrize(("refusals", "content"), [(2, "new"), (3, "old")])
def test_a_rename_waits_a_while_for_a_file_that_is_held_open(
    tmp_path, monkeypatch, refusals, content
):
    def refuse(*_paths):
        raise PermissionError

    for name in ("old", "new"):
        (tmp_path / name).write_text(name)
    answers = iter([*[refuse] * refusals, os.replace])
    monkeypatch.setattr(os, "replace", lambda *paths: next(answers)(*paths))
    monkeypatch.setattr(disk, "_PAUSES", (0, 0))

    if content == "new":
        disk.replace(tmp_path / "new", tmp_path / "old")
    else:
        with pytest.raises(PermissionError):
            disk.replace(tmp_path / "new", tmp_path / "old")

    assert (tmp_path / "old").read_text() == content
