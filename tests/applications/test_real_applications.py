"""MediaWiki, DokuWiki and cgit give all of their content, and none of their actions."""

import os
import re

import pytest

from tests.support import cgit, namespace, wikis


@pytest.fixture(autouse=True)
def _offline():
    with namespace.loopback_only():
        yield


def assert_whole(sitecomb, wiki):
    for title in wikis.TITLES:
        assert wikis.sentence(title).encode() in sitecomb.content(wiki.page_url(title))
    assert set(wikis.ATTACHMENTS.values()) <= set(sitecomb.saved().values())


@pytest.mark.parametrize(
    ("serve", "options"),
    [(wikis.mediawiki, []), (wikis.dokuwiki, []), (wikis.dokuwiki, ["--ignore-robots"])],
)
def test_a_wiki_of_12_articles_takes_at_most_80_requests(sitecomb, serve, options):
    with serve() as wiki:
        run = sitecomb.get(wiki.url(), *options)

        assert run.code == 0, run.err
        assert len(wiki.requested) <= 80
        assert not re.search(r"\b(?:action|do|oldid)=|Special:", " ".join(wiki.requested))
    assert_whole(sitecomb, wiki)
    assert "an action or another view of a page" in run.err


def test_a_logged_in_crawl_leaves_no_lock_and_no_change(sitecomb, tmp_path):
    with wikis.dokuwiki(is_private=True) as wiki:
        wiki.log_in(cookies := tmp_path / "cookies.txt")
        before = wiki.contents()

        run = sitecomb.get(wiki.url(), "--cookies", cookies, "--follow-actions")

        assert run.code == 0, run.err
        assert any("do=revisions" in path for path in wiki.requested)
        assert (wiki.locks, wiki.contents()) == ([], before)
        assert_whole(sitecomb, wiki)

        sitecomb.get(wiki.page_url("Tides") + "&do=edit", "--cookies", cookies, "--depth", 0)
        assert len(wiki.locks) == 1


def test_what_dokuwiki_denies_a_visitor_is_not_saved(sitecomb):
    with wikis.dokuwiki(is_private=True) as wiki:
        run = sitecomb.get(wiki.url(), "--ignore-nofollow")
        assert (run.code, "needs a login" in run.err, sitecomb.saved()) == (4, True, {})

        (wiki.home / "conf/acl.auth.php").write_text("* @ALL 1\nislands @ALL 0\n")
        run = sitecomb.get(wiki.url())

    assert (run.code, "1 forbidden" in run.err) == (0, True), run.err
    assert wiki.page_url("Islands") not in sitecomb.manifest()


def test_the_nofollow_of_an_older_dokuwiki_article_is_obeyed(sitecomb):
    with wikis.dokuwiki(is_fresh=True) as wiki:
        os.utime(wiki.home / "data/pages/start.txt", (1.7e9, 1.7e9))
        with (wiki.home / "conf/local.php").open("a") as settings:
            settings.write("$conf['hidepages'] = 'start';\n")

        run = sitecomb.list(wiki.url())

    assert (run.code, "--ignore-nofollow" in run.err) == (3, True)


def test_a_freshly_edited_dokuwiki_is_whole_with_the_pictures_that_its_pages_use(sitecomb):
    with wikis.dokuwiki(is_fresh=True) as wiki:
        run = sitecomb.get(wiki.url(), "--convert-links")
        assert (run.code, len(wiki.requested) <= 80) == (0, True), run.err

    assert_whole(sitecomb, wiki)
    page = sitecomb.content(wiki.page_url("Tides"))
    assert (b"taskrunner" in page, b'"lib/images/blank.gif"' in page) == (False, True)
    icons = {url.rpartition("/")[2] for url in sitecomb.manifest() if "/fileicons/" in url}
    assert icons == {"file.svg", "pdf.svg"}


def test_a_list_of_all_pages_leads_to_an_article_that_nothing_links_to(sitecomb):
    with wikis.mediawiki() as wiki:
        wiki.edit("Orphan", "Nothing links here.")

        run = sitecomb.list(wiki.url(), wiki.page_url("Special:AllPages"), "--ignore-nofollow")

    assert (run.code, wiki.page_url("Orphan") in run.lines) == (0, True)


def test_cgit_ends_by_itself_with_every_file_of_the_newest_tree(sitecomb):
    with cgit.serve() as site:
        run = sitecomb.get(site.url(), "--ignore-nofollow")

    assert run.code == 0, run.err
    assert len(site.requested) < 60
    for name, content in cgit.FILES.items():
        url = site.url(f"/tool/plain/{name.replace(' ', '%20')}")
        assert sitecomb.content(url) == content.encode()
