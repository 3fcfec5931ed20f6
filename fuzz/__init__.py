"""Fuzzing the parsers that are our own. See README.md in this folder.

Each harness has `check`, which takes any bytes and asserts what must hold of the result; `SEEDS`
to start from; `WORDS` for the fuzzer to splice in; and `FOUND`, the inputs that once broke it.
"""

HARNESSES = (
    "listings",
    "paths",
    "units",
    "scripts",
    "txtcrawl",
    "sitemaps",
    "cookies",
    "rewriting",
    "headers",
)
