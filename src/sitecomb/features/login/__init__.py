"""Logs in through a site's form for `--login`, and again when the session ends.

`session` watches the crawl's answers, which `answers` reads, and has `handler` make the requests of
a login. `form` fills in the form, and `submission` encodes it as a browser would.
"""
