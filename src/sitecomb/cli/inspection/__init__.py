"""Formats the values of `sitecomb.inspect` as text, JSON and HTML."""
