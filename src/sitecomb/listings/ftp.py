"""Reads the JSON in which `net.ftp` gives a folder's entries."""

import json
from urllib.parse import quote

from sitecomb.listings.reading import Entry, Listing


def read_ftp_folder(body: bytes, url: str) -> Listing:
    folder, entries = json.loads(body), {}
    for row in folder["entries"]:
        address, size = url + quote(row["name"], errors="surrogateescape"), row["size"]
        if row["is_folder"]:
            entries[address] = Entry(address + "/", True, None, False, row["modified"])
        else:
            entries[address] = Entry(address, False, size, size is not None, row["modified"])
    return Listing(tuple(entries.values()), (), True, folder["gap"])
