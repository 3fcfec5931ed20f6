"""Makes the folders that are empty on the server, and removes those that it has lost."""

import os

from sitecomb.common.model import PASSING, TAKEN, Reason
from sitecomb.engine.observer import Observer
from sitecomb.outputs.files.store import FileStore
from sitecomb.store import notes
from sitecomb.store.files import raw_bytes
from sitecomb.store.files.listed_folders import ListedFolder
from sitecomb.store.files.publisher import BadNameError
from sitecomb.store.state import State


def make_empty(store: FileStore, state: State, observer: Observer) -> None:
    """Make the folder of each empty listing that this pass has read."""
    number = state.get(notes.PASS)
    for folder in store.listed_folders.all():
        if folder.is_empty and folder.seen_in == number and folder.path:
            shown = raw_bytes.to_surrogates(folder.path)
            try:
                if store.paths.is_reachable(folder.path + "/"):
                    os.makedirs(store.folder.on_disk(folder.path), exist_ok=True)
                else:
                    observer.note(f"the empty folder {shown} is not made, as its name is taken")
            except BadNameError:
                observer.note(f"the empty folder {shown} is not made, as its name is refused")


def remove_lost(store: FileStore, state: State) -> None:
    """Remove the empty folders that the server has lost. The others go with their last files."""
    if lost := _lost(store.listed_folders.all(), state):
        with state.transaction():
            store.remove_folders(lost)


def _lost(folders: list[ListedFolder], state: State) -> list[ListedFolder]:
    """Return those that a finished pass has not found, or that the listing above no longer has."""
    number, frontier = state.get(notes.PASS), state.frontier
    read = {_address(each.url) for each in folders if each.seen_in == number}
    unread = [each for each in folders if _address(each.url) not in read]
    # A further page of a listing may have failed.
    failed = {_address(each.url) for each in frontier.ended_as(*PASSING)} if unread else set()
    lost = set[str]()
    for folder in sorted(unread, key=lambda each: len(_address(each.url))):
        address = _address(folder.url)
        above, record = address.rpartition("/")[0], frontier.find(folder.url)
        if record:
            is_lost = record.reason is Reason.MISSING
        else:
            # Linked without its slash, it may have failed or been left out before the redirect.
            record = frontier.find(address)
            is_unlisted = record is None or record.reason in (Reason.MISSING, *TAKEN)
            is_lost = is_unlisted and (above in lost or (above in read and above not in failed))
        if is_lost:
            lost.add(address)
    return [each for each in unread if _address(each.url) in lost]


def _address(url: str) -> str:
    return url.partition("?")[0].removesuffix("/")
