"""Keeps a crawl that has a login, of whatever kind, from changing the site.

A *button* is a link whose request may change something, such as "Delete". `buttons` finds one by
its URL and `marks` by its markup, both with the words in `verbs`. `rule` keeps buttons out of the
queue, and `guard` checks each request again just before it is sent.
"""
