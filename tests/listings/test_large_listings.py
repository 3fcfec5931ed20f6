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
