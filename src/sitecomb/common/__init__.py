"""Holds the values and helpers that every other package uses: URLs, file types, limits, errors."""
