"""Directory listings and buckets, read into their entries."""
