"""Markdown from documents. Each format's module gives HTML, which `conversion` renders."""

from sitecomb.read.markdown.documents.conversion import DocumentMarkdown, from_document

__all__ = ["DocumentMarkdown", "from_document"]
