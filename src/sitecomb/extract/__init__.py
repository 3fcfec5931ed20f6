"""Finds a page's main content and its languages, and writes Markdown."""
