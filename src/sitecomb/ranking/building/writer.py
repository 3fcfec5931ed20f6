"""Writes the documents that the parsers have read into the index."""

import marshal
from math import log2
from pathlib import Path

import tantivy

from sitecomb.common.model import Outcome, Problem, Write
from sitecomb.ranking import schema
from sitecomb.ranking.building.catalog import CatalogEntry, IndexCatalog
from sitecomb.ranking.building.output import Indexed

_HEAP_BYTES = 48_000_000
_LEAST_HEAP_BYTES = 15_000_000


class IndexWriter:
    """Changes the two indexes and the catalog. Nothing shows until `commit`."""

    def __init__(self, folder: Path) -> None:
        self._sections = schema.open_sections(folder).writer(_HEAP_BYTES, 1)
        self._pages = schema.open_pages(folder).writer(_LEAST_HEAP_BYTES, 1)
        self.catalog = IndexCatalog(folder)
        self._is_new = not self.catalog.entries

    def take(self, url: str, entry: CatalogEntry, outcome: Outcome) -> None:
        """Put a document that has been read in the place of its last version."""
        self.remove(url)
        if outcome.reason.incomplete:
            entry = entry._replace(problem=Problem(outcome.reason, outcome.detail).describe())
        if outcome.document and not entry.sha256:
            entry = entry._replace(sha256=outcome.document.sha256 or "")
        for effect in outcome.effects:
            if isinstance(effect, Write) and isinstance(effect.content, bytes):
                indexed = Indexed(*marshal.loads(effect.content))
                self._add(url, indexed)
                entry = entry._replace(stemmer=indexed.stemmer)
        self.catalog.put(url, entry)

    def remove(self, url: str) -> None:
        """Take a document out, if it is there."""
        if url in self.catalog.entries:
            for each in (self._sections, self._pages):
                each.delete_documents_by_term(schema.DOCUMENT, schema.key_of(url))
            self.catalog.remove(url)

    def commit(self) -> None:
        """Make all the changes, and wait until the files are at rest."""
        for page, labels in self.catalog.relabelled():
            if not self._is_new:
                self._pages.delete_documents_by_term(schema.DOCUMENT, f"to {page}")
            # A menu repeats its words on every page, and says little more by that.
            if words := "".join(f"{each} " * (1 + int(log2(count))) for each, count in labels):
                self._add_page(f"to {page}", page, schema.LABELS, words)
        for each in (self._sections, self._pages):
            each.commit()
        self.catalog.commit()
        for each in (self._sections, self._pages):
            each.wait_merging_threads()

    def close(self) -> None:
        """Let go of the files, and drop what has not been committed."""
        self.catalog.close()
        del self._sections, self._pages

    def _add(self, url: str, indexed: Indexed) -> None:
        key = schema.key_of(url)
        for above, heading, body, forms, shown in indexed.sections:
            document = tantivy.Document()
            add = document.add_text
            add(schema.DOCUMENT, key)
            add(schema.TITLE, indexed.title)
            add(schema.ABOVE, above)
            add(schema.HEADING, heading)
            add(schema.BODY, body)
            add(schema.FORMS, forms)
            document.add_bytes(schema.SHOWN, shown)
            self._sections.add_document(document)
        texts = [indexed.title, *(body for _, _, body, _, _ in indexed.sections)]
        self._add_page(key, indexed.page, schema.BODY, " ".join(texts))
        self.catalog.add_links(url, indexed.labels)

    def _add_page(self, key: str, page: str, field: str, words: str) -> None:
        document = tantivy.Document()
        for name, value in ((schema.DOCUMENT, key), (schema.PAGE, page), (field, words)):
            document.add_text(name, value)
        self._pages.add_document(document)
