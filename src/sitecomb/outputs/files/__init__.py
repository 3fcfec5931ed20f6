"""Fills a folder, for any output that saves a file for each URL. `store.files` has its formats."""
