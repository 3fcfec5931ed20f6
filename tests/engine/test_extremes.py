import resource


def test_a_listed_file_that_a_page_also_links_to_is_printed(sitecomb, site):
    names = [f"{n}.html" for n in range(1500)]
    site.listing("/pub/", *names).page("/pub/zz/page", *(f"../{name}" for name in names))
    site.fallback = lambda handler: handler.reply("<p>a page")

    run = sitecomb.list(site.url("/pub/"), site.url("/pub/zz/page"))

    assert sorted(run.lines) == sorted(site.url(f"/pub/{name}") for name in [*names, "zz/page"])


def test_a_listing_of_many_thousands_is_read_whole(sitecomb, site):
    site.listing("/", *(f"{n}.zip" for n in range(12_001)))

    assert len(set(sitecomb.list(site.url()).lines)) == 12_001


def test_an_absurd_size_in_a_listing_is_unknown(sitecomb, site):
    site.listing("/", "a.zip", size="99999999999T")

    assert [row["size"] for row in sitecomb.list(site.url(), "--format", "jsonl").rows] == [None]


def test_a_password_in_a_bad_redirect_is_neither_shown_nor_stored(sitecomb, site):
    site.redirect("/", "ftp://me:hunter2@127.0.0.1/x")

    run = sitecomb.get(site.url())

    assert "ftp://127.0.0.1/x" in run.err
    assert b"hunter2" not in (sitecomb.downloads / ".sitecomb/state.db").read_bytes()


def test_few_file_descriptors_lower_the_concurrency_and_blame_no_host(sitecomb, site):
    site.listing("/", *(f"{n}.zip" for n in range(150)))
    site.fallback = lambda handler: (
        handler.stall(0.1) and handler.reply("x", type="application/zip")
    )

    run = sitecomb.get(
        *(site.url(), "--concurrency", "300", "--connections", "300", "--retries", "0"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100)),
    )

    assert (run.code, len(sitecomb.saved())) == (0, 150)


def test_two_states_that_share_an_output_keep_each_others_manifest_rows(sitecomb, site):
    site.file("/a.zip").file("/b.zip")

    for name in "aba":
        sitecomb.get(site.url(f"/{name}.zip"), "--state", name)

    assert set(sitecomb.manifest()) == {site.url("/a.zip"), site.url("/b.zip")}
