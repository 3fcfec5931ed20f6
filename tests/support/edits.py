"""Articles in Markdown for a real application to show, and the edits that are planted in them."""

import random
import re
from io import BytesIO
from typing import NamedTuple
from zipfile import ZipFile

from tests.support.application import Application
from tests.support.wikis import ATTACHMENTS

PICTURES = {name: content for name, content in ATTACHMENTS.items() if name.endswith(".png")}
# By kind of edit: the article, a line of it, what is replaced in that line, and by what.
REPLACEMENTS = {
    "word": ("Harbour", "Dogs are {} on the pontoons.", "welcome", "forbidden"),
    "number": ("Berths", "A berth costs {} euros a night.", "45", "54"),
    "IBAN": ("Payments", "Pay into {}.", "DE89370400440532013000", "DE02120300000000202051"),
    "key": (
        *("Signing", "Notices are signed with `{}`."),
        "RWQf6LRCGA9i53mlYecO4IzT51TGPpvWucNSCh1CBM0QTaLn73Y7GFO3",
        "RWTx5Zr1tiHQLwG9keckT0c45M3AGeHD6IvimQHpyRywVWGbP1aVSGav",
    ),
    "digest": (
        *("Downloads", "```\n{}  tides.tar.gz\n```"),
        "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "60303ae22b998861bce3b28f33eec1be758a213c86c93c076dbe9f558c11c752",
    ),
    "time": ("Hostel", "Check-out time is {}.", "11:00", "10:00"),
    "deadline": ("Tenders", "Bids close at {} UTC.", "2031-03-01 12:00:00", "2031-04-01 12:00:00"),
    "link": ("Tickets", "[Book a crossing](https://{}/book)", "pay.example.org", "pay.example.net"),
    "picture": ("Tides", "![The quay]({{pictures}}{})", "chart.png", "photo.png"),
}
DELETED, ADDED = "Fishing", "Beacons"
TITLES = (*(title for title, *_ in REPLACEMENTS.values()), DELETED, "Weather", "Islands")
COMMENTS = ("I saw the same on Tuesday, just after the morning ferry had left.", "Works for me")
REWRITTEN_COMMENT = "Still broken"

_WHO = ("The keeper", "Our pilot", "The night crew", "A visiting skipper", "The council", "A diver")
_DID = ("inspected", "repainted", "measured", "asked about", "reported on", "photographed")
_WHAT = ("the north pier", "the fuel dock", "the old crane", "the slipway", "the outer buoy")
_WHEN = ("before the storm", "at low water", "during the regatta", "in thick fog", "last spring")


def paragraph(seed):
    """Return four sentences, which are the same whenever the seed is."""
    choose = random.Random(seed).choice
    return " ".join(" ".join(map(choose, (_WHO, _DID, _WHAT, _WHEN))) + "." for _ in range(4))


def article(title, pictures=""):
    """Return an article before any edit. `pictures` goes before the name of a picture."""
    lines = [line.format(old) for name, line, old, _ in REPLACEMENTS.values() if name == title]
    blocks = [paragraph(title), *lines, "## Notes", paragraph(f"Notes on {title}")]
    return "\n\n".join(blocks).replace("{pictures}", pictures) + "\n"


class Edit(NamedTuple):
    """A planted edit, and the row that `changes` must have for it."""

    kind: str
    url: str
    change: str = "changed"
    text: str = ""  # what the page has gained


class EditableSite(Application):
    """A running application that shows the articles of TITLES, and COMMENTS on one page.

    A subclass has `page_url`, `source`, `edit`, `add` and `delete`, which take a title, and
    `rewrite_last_comment`, which returns the page's URL.
    """

    LOG_LINE = r'"(?P<method>[A-Z]+) (?P<path>\S+) HTTP/[\d.]+" (?P<status>\d{3})'
    # What a crawl leaves out, for `--skip`.
    SKIP = None
    # The markup that is known to differ with no edit.
    NOISE = None

    def crawl_arguments(self):
        return [self.url(), "--rate", "0", *(["--skip", self.SKIP] if self.SKIP else [])]

    def run_nightly_jobs(self):
        """Do what the site does between two crawls, though nobody has edited it."""

    def plant_edits(self):
        """Make one edit of each kind, each on a page of its own, and return them."""
        edits = []
        for kind, (title, _, old, new) in REPLACEMENTS.items():
            source = self.source(title)
            assert source.count(old) == 1, source
            self.edit(title, source.replace(old, new))
            edits.append(Edit(kind, self.page_url(title), text=new))
        url = self.rewrite_last_comment(REWRITTEN_COMMENT)
        self.add(ADDED, article(ADDED))
        self.delete(DELETED)
        return [
            *edits,
            Edit("comment", url, text=REWRITTEN_COMMENT),
            Edit("new page", self.page_url(ADDED), "new"),
            Edit("deleted page", self.page_url(DELETED), "gone"),
        ]

    def shown(self, content):
        """Return a page's words and the targets of its links and pictures, without NOISE.

        This knows the application, as the crawler does not, so it can judge the crawler's rows.
        """
        if content.startswith(b"PK"):  # A zip that is made on request has the time in it.
            return [(member.filename, member.CRC) for member in ZipFile(BytesIO(content)).filelist]
        text = re.sub(self.NOISE, "", content.decode("latin-1"))
        if not re.match(r"\s*<!doctype html", text, re.IGNORECASE):
            return text
        text = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", text)
        targets = re.findall(r"""<(?:a|img)\b[^>]*?\s(?:href|src)=["']([^"']*)""", text)
        return re.sub(r"<[^>]*>", " ", text).split(), targets
