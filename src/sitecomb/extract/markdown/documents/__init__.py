"""Markdown from documents. Each format's module gives HTML, which `conversion` renders."""

from sitecomb.extract.markdown.documents.conversion import DocumentMarkdown, from_document

__all__ = ["DocumentMarkdown", "from_document"]
