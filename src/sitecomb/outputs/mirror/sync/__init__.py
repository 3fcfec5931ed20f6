"""Spares a mirror the requests and downloads that a listing, or a file on disk, makes needless."""
