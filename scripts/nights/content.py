"""What a URL holds, apart from the template and noise. Equal values are the same edition."""

import json
import struct
import zlib
from dataclasses import dataclass, field
from random import Random

from scripts.nights.prose import ENGLISH, Language
from scripts.nights.template import Noise, Template

HTML = "text/html; charset=utf-8"
TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "png": "image/png",
    "bin": "application/octet-stream",
    "css": "text/css",
}
NOISES = ("cached", "template", "template", "clock", "token", "age")


@dataclass(frozen=True)
class File:
    """A body that is served as it is, with a validator."""

    body: bytes
    type: str

    @property
    def is_short(self) -> bool:
        return self.body in (b"", b"[]")


@dataclass(frozen=True)
class Page:
    """An article or an index. `noise` says what varies in it, and is one of `NOISES`."""

    title: str
    paragraphs: tuple[tuple[str, ...], ...] = ()
    links: tuple[tuple[str, str], ...] = ()
    language: Language = field(default=ENGLISH, compare=False, repr=False)
    noise: str = field(default="template", compare=False)
    posted_at: float = field(default=0, compare=False)

    @property
    def is_short(self) -> bool:
        return len(self.paragraphs) < 2

    def render(self, template: Template, noise: Noise, is_member: bool = True) -> bytes:
        lines = [f"<p>{' '.join(sentences)}</p>" for sentences in self.paragraphs]
        own_noise = {
            "clock": self.language.clock.format(noise.clock),
            "token": self.language.token.format(noise.hidden_token[:10]),
            "age": self.language.age(int(noise.now - self.posted_at)),
        }
        if self.noise in own_noise and not self.is_short:
            lines.insert(1, f"<p>{own_noise[self.noise]}</p>")
        if self.links:
            items = (f'<li><a href="{target}">{words}</a></li>' for target, words in self.links)
            lines.append(f"<ul>{''.join(items)}</ul>")
        shown = None if self.noise == "cached" else noise
        return template.page(self.title, "\n".join(lines), shown, is_member, self.language.code)


def new_link_target(chance: Random) -> str:
    return f"https://archive{chance.randint(1, 99)}.example/survey/{chance.getrandbits(24)}"


def new_article(chance: Random, language: Language, noise: str, posted_at: float) -> Page:
    paragraphs = tuple(language.paragraph(chance) for _ in range(chance.randint(3, 6)))
    links = ((new_link_target(chance), language.link),)
    return Page(language.title(chance), paragraphs, links, language, noise, posted_at)


def new_file(chance: Random, ending: str) -> File:
    rows = [(ENGLISH.title(chance), chance.randint(1, 9999)) for _ in range(chance.randint(4, 30))]
    match ending:
        case "json":
            body = json.dumps([{"name": name, "visits": count} for name, count in rows]).encode()
        case "csv":
            body = "".join(f"{a},{b}\n" for a, b in [("name", "visits"), *rows]).encode()
        case "css":
            body = f"body {{ color: #{chance.getrandbits(24):06x} }}\n".encode()
        case "png":
            body = picture(chance, chance.randint(30, 80))
        case _:
            body = b"\0" + chance.randbytes(chance.randint(2_000, 9_000))
    return File(body, TYPES[ending])


def picture(chance: Random, side: int) -> bytes:
    """Make a square PNG of random greys, which takes about `side` squared bytes."""
    pixels = b"".join(b"\0" + chance.randbytes(side) for _ in range(side))
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0),
        b"IDAT" + zlib.compress(pixels),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
