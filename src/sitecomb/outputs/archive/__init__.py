"""`archive`: WARC and WET files, their index, and a WACZ."""
