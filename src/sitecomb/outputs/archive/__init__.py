"""`archive`: WARC and WET files, their index, and a WACZ."""

from sitecomb.outputs.archive.output import Archive, archive_among

__all__ = ["Archive", "archive_among"]
