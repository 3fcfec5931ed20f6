"""Writes pages and documents as Markdown and as plain text.

`rendering` is the only writer of Markdown. A document's structure is first written as HTML, so
that the rules which keep a site's text from becoming markup are in one place.
"""

from sitecomb.extract.markdown.document import DocumentMarkdown, from_document
from sitecomb.extract.markdown.links import relink
from sitecomb.extract.markdown.rendering import Rendered, from_html
from sitecomb.extract.markdown.yaml_header import front_matter

__all__ = ["DocumentMarkdown", "Rendered", "from_document", "from_html", "front_matter", "relink"]
