"""Finds the WARC files in a WACZ, and in each WACZ that it holds, without unpacking them."""

import io
import os
import shutil
import struct
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from sitecomb.common import limits
from sitecomb.saved import kinds
from sitecomb.saved.archive import warc

# What `zipfile` raises for a damaged, encrypted or unsupported package.
ZIP_DAMAGE = (zipfile.BadZipFile, RuntimeError, ValueError, EOFError, zlib.error, struct.error)
_LOCAL_HEADER = struct.Struct("<26xHH")


class _TemporaryFile:
    """Names a temporary file, which is deleted once nothing refers to it."""

    def __init__(self) -> None:
        handle, self.path = tempfile.mkstemp(prefix="sitecomb-")
        os.close(handle)
        weakref.finalize(self, Path(self.path).unlink, missing_ok=True)


class FilePart(NamedTuple):
    """Says where a file's bytes are on disk: all of a file, or a part of a WACZ."""

    path: Path
    start: int = 0
    size: int | None = None
    unpacked: _TemporaryFile | None = None  # it has the bytes, if ZIP has compressed them

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open it as a file of its own."""
        path = self.unpacked.path if self.unpacked else self.path
        with open(path, "rb", buffering=-1 if self.size is None else 0) as file:
            yield (
                file
                if self.size is None
                else io.BufferedReader(_Window(file, self.start, self.size))
            )

    @contextmanager
    def record_at(self, offset: int) -> Iterator[warc.WarcRecord]:
        """Open the WARC record that starts at that offset."""
        with self.open() as file:
            file.seek(offset)
            if (record := next(warc.records(file), None)) is None:
                raise warc.DamageError("the file is cut short")
            yield record


class PackedFile(NamedTuple):
    """Stands for a file in a WACZ. It can be opened until the next package is asked for."""

    path: str  # that of the WACZ, and then its own within that
    size: int
    span: FilePart | None  # None if ZIP has compressed it, or a package that holds it
    open: Callable[[], IO[bytes]]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def unpack(self) -> FilePart:
        """Copy it to a temporary file, in which a record can be read without those before it."""
        if self.size > shutil.disk_usage(tempfile.gettempdir()).free // 2:
            raise OSError(0, "the temporary folder has no room to unpack its WARC files")
        copy = _TemporaryFile()
        with self.open() as packed, open(copy.path, "wb") as file:
            shutil.copyfileobj(packed, file)
        return FilePart(Path(self.path), unpacked=copy)


class Wacz(NamedTuple):
    """Holds one WACZ's own WARC files and indexes, or says why it cannot be read."""

    path: str
    warcs: Sequence[PackedFile] = ()
    indexes: Sequence[PackedFile] = ()
    damage: str | None = None


def is_package(path: str | Path) -> bool:
    """Whether an archive file is a WACZ."""
    with open(path, "rb") as file:
        return file.read(2) == b"PK"


def packages_in(path: str | Path) -> Iterator[Wacz]:
    """Yield a WACZ, and then those inside it, as Browsertrix joins the parts of a crawl."""
    whole = FilePart(Path(path))
    with closing(_packages(PackedFile(str(path), 0, whole, lambda: open(path, "rb")), 0)) as found:
        yield from islice(found, 1 + limits.INNER_PACKAGES)
        if next(found, None):
            yield Wacz(str(path), damage=f"it holds over {limits.INNER_PACKAGES:,} WACZ files")


def _packages(outer: PackedFile, depth: int) -> Generator[Wacz, None, None]:
    if depth > limits.NESTING:
        yield Wacz(outer.path, damage=f"it is inside over {limits.NESTING} other WACZ files")
        return
    with ExitStack() as stack:
        try:
            # A member that `zipfile` has opened is read again from its start at each seek.
            file = stack.enter_context(outer.span.open() if outer.span else outer.open())
            files = list(_files_in(stack.enter_context(zipfile.ZipFile(file)), file, outer))
        except ZIP_DAMAGE as error:
            yield Wacz(outer.path, damage=f"not a sound WACZ file ({error})")
            return
        archives = [each for each in files if kinds.ARCHIVE_NAME.fullmatch(each.name)]
        inner = [each for each in archives if each.name.lower().endswith(".wacz")]
        yield Wacz(
            outer.path,
            [each for each in archives if not each.name.lower().endswith(".wacz")],
            [each for each in files if kinds.INDEX_NAME.fullmatch(each.name)],
            None if archives else "it holds no WARC file",
        )
        for each in inner:
            yield from _packages(each, depth + 1)


def _files_in(package: zipfile.ZipFile, file: IO[bytes], outer: PackedFile) -> Iterator[PackedFile]:
    for member in package.infolist():
        name, span = member.filename, None
        if not (kinds.ARCHIVE_NAME.fullmatch(name) or kinds.INDEX_NAME.fullmatch(name)):
            continue
        if outer.span and member.compress_type == zipfile.ZIP_STORED:
            file.seek(member.header_offset)
            lengths = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
            start = outer.span.start + file.tell() + sum(lengths)
            span = FilePart(outer.span.path, start, member.file_size)
        yield PackedFile(
            f"{outer.path}/{name}", member.file_size, span, partial(package.open, member)
        )


class _Window(io.RawIOBase):
    """Shows a part of a file as if it were all."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._file, self._start, self._size, self._position = file, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("cannot seek before the start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._start + self._position)
        data = self._file.read(max(0, min(len(buffer), self._size - self._position)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
