"""Policies say what is wanted of each URL, and which links are followed. None makes a request."""
