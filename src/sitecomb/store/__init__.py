"""What outlives a run: the crawl state and the saved files."""
