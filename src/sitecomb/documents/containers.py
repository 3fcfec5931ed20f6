"""Tells the real type of a zip or an OLE compound file, from its table of contents."""

import io
from typing import BinaryIO

from sitecomb.common import media
from sitecomb.common.media import FileType
from sitecomb.common.model import Need, Problem
from sitecomb.common.patterns import lazy_regex
from sitecomb.documents import formats

# The class of a Windows Installer package, 000C1084-0000-0000-C000-000000000046, as it is stored.
_INSTALLER = bytes.fromhex("84100c0000000000c000000000000046")
_TELLING_START = lazy_regex(
    rb"\A\xd0\xcf|\[Content_Types\]|mimetype|AndroidManifest|(META-INF|_rels|docProps|word|xl|ppt)/"
)


def wanted(answers: list[Need | Problem | None], start: bytes) -> Need | Problem | None:
    """Decide on a container's body, given the decision for each type that it may prove to be."""
    refusals = [answer for answer in answers if isinstance(answer, Problem)]
    if len(refusals) == len(answers):
        return max(refusals, key=lambda refusal: refusal.reason.incomplete)
    # What starts as a plain ZIP may be vast, and is not fetched only for `list` to name its type.
    return Need.BODY if len(set(answers)) > 1 or _TELLING_START.search(start) else answers[0]


def settle(kind: FileType, content: bytes | str) -> FileType:
    """Return the real type of a container, given whole or by its path. Other types stay."""
    if kind.family != media.CONTAINER:
        return kind
    read = _in_zip if kind.mime == media.ZIP.mime else _in_compound_file
    with io.BytesIO(content) if isinstance(content, bytes) else open(content, "rb") as file:
        try:
            found = read(file)
        except MemoryError:
            raise
        except Exception:
            # A damaged file raises errors of many kinds, and is still a file.
            found = None
    possible = media.possible_types(kind)
    return found if found and found in possible else possible[0]


def _in_zip(file: BinaryIO) -> FileType | None:
    import zipfile

    with zipfile.ZipFile(file) as archive:
        names = set(map(formats.normal_name, archive.namelist()))
        if "mimetype" in archive.namelist():
            with archive.open("mimetype") as member:
                return media.identify(member.read(100).decode("latin-1"), "", None)
    if (kind := formats.format_in_zip(names)) and (extension := kind.value.extension):
        has_macros = any(name.partition("/")[2] == "vbaproject.bin" for name in names)
        return media.by_name(f".{extension[:-1]}m" if has_macros else f".{extension}")
    if "androidmanifest.xml" in names:
        return media.by_name(".apk")
    return media.by_name(".jar") if "meta-inf/manifest.mf" in names else None


def _in_compound_file(file: BinaryIO) -> FileType | None:
    from sitecomb.documents.compound_file import CompoundFile

    compound = CompoundFile(file)
    if compound.class_id == _INSTALLER:
        return media.by_name(".msi")
    kind = formats.format_in_compound(compound.streams)
    return media.by_name(f".{kind.value.extension}") if kind else None
