"""--render as the crawl sees it: pages on their way to the browser, and its requests."""
