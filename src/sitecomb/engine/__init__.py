"""The engine schedules, fetches, parses and commits in one loop. Start reading at `crawl`."""
