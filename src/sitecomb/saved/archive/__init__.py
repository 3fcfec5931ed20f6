"""Reads WARC, WET and WACZ files, whichever program wrote them."""
