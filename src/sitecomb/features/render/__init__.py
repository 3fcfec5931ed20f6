"""`--render` puts a browser between the fetcher and the parsers. `crawl` plugs it in."""
