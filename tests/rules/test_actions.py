"""Links that act or only show another view of a page are skipped, but no article or file is."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb.applications import APPLICATIONS
from sitecomb.common import urls
from sitecomb.common.model import Hop
from sitecomb.features.logged_in.buttons import button_sign
from sitecomb.links.html import Page
from sitecomb.rules import variants
from sitecomb.rules.signs import mark_actions
from tests.support import released

SKIPPED = "an action or another view of a page"
ACTIONS = """
    ?action=edit ?action=history ?do=diff&rev=7 ?replytocom=12 /shop/?add-to-cart=7 ?print=1
    /index.php?title=Tides&oldid=8 /index.php?view=article&id=3&task=article.edit ?view=print
    /posting.php?mode=reply&t=7 /posts/7/edit /posts/7/print /print.php?id=7 /?action=deleteComment
    /login?next=/posts/7 /wp-login.php?redirect_to=/posts/7 /register?next=/posts/7
"""
ONLY_IF_NOFOLLOW = "?sort=price ?share=mail /posts/7/history /posts/8/edit /?action=history&id=3"
CONTENT = """
    /wiki/History /wiki/Edit /wiki/Print /docs/delete.html /about/history/ /2020/05/edit/ /login
    /index.php?title=History /doku.php?id=edit /?page=print /index.php?action=history ?page=2
    /download.php?action=get&id=7 /file.php?do=download&sectok=1 /report.pdf?print=1 ?lang=fr
    /attachment.php?id=7 ?download=1 /?action=showTopic&id=7 /?action=view_updates ?print=0
    /docs/15/delete.html /search?q=edit /hotels?star=4 /people?address=7 /docs/commands/add/
    /gallery?print=the-wave /puzzles?diff=hard /docs/3/install/ ?page=2&sort=date ?order=1234
    /docs/social-login?version=1/2
"""


def hop_of(link, attributes="", head="", url="http://h/posts/7"):
    markup = f'{head}<a href="{link}" {attributes}>a link</a>'
    page = Page(markup.encode(), "text/html", url)
    return mark_actions(page, url, page.link_lines(), APPLICATIONS.maker_of(page))[0][0]


@pytest.mark.parametrize("link", ACTIONS.split())
def test_an_action_by_its_shape(link):
    assert hop_of(link) != Hop.LINK


@pytest.mark.parametrize("link", ONLY_IF_NOFOLLOW.split())
def test_an_action_by_its_shape_and_a_sign(link):
    assert hop_of(link) == Hop.LINK
    assert hop_of(link, 'rel="noopener NoFollow"') != Hop.LINK


@pytest.mark.parametrize(
    "head", ['<meta name=robots content="noindex">', '<link rel=canonical href="/posts/7?a=b">']
)
def test_a_page_that_is_itself_a_view_vouches_for_its_orderings(head):
    assert hop_of("?order=asc", head=head) == Hop.VIEW
    assert hop_of("?page=2", head=head) == hop_of("?page=2&order=asc", head=head) == Hop.LINK


@pytest.mark.parametrize("link", ["/3/install/", "/3/update", "/update.php?id=7"])
def test_a_verb_that_may_be_a_topic_needs_nofollow(link):
    assert hop_of(link, url="http://h/3/") == Hop.LINK
    assert hop_of(link, "rel=nofollow", url="http://h/3/") == Hop.ACTION


@pytest.mark.parametrize("link", CONTENT.split())
def test_an_article_or_a_file_is_no_action_even_with_nofollow(link):
    assert hop_of(link) == hop_of(link, "rel=nofollow") == Hop.LINK


PIECES = "/ / ? & = ; % %ff . - 7 2026 01 ٣ ² edit page action id s ab12cd34ef .html .php é"
REFERENCES = st.lists(st.sampled_from(PIECES.split()), max_size=9).map("".join)


@given(
    REFERENCES, st.lists(REFERENCES, max_size=6), st.sampled_from(["", *APPLICATIONS.by_generator])
)
def test_any_url_can_be_judged(own, references, generator):
    url = urls.resolve("http://h/", "./" + own)
    anchors = "".join(f'<a href="{each}">{each}</a>' for each in references)
    body = f'<meta name=generator content="{generator}">{anchors}'.encode()
    page = Page(body, "text/html", url)
    lines = page.link_lines()
    fetched = SimpleNamespace(parse=lambda: page, capture=SimpleNamespace(rendered=body))

    marked = mark_actions(page, url, lines, APPLICATIONS.maker_of(page))
    packed = variants.fingerprint(url, marked, fetched)

    assert [line[1:] for line in marked] == [line[1:] for line in lines]
    assert packed is None or variants.Fingerprint.unpack(packed).content
    assert button_sign(url + "?&action=delete")
    assert button_sign(url) != ""


@pytest.fixture
def blog(site):
    site.page("/", "/a", "/wiki/Edit").page("/wiki/Edit")
    site.page("/a", "?action=history", "?action=edit", "/get.php?action=get").page("/a?action=edit")
    return site.page("/a?action=history").file("/get.php?action=get")


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_actions_are_counted_and_then_taken_on_request(blog, sitecomb):
    run = sitecomb.get(blog.url())

    assert (run.code, f"2 {SKIPPED}" in run.err) == (0, True)
    assert sorted(blog.requested) == ["/", "/a", "/get.php?action=get", "/wiki/Edit"]

    assert SKIPPED not in sitecomb.get(blog.url(), "--follow-actions").err
    assert {"/a?action=edit", "/a?action=history"} < set(blog.requested)


def test_why_names_the_page_and_the_option(blog, sitecomb):
    sitecomb.get(blog.url(), "--ignore-robots")

    said = sitecomb("why", "downloads", blog.url("/a?action=history")).out

    assert all(part in said for part in (SKIPPED, "--follow-actions", "links to", blog.url("/a")))


def test_one_plain_link_outweighs_any_that_are_marked(site, sitecomb):
    site.html("/", '<a rel=nofollow href="/posts/8/edit">edit</a><a href="/slow">on</a>')
    site.page("/slow", "/posts/8/edit", delay=0.2).page("/posts/8/edit")

    assert site.url("/posts/8/edit") in sitecomb.list(site.url()).lines


def test_nofollow_at_the_seed_is_incomplete_and_names_the_way_on(site, sitecomb):
    site.page("/", "/a", "/private", headers={"X-Robots-Tag": "nofollow"}).page("/a")
    site.robots("User-agent: *\nDisallow: /private")

    run = sitecomb.get(site.url())
    assert (run.code, "--ignore-nofollow" in run.err) == (3, True)
    assert sitecomb.get(site.url(), "--depth", 0).code == 0

    run = sitecomb.get(site.url(), "--ignore-nofollow")
    assert (run.code, set(site.requested)) == (0, {"/", "/a"})


def test_nofollow_further_on_is_only_counted(site, sitecomb):
    site.page("/", "/a").page("/a", "/b", headers={"X-Robots-Tag": "nofollow"})

    run = sitecomb.get(site.url())

    assert (run.code, "1 linked only from nofollow pages" in run.err) == (0, True)


def test_a_pass_of_the_released_version_resumes(blog, sitecomb):
    sitecomb.get(blog.url(), "--max-pages", 1, program=released.program())

    run = sitecomb.get(blog.url())

    assert (run.code, f"2 {SKIPPED}" in run.err) == (0, True)
    assert sorted(blog.requested) == ["/", "/a", "/get.php?action=get", "/wiki/Edit"]
