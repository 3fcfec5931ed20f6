"""Text from everything but HTML pages.

`formats` tells a file's format from its bytes, `reading` hands it to that format's module, and
each of those imports its own library, so that a search of PDFs never pays for the rest.
"""

from sitecomb.read.documents.formats import is_archive, may_hold_text
from sitecomb.read.documents.reading import read_text

__all__ = ["is_archive", "may_hold_text", "read_text"]
