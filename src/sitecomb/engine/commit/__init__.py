"""From an outcome to the state: verdicts, links, rows and writes, in one transaction."""
