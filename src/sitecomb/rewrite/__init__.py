"""Changing the links in a saved page, stylesheet, script, SVG or playlist, and no other byte.

A tree cannot be written back as it was read, so this scans the source for the places of its
references instead. The scan is linear and goes in short steps, between which Ctrl-C is heard.
"""

from sitecomb.rewrite.editor import rewrite
from sitecomb.rewrite.edits import undo

__all__ = ["rewrite", "undo"]
