"""Other crawlers' arguments and files, each translated into a job. Nothing here crawls."""
