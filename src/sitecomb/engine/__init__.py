"""The one crawl loop: schedule, fetch, analyse, commit."""
