"""Puts a job together from its outputs and features, for every front end."""
