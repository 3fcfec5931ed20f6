import json

import pytest

from tests.support import documents
from tests.support.prose import FRENCH

FILES = {
    "/pub/notes.txt": b"Drafts for the annual report are due in May.\n",
    "/pub/tides.ipynb": json.dumps({"cells": [{"source": []}, {"source": ["mean tide"]}]}).encode(),
    "/pub/2025/readings.csv": b"hour,height\n" + b"12,210\n" * 9000,
    "/pub/2025/report.pdf": documents.pdf("Contents", "Our annual report covers two stations."),
}


def listing(folder, *names):
    sizes = {name: len(FILES.get(folder + name, "")) or "-" for name in names}
    rows = "".join(f'<a href="{n}">{n}</a>   04-May-2026 21:37   {sizes[n]}\n' for n in names)
    title = f"Index of {folder}"
    return f'<title>{title}</title><h1>{title}</h1><pre><a href="../">../</a>\n{rows}</pre>'


@pytest.fixture
def example(site):
    """What the manual calls example.org. It has no link to any other host."""
    site.robots("User-agent: *\nDisallow: /members/")
    site.html(
        "/",
        """<title>Tide station</title><link rel=stylesheet href=style.css><h1>Welcome</h1>
        <a href=about.html>About</a> <a href=pub/>Files</a> <a href=members/>Members</a>""",
    )
    site.html(
        "/about.html",
        "<title>About</title><h1>Who we are</h1><p>Read the <a href=old.html>Annual Report</a>.",
    )
    site.html("/docs/", "<title>Manual</title><img src=/logo.png><a href=fr.html>En français</a>")
    site.html("/docs/fr.html", f"<title>Français</title><p>{FRENCH}")
    site.html("/app/", "<div id=root></div><script>root.append('Opening hours: 9 to 5')</script>")
    site.file("/style.css", "h1 { color: navy }", "text/css")
    site.file("/logo.png", b"\x89PNG\r\n\x1a\n", "image/png")
    site.html("/pub/", listing("/pub/", "2025/", "notes.txt", "tides.ipynb"))
    site.html("/pub/2025/", listing("/pub/2025/", "readings.csv", "report.pdf"))
    minutes = documents.pdf("Agenda", "The harbour dues rise in June.")
    site.file("/records/minutes.zip", documents.zipped({"2025/may.pdf": minutes}))
    letter = documents.Picture.of_text("We object to the harbour dues.")
    site.file("/records/letter.pdf", documents.pdf_of_pictures(letter))
    for path, body in FILES.items():
        site.file(path, body)
    return site
