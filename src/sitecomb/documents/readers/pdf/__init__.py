"""Reads PDF. `pages` is the reader, and `layout` finds the structure of what is to be shown."""
