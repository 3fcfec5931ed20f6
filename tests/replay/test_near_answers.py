"""Which saved answer may stand for a URL that is not saved itself."""

import pytest

from sitecomb.replay.catalog import Catalog
from sitecomb.saved.base import Redirect, Response, Saved

SITE = "http://a.test"
SAVED = {
    "/": "text/html",
    "/news": "text/html",
    "/list/": "text/html",
    "/search": "text/html",
    "/suche.html": "text/html",
    "/research": "text/html",
    "/order?id=1700000000001": "text/html",
    "/data?t=1700000000001": "application/json",
    "/prices": "application/json",
    "/app.js": "text/javascript",
}


class File(Saved):
    def __init__(self, path, mime):
        self.url, self.mime = SITE + path, mime

    def open(self, posted):
        return Response(200, {"content-type": self.mime})


CATALOG = Catalog(
    [*(File(*each) for each in SAVED.items()), Redirect(f"{SITE}/l", f"{SITE}/list/")]
)


def answer_to(path, is_load):
    answer = CATALOG.find(SITE + path, None, is_load)
    if answer and (target := answer.response.fields.get("location")):
        return answer_to(target.removeprefix(SITE), is_load)
    return answer and answer.saved.url.removeprefix(SITE)


@pytest.mark.parametrize(
    ("asked", "opened", "loaded"),
    [
        ("/news?page=2", None, None),
        ("/l?page=2", None, None),
        ("/?s=tide", None, None),
        ("/research?q=tide", None, None),
        ("/search?page=2", None, None),
        ("/order?id=1700000000002", None, "/order?id=1700000000001"),
        ("/data?t=1700000000002", None, "/data?t=1700000000001"),
        ("/prices?v=3", None, "/prices"),
        ("/app.js?v=3", "/app.js", "/app.js"),
        ("/news?utm_source=mail&_=17", "/news", "/news"),
        ("/l?highlight=tide", "/list/", "/list/"),
        ("/search?q=tide", "/search", "/search"),
        ("/suche.html?q=tide&area=default", "/suche.html", "/suche.html"),
    ],
)
def test_a_near_answer_is_for_what_a_page_loads_or_for_a_search_page(asked, opened, loaded):
    assert (answer_to(asked, False), answer_to(asked, True)) == (opened, loaded)
