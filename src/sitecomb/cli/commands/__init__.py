"""One module a command: its job, its output and how its results are shown."""
