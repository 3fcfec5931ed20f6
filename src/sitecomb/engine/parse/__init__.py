"""From a response to an outcome: the parser processes, and the work that they do."""
