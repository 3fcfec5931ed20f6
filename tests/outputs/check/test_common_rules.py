"""What holds for every crawl holds for a link check.

Most of these run the test that states the rule, with the link check as its command.
"""

import pytest

import sitecomb as api
from tests.api.test_jobs import small  # noqa: F401
from tests.engine import test_file_names, test_named_pages, test_sessions, test_todays_pages
from tests.engine.test_external_none import COUNTED, NONE
from tests.engine.test_file_names import wiki  # noqa: F401
from tests.features.logged_in import test_buttons, test_secret_links
from tests.features.sitemaps import test_sitemaps
from tests.net import test_echoes
from tests.outputs import test_map
from tests.outputs.mirror.test_trusted_listings import edit, files_asked
from tests.support.command import files_in
from tests.support.file_servers import Folder, tree

MAP = ["map", "--check"]


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_pages_that_are_named_like_files_are_walked(sitecomb, wiki):  # noqa: F811
    test_file_names.test_they_are_walked(sitecomb, wiki, MAP)


def test_the_pages_of_a_menu_are_reached(site, sitecomb):
    test_named_pages.test_every_command_reaches_the_pages_of_a_menu_on_every_run(
        site, sitecomb, ["check"]
    )


def test_listed_pages_are_checked_and_the_sitemap_is_not(site, sitecomb):
    site.page("/")
    test_sitemaps.test_every_output_has_the_listed_pages_and_not_the_sitemap(
        sitecomb, site, "check = true"
    )


def test_it_streams_and_is_valid_after_ctrl_c(site, sitecomb):
    test_map.test_it_streams_and_is_valid_after_ctrl_c(sitecomb, site, ["--check"])


def test_an_application_of_plain_links_is_left_as_it_was(site, sitecomb):
    test_buttons.test_an_application_of_plain_links_is_left_as_it_was(site, sitecomb, ["check"])


def test_no_other_way_leads_to_a_button(site, sitecomb):
    test_buttons.test_no_other_way_leads_to_a_button(site, sitecomb, "check")


def test_with_a_login_nothing_that_may_change_the_site_is_requested(site, sitecomb):
    test_buttons.test_with_a_login_nothing_that_may_change_the_site_is_requested(
        site, sitecomb, MAP
    )


def test_with_a_login_no_guess_and_no_check_acts(site, sitecomb):
    test_buttons.test_with_a_login_no_guess_and_no_check_acts(site, sitecomb, "check")


def test_an_echoed_token_is_fetched_with_and_not_kept(site, sitecomb):
    test_echoes.test_an_echoed_token_is_fetched_with_and_not_kept(site, sitecomb, MAP)


def test_another_host_is_not_sent_a_secret(site, other_site, sitecomb):
    secret = test_echoes.CORE
    test_secret_links.test_another_host_is_not_sent_a_secret(
        site, other_site, sitecomb, ["check"], secret, ["--user", f"ann:{secret}"]
    )


@pytest.mark.parametrize(("password", "path"), test_secret_links.ELSEWHERE)
def test_nor_is_it_sent_in_another_place_or_charset(site, other_site, sitecomb, password, path):
    test_secret_links.test_nor_is_it_sent_in_another_place_or_charset(
        site, other_site, sitecomb, "check", password, path
    )


@pytest.mark.parametrize("path", ["/fetch?u=1", "/a.png", "/get/7"])
def test_with_external_none_a_redirect_to_another_host_is_refused(sitecomb, site, other_site, path):
    site.html("/", f'<img src="{path}">').redirect(path, other_site.url("/a.png"))

    run = sitecomb(*MAP, site.url(), "--rate", "0", *NONE)

    assert (run.code, other_site.log) == (0, [])
    assert COUNTED in run.err or "1 outside the scope" in run.err


def test_a_wrong_guess_is_no_broken_link(site, sitecomb):
    test_todays_pages.with_wrong_guesses(site)

    run = sitecomb(*MAP, "--rate", 0, site.url())

    assert (run.code, site.requested) == (0, ["/"])


def test_map_site_says_what_is_broken(small):  # noqa: F811
    (entry,) = api.map_site(small.url(), rate=0, check=True)

    assert entry == (small.url(), [small.url("/a.png")], [], {small.url("/gone"): "HTTP 404"})


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_a_broken_link_is_found_under_its_session_id(sitecomb, site):
    test_sessions.forum(site)
    site.gate = lambda handler: handler.path.startswith("/c") and handler.reply("", 404)

    run = sitecomb("map", site.url(), "--check", "--rate", "0", "--format", "jsonl")

    assert (run.code, [len(row["broken"]) for row in run.rows]) == (1, [1, 1, 1])


@pytest.mark.parametrize(
    "beside", ["[check]", "[map]\ncheck = true", "[check]\n[map]\ncheck = true"]
)
def test_a_link_check_beside_a_mirror_keeps_its_listings_trusted(beside, site, sitecomb, tmp_path):
    Folder(site, root := tree(tmp_path / "sixty", 1, 60))
    job = f'seeds = ["{site.url("/d0/")}"]\nrate = 0\n[get]\n{beside}'
    (sitecomb.folder / "job.toml").write_text(job)
    assert sitecomb("run", "job.toml").code == 0
    assert len(files_asked(site)) == 60
    edit(root / "d0/f1.dat")

    assert sitecomb("run", "job.toml").code == 0

    assert len(site.log) <= 10, site.requested
    assert files_in(sitecomb.folder / "crawl/files" / site.folder) == files_in(root)
