"""`archive`: WARC and WET files, their index, and a WACZ."""

from sitecomb.outputs.archive.output import Archive

__all__ = ["Archive"]
