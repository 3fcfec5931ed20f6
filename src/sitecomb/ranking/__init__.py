"""`search`: finds the sections of a source that best answer a query.

`index.SearchIndex` is the way in. `listing` tells at little cost whether the source has changed,
and `place` where its index lies and whether that is sound. If need be, `building` brings the index
up to date. Then `query` is parsed, `scoring` ranks the sections, and `excerpts` and `spelling`
dress the answer. `words` is the one definition of a word, for the index and the query alike.

The engine is tantivy. SQLite's FTS5 scores every match of a word before it can name the best, so a
common word takes it many times as long.
"""
