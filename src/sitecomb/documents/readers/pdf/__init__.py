"""Reads PDF. `pages` is the reader, and `layout` finds the paragraphs in its lines."""
