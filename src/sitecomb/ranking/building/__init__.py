"""Brings an index up to date with its source.

`changes` picks the documents that differ from those in the `catalog`. They go through the engine as
any local files do, where `output` cuts them into sections. `writer` puts those into the index, and
`update` runs all of that under a lock, on a `thread` of its own.
"""
