"""`--language` keeps a crawl to the pages that are in some languages."""
