import json

import pytest


@pytest.fixture
def gcrawler(sitecomb):
    return lambda *arguments: sitecomb("as", "gcrawler", "--rate", 0, *arguments)


def pages(site, text):
    return {entry["url"].removeprefix(site.origin): entry["assets"] for entry in json.loads(text)}


def test_it_maps_the_whole_host_in_silence_and_so_does_its_job(
    gcrawler, sitecomb, run_printed, site, other_site
):
    site.page("/a/", "/b", "/gone", "/b?", "/b#top", "/private", other_site.url())
    site.html("/b", "<img src=logo.png><script src=/app.js></script>").page("/private")
    site.robots("User-agent: *\nDisallow: /private")
    expected = {"/a/": [], "/b": [site.url("/logo.png"), site.url("/app.js")]}

    run = gcrawler(site.authority + "/a/")

    assert (run.code, run.err, pages(site, run.out)) == (0, "", expected)
    assert (other_site.log, list(sitecomb.folder.iterdir())) == ([], [])
    assert run_printed("gcrawler", "--rate", 0, site.authority + "/a/").code == 0
    assert pages(site, (sitecomb.folder / "crawl/map.json").read_text()) == expected


def test_errors_an_empty_query_and_robots_each_have_a_flag(gcrawler, site):
    site.page("/", "/b", "/b?", "/b#top", "/gone").page("/b").page("/b?")
    site.robots("User-agent: *\nDisallow: /")

    run = gcrawler(
        "--print-errors", "TRUE", "--normalize-urls", "false", "--ignore-robots", site.url()
    )

    assert (run.code, set(pages(site, run.out))) == (0, {"/", "/b", "/b?"})
    assert run.err == f"failed: {site.url('/gone')} (HTTP 404), from {site.url()}\n"


def test_halting_leaves_valid_json(gcrawler, site):
    site.page("/", "/gone", "/slow").page("/slow", "/late", delay=20).page("/late")

    run = gcrawler("--halt-on-error", "true", "--concurrency", 1, site.url())

    assert (run.code, run.err, pages(site, run.out)) == (0, "", {"/": []})


def test_a_failed_seed_gives_an_empty_array(gcrawler, site):
    run = gcrawler(site.url("/gone"))

    assert (run.code, run.out, run.err) == (0, "[]\n", "")


def test_its_defaults_and_numbers_reach_the_job(job_of):
    usual = job_of("gcrawler", "example.org")
    job = job_of("gcrawler", "--timeout-millis", 250, "--concurrency", 7, "https://example.org")

    assert (usual["seeds"], usual["timeout"]) == (["http://example.org/"], 5)
    assert not {"rate", "depth", "halt_on_error"} & set(usual)
    assert job["seeds"] == ["https://example.org/"]
    assert (job["timeout"], job["concurrency"], job["connections"]) == (0.25, 7, 7)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Missing argument"),
        (["--print-errors", "maybe", "localhost"], "--print-errors: expected true or false"),
        (["--timeout-millis", "soon", "localhost"], "--timeout-millis: expected a whole number"),
        (["--depth", "1", "localhost"], "No such option"),
        (["gopher://localhost"], "not an http or https URL"),
    ],
)
def test_bad_arguments_exit_with_1(gcrawler, arguments, cause):
    run = gcrawler(*arguments, "--print-job")

    assert (run.code, run.out) == (1, "")
    assert cause in run.err
