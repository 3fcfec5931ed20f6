"""Keeps a crawl that has a login, of whatever kind, from changing the site."""
