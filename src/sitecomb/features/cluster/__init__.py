"""Runs one crawl on several workers, which meet only in PostgreSQL and in the output folder."""
