"""Makes the page of a folder, which lists the URLs below it as folders and files."""

from collections import defaultdict
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.replay import rendering
from sitecomb.replay.pages.parameters import Parameters
from sitecomb.replay.visit import BrowserVisit
from sitecomb.saved.base import Response, Saved
from sitecomb.templates.environment import decoded

# A file's own size is in its record, which takes too long to read for all of a large archive.
_MOST_DESCRIBED = 3_000


class FolderTotals(NamedTuple):
    """Adds up some saved files."""

    pages: int
    files: int  # that are no pages
    size: int
    is_packed: bool  # the size is what an archive's records take
    saved_at: float | None  # the latest

    @classmethod
    def of(cls, files: list[Saved], visit: BrowserVisit) -> "FolderTotals":
        is_archived = visit.contents.has_archive
        is_packed = is_archived and len(visit.catalog.files) > _MOST_DESCRIBED
        is_read = is_archived and not is_packed
        size = sum(each.describe().size if is_read else each.stored_size for each in files)
        pages = sum(each.is_page for each in files)
        latest = max(filter(None, (each.saved_at for each in files)), default=None)
        return cls(pages, len(files) - pages, size, is_packed, latest)


class FolderRow(NamedTuple):
    """Stands for a file, or for a folder with all that is below it."""

    name: str
    url: str
    file: Saved | None = None
    totals: FolderTotals | None = None


def page(visit: BrowserVisit, parameters: Parameters) -> Response:
    folder = urls.folder(parameters.url())
    files, below = list[FolderRow](), defaultdict[str, list[Saved]](list)
    for each in visit.catalog.starting_with(folder):
        rest = each.url.removeprefix(folder)
        name, slash, _ = rest.partition("?")[0].partition("/")
        if slash:
            below[name].append(each)
        else:
            files.append(FolderRow(decoded(rest), each.url, each))
    folders = [
        FolderRow(decoded(name) + "/", f"{folder}{name}/", totals=FolderTotals.of(inside, visit))
        for name, inside in below.items()
    ]
    rows = sorted(folders + files, key=lambda row: (row.file is not None, row.name.casefold()))
    return rendering.page(
        "folder",
        200 if rows else 404,
        visit=visit,
        here=("folder", {"url": folder}),
        url=folder,
        part=parameters.part_of(rows),
        folder_count=len(folders),
        file_count=len(files),
    )
