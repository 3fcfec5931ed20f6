"""Files, folders and archives on this machine, read in place of a crawl."""
