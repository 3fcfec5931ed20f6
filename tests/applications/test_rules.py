"""What each application's rules say. test_real_applications.py crawls the programs themselves."""

import json

import pytest

from sitecomb.applications import APPLICATIONS
from sitecomb.common.model import Hop
from sitecomb.links.html import Page
from sitecomb.rules.signs import mark_actions

URL = "http://h/"
GERMAN_SEARCH = '<form id=searchform><input name=title value="Spezial:Suche"></form>'
ARTICLE = "<p class=mw-parser-output>"
FEED = '<link rel=alternate href="/feed/">'
REPOSITORY = '<table id=header><td class=main><a href="/">index</a><a href="/tool/">t</a></table>'


def lines_of(markup):
    page = Page(markup.encode(), "text/html", URL)
    return mark_actions(page, URL, APPLICATIONS.link_lines(page), APPLICATIONS.maker_of(page))


@pytest.mark.parametrize(
    ("generator", "before", "link", "hop"),
    [
        ("MediaWiki 1.43", "", "index.php?title=A&action=credits", Hop.VIEW),
        ("MediaWiki 1.43", GERMAN_SEARCH, "wiki/Spezial:Version", Hop.VIEW),
        ("MediaWiki 1.43", GERMAN_SEARCH + ARTICLE, "wiki/Spezial:Dateipfad/A", Hop.LINK),
        ("MediaWiki 1.43", "", "wiki/Special:FilePath/A", Hop.LINK),
        ("Hugo 0.1", GERMAN_SEARCH, "wiki/Spezial:Version", Hop.LINK),
        ("DokuWiki", "", "doku.php?id=a&do=media", Hop.VIEW),
        ("DokuWiki", "", "doku.php?id=a&do=export_code", Hop.LINK),
        ("DokuWiki", "", "feed.php", Hop.VIEW),
        ("WordPress 6.5", "", "wp-admin/", Hop.ACTION),
        ("WordPress 6.5", "", "wp-admin/admin-ajax.php", Hop.LINK),
        ("WordPress 6.5", FEED, "feed/", Hop.VIEW),
        ("WordPress 6.5", FEED, "animals/feed/", Hop.LINK),
        ("cgit v1.2", REPOSITORY, "tool/log/", Hop.VIEW),
        ("cgit v1.2", REPOSITORY, "tool/tree/?h=other", Hop.VIEW),
        ("cgit v1.2", REPOSITORY, "tool/snapshot/tool-1.tar.gz?h=other", Hop.LINK),
    ],
)
def test_which_links_are_views_and_actions(generator, before, link, hop):
    markup = f'<meta name=generator content="{generator}">{before}<a href="/{link}">a link</a>'

    assert hop + URL + link in lines_of(markup)


def test_dokuwikis_pixel_gives_way_to_a_blank_one():
    pixel = "lib/exe/taskrunner.php?id=start"

    lines = lines_of(f'<meta name=generator content=DokuWiki><img src="{pixel}">')

    assert lines == [Hop.ACTION + URL + pixel, Hop.GUESS + URL + "lib/images/blank.gif"]
    assert APPLICATIONS.stand_in(URL + "lib/exe/fetch.php?media=a.png") is None


@pytest.mark.parametrize(
    ("path", "source", "files"),
    [
        ("assets/a.md.1f.lean.js", "", ["/assets/a.md.1f.js"]),
        ("search/worker.js", "get('search_index.json')", ["lunr.js", "search_index.json"]),
        ("search/worker.js", "", []),
        ("search/search.js", "path + '/nomatches'", ["close.svg", "mag_sel.svg"]),
        ("search/search.js", "", []),
    ],
)
def test_which_files_a_script_implies(path, source, files):
    assert APPLICATIONS.files_of_script(source, URL + path) == files


MATERIAL = {"base": ".", "search": "js/workers/search.js"}
SEARCH = ["js/workers/search.js", "search/search_index.json"]
GERMAN = ["js/lunr/min/lunr.stemmer.support.min.js", "js/lunr/min/lunr.de.min.js"]


@pytest.mark.parametrize(
    ("language", "settings", "files"),
    [
        ("en", json.dumps(MATERIAL), SEARCH),
        ("de", json.dumps(MATERIAL), SEARCH + GERMAN),
        ("", json.dumps(MATERIAL | {"features": ["navigation.instant"]}), [*SEARCH, "sitemap.xml"]),
        ("en", json.dumps(MATERIAL | {"search": None}), []),
        ("en", json.dumps(MATERIAL | {"base": 1}), []),
        ("en", "[]", []),
        ("en", "[", []),
    ],
)
def test_which_files_the_settings_of_material_for_mkdocs_imply(language, settings, files):
    markup = (
        f'<html lang="{language}"><script id=__config type=application/json>{settings}</script>'
    )

    assert lines_of(markup) == [Hop.GUESS + URL + name for name in files]
