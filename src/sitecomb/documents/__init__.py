"""Turns documents, archives and mail into their structure, and that into plain text.

`formats` has the table of formats, and tells a file's format from its bytes. The module in
`readers` that the table names gives the file's `structure`, and the files that it holds. `reading`
hands those on to their own readers, within the limits. A search takes the plain text of the
structure, and `extract.markdown` renders the same structure.

A reader is imported when a file needs it, so a search of PDFs never pays for the other libraries.
"""

from typing import TYPE_CHECKING, Any

from sitecomb.documents.formats import is_closed_archive, may_hold_text

if TYPE_CHECKING:
    from sitecomb.documents.reading import Extraction, read_text

__all__ = ["Extraction", "is_closed_archive", "may_hold_text", "read_text"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # Every crawl tells formats apart, and few read them.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from sitecomb.documents import reading

        return getattr(reading, name)
