"""Reads what was saved, as it is now or as it was at a date. It never writes to what it reads.

A `Source` (in `source`) finds the collections in what the user names: `mirrors`, `archives` and
plain `folders`. Each gives its URLs as versions, which `base` defines. `records` holds what a
crawl's state adds, `dating` dates the files of releases that kept no versions, and `relinking`
converts links as they were. `lookup` answers for one URL without reading a whole source.
"""
