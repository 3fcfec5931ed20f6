"""What outlives a run: the state of a crawl, in SQLite or PostgreSQL, and its staged files."""
