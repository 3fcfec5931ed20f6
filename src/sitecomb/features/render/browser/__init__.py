"""The browser, and the process of its own that drives it."""
