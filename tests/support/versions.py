"""Asking for earlier versions, and killing a run while it moves files."""

import itertools
from datetime import UTC, datetime

import sitecomb as library
from sitecomb.api.plain import plain
from tests.support.command import files_in, patched

_NUMBERS = itertools.count()


def now():
    """A date that tells apart two passes in one second."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


def restore(sitecomb, at, *urls, source=None):
    """Run the command, and return the run and the files that it wrote."""
    new = sitecomb.folder / f"restored-{next(_NUMBERS)}"
    run = sitecomb("restore", _source(sitecomb, source), "--at", at, "-o", new, *urls)
    return run, _verified(new) if run.code in (0, 3) else {}


def restored(sitecomb, at, *urls, source=None):
    """Return the files of a date, none of which may be lost."""
    new = sitecomb.folder / f"restored-{next(_NUMBERS)}"
    done = library.restore(_source(sitecomb, source), urls, at=at, output=new)
    assert (done.lost, done.warnings) == ([], [])
    return _verified(new)


def versions_in_why(sitecomb, url, source=None):
    return plain(library.why(_source(sitecomb, source), url))["versions"]


def _source(sitecomb, source):
    return sitecomb.folder / source if source else sitecomb.state or sitecomb.downloads


def _verified(folder):
    checked, files = library.verify(folder), files_in(folder)
    assert (checked.faults, checked.files) == ([], len(files))
    return files


def kept(sitecomb):
    """The contents of the version files."""
    paths = (sitecomb.downloads / ".sitecomb/sitecomb-versions/files").glob("*")
    return sorted(path.read_bytes() for path in paths if not path.suffix)


def killed_at_step(count, *, has_hard_links=True):
    """The command as a `program` that dies before the nth step that it takes to move files."""
    return patched(f"""
import errno, itertools, os, sys
numbers = itertools.count()
def dying(step):
    def call(*arguments):
        caller, frame = "", sys._getframe()
        while frame := frame.f_back:
            caller += " " + frame.f_code.co_qualname
        if "Publisher.apply" in caller and next(numbers) == {count}:
            os._exit(9)
        if step.__name__ == "link" and not {has_hard_links}:
            raise OSError(errno.EPERM, "no hard links here")
        return step(*arguments)
    return call
for name in ("link", "replace", "rmdir", "open"):
    setattr(os, name, dying(getattr(os, name)))""")
