"""A real application whose views never end by themselves."""

from tests.support import namespace
from tests.support.datasette import ROW_PAGES, datasette


def test_datasette_ends_with_the_page_of_every_row(sitecomb):
    with namespace.loopback_only(), datasette() as site:
        run = sitecomb.get(site.url(), "--max-pages", 1_500, timeout=600)

        assert (run.code, "still queued" in run.err) == (0, False), run.err
        assert len(site.log) <= 1_500
    saved = sitecomb.manifest()
    for path, name in ROW_PAGES.items():
        assert name in (sitecomb.downloads / saved[site.url(path)]["path"]).read_text()
