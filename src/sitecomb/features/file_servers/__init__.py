"""Holds what a crawl does differently on an FTP or WebDAV server, beyond the transfers."""
