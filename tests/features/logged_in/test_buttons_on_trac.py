"""Trac's administrator gets all of its content, and changes nothing."""

import re

from tests.support import namespace, trac

# What Trac notes in a session as pages are viewed: the last query, and the last visit.
VISITS = re.compile(r"query_\w+|timeline\.(next)?lastvisit")
# Other views of the same content, which would only make the test slow.
VIEWS = r"/(timeline|report|query)\b.*[?&]|/chrome/|[?&](format|version|show)="


def stored(site):
    tables = site.dump()
    notes = [row for row in tables["session_attribute"] if not VISITS.fullmatch(row["name"])]
    sessions = [row["sid"] for row in tables["session"]]
    return tables | {"session_attribute": notes, "session": sessions}


def test_an_administrator_presses_no_button(sitecomb):
    with namespace.loopback_only(), trac.trac(is_private=True) as site:
        cookies, before = site.cookie_file(), stored(site)

        run = sitecomb.get(site.url(), "--cookies", cookies, "--skip", VIEWS)

        assert (run.code, stored(site)) == (0, before), run.err
        assert "/admin" in site.requested
        assert not re.search(r"action=(edit|delete|new|rename)", " ".join(site.requested))
    for path, content in trac.CONTENT.items():
        expected = content if isinstance(content, bytes) else content.encode()
        assert expected in sitecomb.content(site.url(path))
