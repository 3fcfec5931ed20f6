import pytest

from tests.support.articles import article


@pytest.fixture
def text(sitecomb):
    return lambda *arguments, **details: sitecomb("text", "--rate", 0, *arguments, **details)


@pytest.fixture
def records(text):
    """Runs the command, which must succeed, and gives its records by URL."""

    def run(*arguments):
        done = text(*arguments, "--format", "jsonl")
        assert done.code == 0, done.err
        return {row["url"]: row for row in done.rows}

    return run


@pytest.fixture
def manual(site):
    site.html("/", article("Tides", "guide/gauges.html#floats", "old", "about.html?from=home"))
    site.html("/guide/gauges.html", article("Gauges", "../about.html", "../gone.html", "../"))
    site.redirect("/old", "/guide/gauges.html")
    for path in ("/about.html", "/about.html?from=home"):
        site.html(path, article("About", "#top"))
    return site
