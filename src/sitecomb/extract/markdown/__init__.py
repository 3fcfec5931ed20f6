"""Markdown and plain text from pages and documents.

`rendering` is the only writer of Markdown. Each kind of document is first turned into HTML, so
that the rules which keep a site's text from becoming markup are in one place.
"""

from sitecomb.extract.markdown.documents import DocumentMarkdown, from_document
from sitecomb.extract.markdown.links import relink
from sitecomb.extract.markdown.rendering import Rendered, from_html
from sitecomb.extract.markdown.yaml_header import front_matter

__all__ = ["DocumentMarkdown", "Rendered", "from_document", "from_html", "front_matter", "relink"]
