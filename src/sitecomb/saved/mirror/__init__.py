"""Reads a folder that `get` or `text` has filled."""
