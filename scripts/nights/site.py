"""The site as its owners mean it to be, and their honest edits."""

import itertools
import re
import time
from dataclasses import replace
from random import Random

from scripts.nights.content import HTML, NOISES, File, Page, new_article, new_file, new_link_target
from scripts.nights.prose import ENGLISH, LANGUAGES
from scripts.nights.template import new_menu, new_template

INDEXES = ("/", "/members/")
_IN_MENU = ("/about.html", "/visit.html")
_FIRST_URLS = {"news/html": 10, "members/html": 4, "data/json": 3, "data/csv": 1}
_FIRST_URLS |= {"photos/png": 2, "data/bin": 1}
_FEWEST_URLS, _MOST_URLS = 23, 30
_MOST_SHORT = 5
_NOTICES = ("This event is over.", "Diese Veranstaltung ist vorbei.", "This offer has ended.")
# A URL is left alone for this many nights after an edit, so that the edit has time to arrive.
_RESTING_NIGHTS = 6


class Site:
    """Maps each path to its content. The two index pages link to all the rest."""

    def __init__(self, chance: Random) -> None:
        self._chance = chance
        self._numbers = itertools.count(1)
        self._night = 0
        self._edited_on: dict[str, int] = {}
        self.template = new_template(chance)
        self.contents: dict[str, Page | File] = {"/style.css": new_file(chance, "css")}
        for path in (*INDEXES, *_IN_MENU):
            self.contents[path] = new_article(chance, ENGLISH, "template", 0)
        for kind, count in _FIRST_URLS.items():
            for _ in range(count):
                self._add(kind)
        self._edited_on.clear()
        self._link()

    def edit(self, night: int) -> list[tuple[str, list[str]]]:
        """Make a night's edits, and return the name and the paths of each."""
        self._night = night
        weights = {
            self._word: 4,
            self._number: 4,
            self._link_target: 2,
            self._rewrite: 2,
            self._replace_file: 3,
            self._refill: 4,
            self._shrink: 1,
            self._make_alike: 1,
            self._empty: 1,
            self._add: 2,
            self._remove: 2,
            self._menu: 1,
            self._redesign: 0.5,
        }
        count = self._chance.choice([0, 1, 1, 2, 3])
        edits = self._chance.choices(list(weights), list(weights.values()), k=count)
        made = [(edit.__name__.strip("_").replace("_", " "), edit()) for edit in edits]
        self._link()
        return [(name, paths) for name, paths in made if paths]

    def _link(self) -> None:
        for index in INDEXES:
            paths = [
                path
                for path in self.contents
                if path not in (*INDEXES, *_IN_MENU, "/style.css")
                and path.startswith("/members/") == (index == "/members/")
            ]
            links = tuple((path, f"Item {path.rpartition('/')[2]}") for path in paths)
            self.contents[index] = replace(self.contents[index], links=links)

    def _choose(self, endings: str | tuple[str, ...], count: int = 1, short=False) -> list[str]:
        paths = [
            path
            for path, content in self.contents.items()
            if path.endswith(endings)
            and content.is_short == short
            and self._night - self._edited_on.get(path, -_RESTING_NIGHTS) >= _RESTING_NIGHTS
        ]
        return self._chance.sample(paths, min(count, len(paths)))

    def _choose_to_shorten(self, ending: str, count: int) -> list[str]:
        room = _MOST_SHORT - sum(content.is_short for content in self.contents.values())
        return self._choose(ending, count) if count <= room else []

    def _change(self, paths: list[str], change) -> list[str]:
        for path in paths:
            self.contents[path] = change(path, self.contents.get(path))
            self._edited_on[path] = self._night
        return paths

    def _fresh(self, path: str, old: Page | File | None) -> Page | File:
        if not path.endswith(".html"):
            return new_file(self._chance, path.rpartition(".")[2])
        if isinstance(old, Page):
            return new_article(self._chance, old.language, old.noise, old.posted_at)
        posted_at = time.time() - self._chance.choice([5, 200, 1500])
        language, noise = self._chance.choice(LANGUAGES), self._chance.choice(NOISES)
        return new_article(self._chance, language, noise, posted_at)

    def _change_a_sentence(self, change) -> list[str]:
        def edited(_: str, page: Page) -> Page:
            paragraphs = [list(sentences) for sentences in page.paragraphs]
            sentences = self._chance.choice(paragraphs)
            place = self._chance.randrange(len(sentences))
            sentences[place] = change(sentences[place], page.language)
            return replace(page, paragraphs=tuple(map(tuple, paragraphs)))

        return self._change(self._choose((".html", "/")), edited)

    def _word(self) -> list[str]:
        return self._change_a_sentence(
            lambda sentence, language: language.with_another_verb(sentence, self._chance)
        )

    def _number(self) -> list[str]:
        def raised(number: re.Match[str]) -> str:
            return str(int(number[0]) + self._chance.choice([1, 2, 60]))

        return self._change_a_sentence(lambda sentence, _: re.sub(r"\d+", raised, sentence))

    def _link_target(self) -> list[str]:
        target = new_link_target(self._chance)
        return self._change(
            self._choose(".html"),
            lambda _, page: replace(page, links=((target, page.language.link),)),
        )

    def _rewrite(self) -> list[str]:
        return self._change(self._choose(".html", self._chance.randint(1, 2)), self._fresh)

    def _replace_file(self) -> list[str]:
        return self._change(self._choose((".json", ".csv", ".png", ".bin")), self._fresh)

    def _refill(self) -> list[str]:
        return self._change(self._choose("", 3, short=True), self._fresh)

    def _shrink(self) -> list[str]:
        return self._change(
            self._choose_to_shorten(".html", self._chance.randint(1, 2)),
            lambda _, page: replace(page, paragraphs=(page.paragraphs[0][:1],), links=()),
        )

    def _make_alike(self) -> list[str]:
        notice, title = self._chance.choice(_NOTICES), self._chance.choice(["", "Notice"])
        return self._change(
            self._choose_to_shorten(".html", self._chance.randint(2, 3)),
            lambda _, page: replace(
                page, title=title or page.title, paragraphs=((notice,),), links=()
            ),
        )

    def _empty(self) -> list[str]:
        ending = self._chance.choice([".html", ".html", ".json", ".csv"])
        keeps_template = self._chance.random() < 0.5

        def emptied(_: str, old: Page | File) -> Page | File:
            if isinstance(old, File):
                return replace(old, body=b"[]" if ending == ".json" else b"")
            return replace(old, paragraphs=(), links=()) if keeps_template else File(b"", HTML)

        return self._change(self._choose_to_shorten(ending, self._chance.randint(1, 3)), emptied)

    def _add(self, kind: str | None = None) -> list[str]:
        if len(self.contents) >= _MOST_URLS:
            return []
        # The kind that the site most lacks, so that a long run keeps its mixture.
        kind = kind or min(_FIRST_URLS, key=lambda kind: self._count(kind) / _FIRST_URLS[kind])
        folder, ending = kind.split("/")
        return self._change([f"/{folder}/{next(self._numbers)}.{ending}"], self._fresh)

    def _count(self, kind: str) -> int:
        folder, ending = kind.split("/")
        return sum(p.startswith(f"/{folder}/") and p.endswith(ending) for p in self.contents)

    def _remove(self) -> list[str]:
        chosen = self._choose(
            (".html", ".json", ".csv", ".png", ".bin"), self._chance.randint(1, 2)
        )
        paths = [path for path in chosen if path not in _IN_MENU]
        if len(self.contents) - len(paths) < _FEWEST_URLS:
            return []
        for path in paths:
            del self.contents[path]
        return paths

    def _menu(self) -> list[str]:
        self.template = replace(self.template, menu=new_menu(self._chance))
        return ["the template"]

    def _redesign(self) -> list[str]:
        self.template = new_template(self._chance, self.template)
        return ["the template", *self._change(["/style.css"], self._fresh)]
