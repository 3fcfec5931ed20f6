"""Logs in through a site's form for `--login`, and again when the session ends."""
