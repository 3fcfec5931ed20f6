"""Runs the command lines of the five tools that `sitecomb as` accepts."""
