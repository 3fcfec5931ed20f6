"""Chooses the reader for a listing that is data and not HTML."""

from sitecomb.common import schemes
from sitecomb.listings.autoindex import read_autoindex
from sitecomb.listings.bucket import is_malformed, read_bucket, read_container
from sitecomb.listings.reading import Listing


def read_data_listing(body: bytes, start: bytes, url: str) -> Listing | None:
    """Return None if it is an ordinary file after all. Raise `ValueError` if it is broken."""
    if url.startswith(schemes.FTP):
        from sitecomb.listings.ftp import read_ftp_folder

        return read_ftp_folder(body, url)
    if url.startswith(schemes.FILE_SERVERS):
        from sitecomb.listings.webdav import read_collection

        return read_collection(body, url)
    if b"<EnumerationResults" in start:
        return read_container(body, url)
    if b"<ListBucketResult" not in start:
        return read_autoindex(body, url)
    listing = read_bucket(body, url)
    if listing is None and is_malformed(body):
        raise ValueError("the bucket's listing is not well-formed XML")
    return listing
