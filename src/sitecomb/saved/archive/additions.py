"""Tells whether the newest WARC files of one of our archives say all that has changed in it."""

from collections.abc import Collection, Sequence
from pathlib import Path

from sitecomb.saved.archive import locations

_WARC = ".warc.gz"


def added_captures(
    paths: Sequence[str], unchanged: Collection[str], known: Collection[str]
) -> list[str] | None:
    """Return the WARC files that were added, or None if the others must be read again too.

    `known` are the files that were read before, and `unchanged` those that are as they were.
    The WET and WACZ files of our archives only repeat the WARC files.
    """
    warcs = [path for path in paths if path.endswith(_WARC)]
    old = {path for path in warcs if path in unchanged}
    if not old or old != {path for path in known if path.endswith(_WARC)}:
        return None
    damage: list[str] = []
    found = locations.find(list(map(Path, warcs)), damage.append)
    is_new = {Path(path): path not in old for path in warcs}
    latest: dict[str, tuple[str, bool]] = {}  # each URL's last payload, and whether it is new
    for each in sorted(found, key=lambda each: (each.date, each.file[:2], each.offset)):
        if each.status >= 300 and each.status != 304:
            continue
        payload, was_new = latest.get(each.url, (None, False))
        # A revisit may bring back an earlier body, and an added file may be an old one.
        has_returned = each.mime == locations.REVISIT and payload != each.digest
        if (is_new[each.file.path] and has_returned) or (was_new and not is_new[each.file.path]):
            return None
        latest[each.url] = each.digest, is_new[each.file.path]
    return None if damage else [path for path in warcs if path not in old]
