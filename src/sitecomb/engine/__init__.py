"""The one crawl loop: schedule, fetch, parse, commit. Start reading at `crawl`."""
