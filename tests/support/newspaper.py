"""A site of articles in a real template, which is made on request and so has no validators."""

import itertools
import random
import secrets

NAMES = [
    *("spring-tides", "river-gauges", "flood-maps", "storm-surges", "dry-summers", "old-weirs"),
    *("eel-passes", "lock-gates", "salt-marsh", "ferry-times", "mud-flats", "sea-walls"),
]
PATHS = [f"/{name}" for name in NAMES]


def words(seed, count):
    letters = random.Random(seed)
    return " ".join("".join(letters.choices("aeioubdklmnprst", k=7)) for _ in range(count))


class Newspaper:
    """Set `texts[path]` to markup, or to a function that gives it for each request."""

    def __init__(self, site):
        self.site, self.numbers = site, itertools.count(1_000)
        self.menu, self.footer, self.account = ["Home", "About"], "The harbour office", ""
        self.files = []
        self.texts = {"/": f"<p>{words('front', 30)}"}
        self.texts |= {path: f"<p>{words(path, 40)}<p>{words(path * 2, 40)}" for path in PATHS}
        for path in self.texts:
            site.route(path, self._answer)

    def themed(self, title, content):
        menu = "".join(f'<li><a href="/#{item}">{item}</a>' for item in self.menu)
        sidebar = "".join(f"<p>{words(n, 12)}</p>" for n in range(15))
        footer = self.footer() if callable(self.footer) else self.footer
        return (
            f'<title>{title}</title><meta name="csrf" content="{secrets.token_hex()}">'
            f"<template><p>{secrets.token_hex()}</template><h1>The Harbour News</h1>{self.account}"
            f'<ul class="menu">{menu}</ul><div class="sidebar">{sidebar}</div>'
            f'<div class="text">{content}</div><div class="footer">{footer}</div>'
        )

    def page(self, path):
        text = self.texts[path]
        text = text() if callable(text) else text
        if path == "/":
            linked = [*self.texts, *self.files][1:]
            text += "".join(f'<p><a href="{each}">{each[1:]}</a>' for each in linked)
        return self.themed(path[1:].replace("-", " ").title() or "Front page", text)

    def error(self, _path=""):
        text = f"<p>Could not connect to the database. Request {secrets.token_hex(8)}"
        return self.themed("The Harbour News", text)

    def add_files(self, bodies, type):
        """Serve files with no validator. Return the dictionary, which stays in use."""
        self.files += bodies
        for path in bodies:
            self.site.route(path, lambda handler: handler.reply(bodies[handler.path], type=type))
        return bodies

    def _answer(self, handler):
        handler.reply(self.page(handler.path), type="text/html; charset=utf-8")
