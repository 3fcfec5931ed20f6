"""A folder of files with a manifest, for any output that saves one file for each URL."""
