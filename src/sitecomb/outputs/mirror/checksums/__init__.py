"""Checks saved files against the checksum files that were saved with them."""
