"""`check` finds broken links, and `map --check` and `report` show what it has found.

The crawl gathers facts, under `policy`: how each URL ended, each page's targets and each page's
anchors. `judge` makes the verdicts from those, once they are stored.
"""
