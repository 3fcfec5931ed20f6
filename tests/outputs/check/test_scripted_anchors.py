import random
from string import ascii_lowercase

import pytest

from sitecomb.outputs.check.suggestions import Suggestions

JS = "text/javascript"
BODY = "<h2>High water</h2><h2 id=install>Install</h2><a id=4></a><a id=5></a><p>" + "Words. " * 30
NAMES = ("4-5", "4-6", "high-water", "comments", "note-7", "instal", "removed")


def unchecked(run):
    verdicts = {row["url"].partition("#")[2]: row["verdict"] for row in run.rows}
    assert verdicts.keys() == set(NAMES)
    return {name for name, verdict in verdicts.items() if verdict == "unchecked"}


def links(to=""):
    return "".join(f"<a href='{to}#{name}'>a link</a>" for name in NAMES)


@pytest.mark.parametrize(
    ("script", "names"),
    [
        (None, set()),
        ("count(location.hash)", {"4-5"}),
        ("box.id = 'comments'; html = `<p id=\"note-${n}\">`", {"4-5", "comments", "note-7"}),
        ("for (h of all('h2, h3')) h.setAttribute('id', slug(h))", {"4-5", "high-water"}),
    ],
)
@pytest.mark.parametrize("is_inline", [True, False])
def test_only_what_a_script_may_make_is_excused(check, site, other_site, script, names, is_inline):
    other_site.file("/a.js", script, JS)
    tag = f"<script>{script}" if is_inline else f"<script async src={other_site.url('/a.js')}>"
    site.html("/", BODY + links() + f"{tag}</script>" * bool(script))

    assert unchecked(check(site.url(), "--strict", "--external", "files", code=1)) == names


@pytest.mark.parametrize(
    ("how", "names"), [("", set(NAMES) - {"instal"}), ("async", {"4-5", "high-water"})]
)
def test_another_hosts_script_that_was_not_read(check, build, other_site, how, names):
    build({"index.html": f"{BODY}{links()}<script {how} src={other_site.url('/a.js')}></script>"})

    assert unchecked(check("public", "--strict", "--external", "none", code=1)) == names


def test_another_hosts_page_with_scripts(check, site, other_site):
    other_site.html("/", BODY + "<script src=/a.js></script>")
    site.html("/", links(other_site.url()))

    assert unchecked(check(site.url(), "--strict", code=1)) == set(NAMES) - {"instal"}


def test_each_of_many_long_anchors_gets_its_suggestion():
    chance = random.Random(1)
    names = {"".join(chance.choices(ascii_lowercase, k=190)) for _ in range(400)}
    suggestions = Suggestions(list)

    assert all(suggestions.name(name[1:], names) == name for name in names)
