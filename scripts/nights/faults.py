"""What can go wrong in a night, and the seeded plan of when it does."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from scripts.nights.content import HTML, TYPES, File, Page, picture
from scripts.nights.site import Site
from scripts.nights.template import Noise

LOST_LOGINS = ("members' teasers", "teasers everywhere", "members' 404")
_WEIGHTS = {
    "error in the template": 6,
    "bare error": 2,
    "JSON error": 2,
    "placeholder": 2,
    "404": 3,
    "default page": 1,
    "500": 1,
    "hang-up": 1,
    "members' teasers": 1,
    "teasers everywhere": 2,
    "members' 404": 2,
}
_ERRORS = (
    ("Error", "Could not connect to the database.", "Request"),
    ("Wartung", "Wir sind gleich wieder für Sie da.", "Kennung"),
    ("Ошибка", "Сервис временно недоступен, попробуйте позже.", "Запрос"),
)
_DEFAULT_PAGE = (
    b"<html><head><title>Welcome</title></head><body><h1>It works!</h1>"
    b"<p>This is the default page of this web server. No content has been added yet.</body></html>"
)
_NOTICE = b"<title>Parked</title><h1>This domain is parked</h1>" + b"<p>Enquire within." * 200
_PICTURE = picture(Random(0), 780)


@dataclass(frozen=True)
class Reply:
    """An HTTP answer. The status 0 stands for a connection that is closed without one."""

    status: int
    body: bytes = b""
    type: str = HTML


def not_found(site: Site, noise: Noise, is_member: bool) -> Reply:
    page = Page("Not found", (("There is no page at this address.",),))
    return Reply(404, page.render(site.template, noise, is_member))


@dataclass(frozen=True)
class Fault:
    """A wrong answer, given from the night's request `start` until before its request `end`."""

    kind: str
    start: int = 0
    end: int | None = None
    only: tuple[str, ...] = ("",)  # the endings of the paths that it hits
    wording: int = 0

    def __str__(self) -> str:
        until = "the end" if self.end is None else self.end
        where = f" on {' '.join(self.only)}" if any(self.only) else ""
        return f"{self.kind}{where}, from request {self.start} to {until}"

    def is_active(self, request: int) -> bool:
        return self.start <= request and (self.end is None or request < self.end)

    def reply(self, path: str, site: Site, noise: Noise) -> Reply | None:
        """Return the wrong answer for a path, or None if this fault leaves the path alone."""
        if not any(path == only or (only != "/" and path.endswith(only)) for only in self.only):
            return None
        title, message, label = _ERRORS[self.wording]
        reference = f"{label} {noise.hidden_token[:12]}"
        match self.kind:
            case "error in the template":
                page = Page(title, ((message,), (reference,)))
                return Reply(200, page.render(site.template, noise))
            case "bare error":
                return Reply(200, f"<h1>{message}</h1><p>{reference}".encode())
            case "JSON error":
                error = {"error": message, "id": noise.hidden_token}
                return Reply(200, json.dumps(error).encode(), TYPES["json"])
            case "placeholder" if path.endswith(".png"):
                return Reply(200, _PICTURE, TYPES["png"])
            case "placeholder":
                return Reply(200, _NOTICE)
            case "default page" if path == "/":
                return Reply(200, _DEFAULT_PAGE)
            case "default page":
                return Reply(404, b"<h1>Not Found</h1>")
            case "404":
                return not_found(site, noise, is_member=True)
            case "500":
                return Reply(500, message.encode())
            case "hang-up":
                return Reply(0)
        return self._reply_to_visitor(path, site, noise)

    def _reply_to_visitor(self, path: str, site: Site, noise: Noise) -> Reply | None:
        page = site.contents.get(path)
        is_article = self.kind == "teasers everywhere" and path.endswith(".html")
        if page is None or not (is_article or path.startswith("/members/")):
            return None
        if self.kind == "members' 404":
            return not_found(site, noise, is_member=False)
        if isinstance(page, File) or page.is_short:
            return None
        teaser = Page(page.title, (page.paragraphs[0][:1], ("Subscribers can read on.",)))
        return Reply(200, teaser.render(site.template, noise, is_member=False))


@dataclass(frozen=True)
class Trouble:
    """All that is planned to go wrong in one night."""

    faults: tuple[Fault, ...] = ()
    budget: int | None = None
    kill: tuple[int, float] | None = None  # so many seconds after this request

    def __str__(self) -> str:
        parts = [str(fault) for fault in self.faults]
        if self.budget:
            parts.append(f"--max-pages {self.budget}")
        if self.kill:
            parts.append(f"kill {self.kill[1]:.3f} s after request {self.kill[0]}")
        return "; ".join(parts) or "none"


def plan(chance: Random, site: Site) -> Iterator[Trouble]:
    """Yield each night's trouble. A fault may return for up to four nights in a row."""
    while True:
        for _ in range(chance.choice([0, 1, 1, 3, 3])):
            yield Trouble()
        faults = tuple(_new_fault(chance, site) for _ in range(chance.choice([0, 1, 1, 1, 1, 2])))
        has_budget = chance.random() < (0.15 if faults else 0.5)
        for _ in range(chance.choice([1, 1, 1, 2, 4])):
            budget = chance.randint(2, 20) if has_budget else None
            is_killed = chance.random() < (0.15 if faults or budget else 1)
            yield Trouble(faults, budget, _new_kill(chance, site) if is_killed else None)


def _new_kill(chance: Random, site: Site) -> tuple[int, float]:
    # Half of them come as the pass ends, which is when files are replaced and deleted.
    last = len(site.contents) - 1
    return chance.choice([chance.randint(0, last), last]), chance.random() ** 2 * 0.15


def _new_fault(chance: Random, site: Site) -> Fault:
    [kind] = chance.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
    start = chance.choice([0, 0, chance.randint(1, 10), chance.randint(1, len(site.contents))])
    end = chance.choice([None, None, None, start + chance.randint(1, 20)])
    only: tuple[str, ...] = ("",)
    if kind not in (*LOST_LOGINS, "default page") and chance.random() < 0.4:
        one_type = {"JSON error": ".json", "placeholder": ".png"}.get(kind, ".html")
        some = tuple(chance.sample(sorted(site.contents), chance.choice([1, 1, 3])))
        only = chance.choice([(one_type,), some])
    return Fault(kind, start, end, only, chance.randrange(len(_ERRORS)))
