"""Answers a request for an `ftp://` or `ftps://` URL as an HTTP server would.

The engine knows only statuses, headers and bodies. So a file gets a length, a date and an ETag, and
can be asked for conditionally or from an offset. A folder is a listing in JSON, and a folder named
without its slash is a redirect. `dialogue` says which commands that takes, and `transfer` has
libcurl send them.
"""
