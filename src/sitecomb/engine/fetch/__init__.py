"""Handlers make each kind of request, and say what its answer means."""
