"""What `sitecomb changes` names on real wikis, whose pages hold clocks and tokens."""

import pytest

from tests.support import namespace, wikis
from tests.support.nights import changes_in

VIEWS = r"action=|oldid=|printable|Special(:|%3A)|[?&](do|idx|rev)=|taskrunner|feed\.php|load\.php"


@pytest.mark.parametrize(
    ("start", "command"), [(wikis.mediawiki, "get"), (wikis.dokuwiki, "archive")]
)
def test_two_edits_one_new_page_and_one_deleted_are_all_that_is_named(sitecomb, start, command):
    with namespace.loopback_only(), start() as wiki:
        # MediaWiki has cached the front page as it was before the articles were imported.
        wiki.edit("Start", wiki.source("Start") + "\n\nWelcome.")
        line = (command, wiki.page_url("Start"), "--scope", "host", "--skip", VIEWS)
        line += ("--rate", "0", "--output", "downloads")
        sitecomb(*line)
        sitecomb(*line)
        quiet = changes_in(sitecomb)
        for title in ("Tides", "Weather"):
            wiki.edit(title, wiki.source(title).replace("long winter", "short summer"))
        wiki.add("Beacons", wikis.sentence("Beacons"))
        wiki.delete("Fishing")
        sitecomb(*line)

    found = {wiki.url(path): change for path, change in changes_in(sitecomb).items()}
    assert quiet == {}
    # DokuWiki shows its front page at `/` too, and answers for a deleted page with status 200.
    is_doku = start is wikis.dokuwiki
    assert found == {
        **({wiki.url(): "changed"} if is_doku else {}),
        **{wiki.page_url(title): "changed" for title in ("Tides", "Weather", "Start")},
        wiki.page_url("Beacons"): "new",
        wiki.page_url("Fishing"): "changed" if is_doku else "gone",
    }
    diff = sitecomb("changes", "downloads", "--diff").lines
    assert f"+{wikis.sentence('Tides').replace('long winter', 'short summer')}" in diff
