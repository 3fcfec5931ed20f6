"""Turning the rows in the state into the lines of a result, for any front end."""
