"""Text from everything but HTML pages.

`formats` tells a file's format from its bytes, `reading` hands it to that format's module, and
each of those imports its own library, so that a search of PDFs never pays for the rest. A module
yields the file's own text and the files that it holds, which `reading` treats as it did the first.
"""

from sitecomb.documents.formats import is_closed_archive, may_hold_text
from sitecomb.documents.reading import Extraction, read_text

__all__ = ["Extraction", "is_closed_archive", "may_hold_text", "read_text"]
