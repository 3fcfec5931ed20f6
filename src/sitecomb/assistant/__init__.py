"""`mcp`: lets an assistant fetch, save, search and read sites, through the Python API.

`tools` has the six tools, and `server` runs them on standard input and output. `bounds` holds what
the user allows, which no tool's argument can widen. `library` keeps the saved sites and their
crawls, `pages` reads one page, from the web or from its `copies`, and `answers`
words the results within a size.
"""
