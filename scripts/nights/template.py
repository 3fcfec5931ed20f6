"""The markup that the site's pages share, and the noise in it."""

import time
from dataclasses import dataclass
from random import Random

from scripts.nights.prose import ENGLISH

NAME = "The Harbour Gazette"
MENU_TARGETS = ("/about.html", "/visit.html", "/about.html#staff", "/visit.html#map")
_LABELS = ("About", "Who we are", "Visit", "Directions", "People", "Contact", "Hours", "Tickets")
_HEADINGS = ("From the archive", "Did you know?", "In brief", "Notes", "Around the town")
_FOOTERS = (
    "Published by the Friends of the Harbour. All rights reserved.",
    "A volunteer project. Texts may be reused if you name the source.",
    "Made on the quayside, with support from the county library.",
    "Independent local reporting, paid for by its readers.",
)
_LAYOUTS = (
    """<header><p class="brand">{name}</p><nav><ul>{menu}</ul></nav><p>{account}</p></header>
<main><h1>{title}</h1>
{content}</main>
<aside><h2>{heading}</h2>{sidebar}</aside>
<footer><p>{footer}</p>{noise}</footer>""",
    """<div id="top"><h1>{name}</h1><ul class="m">{menu}</ul><div>{account}</div></div>
<div class="c1"><h3>{heading}</h3>{sidebar}</div>
<div class="c2"><h2>{title}</h2>
{content}</div>
<div id="end">{noise}<p>{footer}</p></div>""",
    """<table><tr><td colspan="2"><h1>{name}</h1><div>{account}</div></td></tr>
<tr><td><ul>{menu}</ul><h4>{heading}</h4>{sidebar}</td><td><h2>{title}</h2>
{content}</td></tr></table>
<center><p>{footer}</p>{noise}</center><template><p>Loading</p></template>""",
)


@dataclass(frozen=True)
class Noise:
    """The values that differ from one answer to the next."""

    hidden_token: str
    visible_token: str
    now: float

    @property
    def clock(self) -> str:
        return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(self.now))


@dataclass(frozen=True)
class Template:
    """A header, menu, sidebar and footer, in one of three layouts."""

    layout: int
    menu: str
    heading: str
    sidebar: str
    footer: str

    def page(
        self, title: str, content: str, noise: Noise | None, is_member: bool, language: str = "en"
    ) -> bytes:
        """Put content in the template. A page that the site caches has no noise."""
        hidden = visible = ""
        if noise:
            hidden = f'<meta name="csrf" content="{noise.hidden_token}">'
            visible = (
                f'<form><input type="hidden" name="t" value="{noise.hidden_token}"></form>'
                f"<p>Served at {noise.clock}</p><p>Trace {noise.visible_token}</p>"
            )
        body = _LAYOUTS[self.layout].format(
            name=NAME,
            title=title,
            content=content,
            noise=visible,
            account="Reading as Ann" if is_member else '<a href="/members/">Sign in</a>',
            menu=self.menu,
            heading=self.heading,
            sidebar=self.sidebar,
            footer=self.footer,
        )
        return (
            f'<!doctype html><html lang="{language}"><head><meta charset="utf-8">'
            f'<title>{title} | {NAME}</title>{hidden}<link rel="stylesheet" href="/style.css">'
            f"</head>\n<body>{body}</body></html>\n"
        ).encode()


def new_menu(chance: Random) -> str:
    count = chance.randint(2, len(MENU_TARGETS))
    items = [("/", "Home"), ("/members/", "Members")]
    items += zip(MENU_TARGETS, chance.sample(_LABELS, count), strict=False)
    return "".join(f'<li><a href="{target}">{label}</a></li>' for target, label in items)


def new_template(chance: Random, old: Template | None = None) -> Template:
    layouts = [layout for layout in range(len(_LAYOUTS)) if not old or layout != old.layout]
    return Template(
        layout=chance.choice(layouts),
        menu=new_menu(chance),
        heading=chance.choice(_HEADINGS),
        sidebar="".join(f"<p>{ENGLISH.sentence(chance)}</p>" for _ in range(4)),
        footer=chance.choice(_FOOTERS),
    )
