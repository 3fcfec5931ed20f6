"""Settings that only a job file or Python can give."""

import pytest

from tests.support.prose import ENGLISH, FRENCH
from tests.support.waiting import wait_until


def listed(sitecomb, site, settings, seeds=("/",)):
    text = f"seeds = {[site.url(seed) for seed in seeds]}\nrate = 0\n{settings}\n[list]\n"
    (sitecomb.folder / "job.toml").write_text(text)
    run = sitecomb("run", "job.toml")
    assert run.code == 0, run.err
    found = (sitecomb.folder / "crawl/urls.txt").read_text().split()
    return {url.removeprefix(site.origin) for url in found}


def write(site, path, text, *links, **details):
    anchors = "".join(f'<a href="{link}">→</a>' for link in links)
    site.html(path, f"<p>{text}<p>{anchors}", **details)


@pytest.mark.parametrize(
    ("settings", "paths"),
    [("", {"/", "/a"}), ("keep_empty_query = true", {"/", "/?", "/a", "/a?"})],
)
def test_an_empty_query_makes_a_url_of_its_own_on_request(sitecomb, site, settings, paths):
    site.page("/", "/a", "/a?", "/a?#top").page("/?").page("/a").page("/a?")

    assert listed(sitecomb, site, settings, seeds=("/", "/?")) == paths
    assert sorted(site.requested) == sorted(paths)


def test_a_redirect_may_add_or_drop_a_kept_empty_query(sitecomb, site):
    site.page("/", "/a", "/b?").redirect("/a", "/a?").page("/a?").redirect("/b?", "/b").page("/b")

    assert listed(sitecomb, site, "keep_empty_query = true") == {"/", "/a?", "/b"}
    assert len(site.requested) == 5


ANY_SEED = 'language = ["fr"]\nseeds_in_any_language = true'


def test_seeds_in_any_language_are_results_and_only_wanted_text_leads_on(sitecomb, site):
    write(site, "/en", ENGLISH, "/behind-seed")
    write(site, "/fr", FRENCH, "/fr2", "/en2", "/short")
    write(site, "/en2", ENGLISH, "/behind-page")
    write(site, "/short", "Hi", "/behind-short")
    for path in ("/fr2", "/behind-seed", "/behind-page", "/behind-short"):
        write(site, path, FRENCH)

    found = listed(sitecomb, site, f'scope = "host"\n{ANY_SEED}', seeds=("/en", "/fr"))

    assert found == {"/en", "/fr", "/fr2"}
    assert not [path for path in site.requested if "behind" in path]


def test_a_refused_page_is_a_result_once_a_seed_redirects_to_it(sitecomb, site):
    def late(handler):
        wait_until(lambda: "/after" in site.requested)
        handler.reply("", 302, headers={"Location": "/en"})

    write(site, "/", FRENCH, "/en", "/fr")
    write(site, "/en", ENGLISH)
    write(site, "/fr", FRENCH, "/after", delay=0.2)
    write(site, "/after", FRENCH)
    site.route("/old", late)

    assert "/en" in listed(sitecomb, site, ANY_SEED, seeds=("/", "/old"))
