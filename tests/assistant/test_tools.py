"""Each tool, on one server that may reach one loopback address."""

import json
import re
import socket
import threading

import pytest

from tests.outputs.grep.test_archives import MAY, record, response
from tests.support import needs
from tests.support.articles import PROSE, article
from tests.support.documents import pdf
from tests.support.waiting import wait_until

needs.module("mcp")
from tests.support.assistant import connected  # noqa: E402

GAUGES = """<h2 id=floats>Floats</h2><p>A copper float rides in the well.
    <h3 id=care>Care</h3><p>Oil it.<h2 id=radar>Radar</h2><p>It has no moving part."""
APP = "http://app.test/"
LONG = "".join(f"<h2 id=s{n}>Station {n}</h2>{f'<p>{PROSE}' * 5}" for n in range(60))


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("assistant")
    (folder / "netrc").write_text("machine 127.0.0.1 login ann password tern-77")
    (folder / "notes").mkdir()
    (folder / "notes" / "winter.md").write_text("# Winter\n\nThe icebreaker rests.")
    (folder / "notes" / "C# or F?.md").write_text("Sharp")
    (folder / "notes" / ".env").write_text("PASSWORD=icebreaker")
    rendered = record(
        "conversion", APP, b"<p>Drawn by a script", "text/html", Refers_To=f"<urn:response:{MAY}>"
    )
    records = [
        response(f"{APP}a", b"Before"),
        rendered,
        response(APP, b"Sent"),
    ]
    (folder / "notes" / "app.warc").write_bytes(b"".join([*records, response(f"{APP}b", b"After")]))
    (folder / "private.txt").write_text("No source has this.")
    limits = "--allow-private", "--allow-host", "127.0.0.1", "--rate", 0, "--max-pages", 8
    options = folder / "notes", "--library", folder / "library", *limits
    with connected(*options, NETRC=str(folder / "netrc")) as assistant:
        assistant.folder = folder
        yield assistant


def test_the_tools_say_what_they_do_and_take_no_path_or_login(ask):
    tools = ask.tools()

    assert {name: tool.annotations.read_only_hint for name, tool in tools.items()} == {
        **dict.fromkeys(("fetch", "sites", "search", "read", "changes"), True),
        "crawl": False,
    }
    assert {name for tool in tools.values() for name in tool.input_schema["properties"]} == {
        *("url", "query", "site", "limit", "start", "max_characters", "links", "max_pages", "find")
    }
    assert all(tool.description and tool.output_schema for tool in tools.values())


def test_fetch_gives_a_page_a_section_or_a_document(ask, site):
    site.redirect("/", "/g").html("/g", article("Gauges", "/a.pdf", more=GAUGES))
    site.file("/a.pdf", pdf("Agenda", "Pilotage rises"), "application/pdf")

    page, section = (
        ask("fetch", url=site.url()),
        ask("fetch", url=site.url("/g#floats"), links=False),
    )

    assert (page["url"], page["title"], page["next_start"]) == (site.url("/g"), "Gauges", None)
    assert page["text"].startswith(f"Gauges\n{site.url('/g')}\nAs of 20")
    assert f"[part 0]({site.url('/a.pdf')})" in page["text"]
    assert "Site menu" not in page["text"]
    assert (
        section["markdown"]
        == "## Floats\n\nA copper float rides in the well.\n\n### Care\n\nOil it."
    )
    assert site.requested == ["/", "/g", "/g"]
    assert ask("fetch", url=site.url("/a.pdf#page=2"))["markdown"] == "Pilotage rises"
    assert len(site.requests_for("/robots.txt")) == 1


def test_a_long_page_comes_in_parts_with_its_outline(ask, site):
    site.html("/", article("Stations", more=LONG))

    parts = [ask("fetch", url=site.url())]
    while start := parts[-1]["next_start"]:
        assert f"start={start}" in parts[-1]["text"]
        parts.append(ask("fetch", url=site.url(), start=start))

    assert site.requested == ["/"]
    assert all(len(part.pop("text")) <= 20_000 >= len(json.dumps(part)) for part in parts)
    assert parts[0]["outline"][-1] == "  Station 59 #s59"
    assert ask("fetch", url=site.url(), find="station 41 The height")["markdown"].startswith(
        "## Station 41"
    )
    assert "find" in ask.error("fetch", url=site.url(), find="no such words")
    whole = ask("fetch", url=site.url(), max_characters=100_000)
    assert "".join(part["markdown"] for part in parts) == whole["markdown"]


def test_find_gives_a_short_answer_unless_more_is_asked_for(ask, site):
    site.html("/", article("Stations", more=LONG))

    short = ask("fetch", url=site.url(), find="Station 3")
    longer = ask("fetch", url=site.url(), find="Station 3", max_characters=20_000)
    rest = ask("fetch", url=site.url(), start=short["next_start"])

    assert len(short["text"]) <= 4_000 < 15_000 < len(longer["text"])
    assert (short["markdown"] + rest["markdown"]).startswith(longer["markdown"])


@pytest.mark.parametrize("most", [1_000, 4_000])
@pytest.mark.parametrize("joint", [" ", "<p>"])
def test_find_gives_the_sentence_before_the_words(ask, site, joint, most):
    text = f"<p>{f'{PROSE} ' * 20}A weir holds water.{joint}It is opened daily. {PROSE * 30}"
    site.html("/", article("Weirs", more=text))

    found = ask("fetch", url=site.url(), find="opened daily", max_characters=most)["markdown"]

    assert found.startswith(("A weir", "The height"))
    assert 0 <= found.index("A weir holds") < found.index("opened daily") < 700


@pytest.mark.parametrize("most", [1_000, 4_000])
@pytest.mark.parametrize("row", [0, 9, 300])
def test_find_in_a_table_keeps_the_names_of_its_columns(ask, site, row, most):
    rows = "".join(f"<tr><td>Berth {n}<td>Deep. Calm" for n in range(600))
    site.html("/", article("Berths", more=f"<table><tr><th>Name<th>Water{rows}</table>"))

    found = ask("fetch", url=site.url(), find=f"Berth {row}", max_characters=most)

    lines = [each for each in found["markdown"].splitlines() if "|" in each]
    assert (lines[0], lines.count(lines[0])) == ("| Name | Water |", 1)
    assert f"| Berth {row} | Deep. Calm |" in lines
    assert all(each.count("|") == 3 for each in lines)
    assert len(found["text"]) <= most


def test_no_anchor_makes_an_answer_too_long(ask, site):
    site.html(
        "/", article("Stations", more=f"<h2 id={'a' * 30_000}>Quokka</h2>{f'<p>{PROSE}' * 200}")
    )
    ask("crawl", url=site.url())

    page, found = ask("fetch", url=site.url()), ask("search", query="quokka")

    assert re.fullmatch(r"  Quokka start=\d+", page["outline"][-1])
    assert (len(page["text"]) <= 20_000, found["results"][0]["url"]) == (True, site.url())


def test_a_page_that_only_sends_its_reader_on_is_followed_within_the_bounds(ask, site, other_site):
    onward = '<meta http-equiv=refresh content="0; url={}">'.format
    site.html("/", onward("/new")).html("/new", article("Gauges", more=LONG[:900] + onward("/")))
    site.html("/away", onward(other_site.url()))

    assert ask("fetch", url=site.url())["url"] == site.url("/new")
    assert "--allow-host" in ask.error("fetch", url=site.url("/away"))
    assert (site.requested, other_site.log) == (["/", "/new", "/away"], [])
    site.file("/a.txt", "Write " + onward("/new"), "text/plain")
    assert ask("fetch", url=site.url("/a.txt"))["url"] == site.url("/a.txt")


def test_crawl_search_read_and_changes(ask, site):
    site.html("/", article("Tides", "/g.html", "/old.html", more="<img src=a.png>"))
    site.html("/g.html", article("Gauges", more=GAUGES)).html("/old.html", article("Old"))

    saved = ask("crawl", url=site.url())
    hit, _ = ask("search", query="copper floats", site=saved["site"])["results"]
    site.html("/g.html", article("Gauges", more=GAUGES.replace("copper", "bronze")))

    assert (saved["state"], saved["pages"], len(site.requested)) == ("finished", 3, 3)
    assert (hit["url"], hit["headings"]) == (site.url("/g.html#floats"), ["Gauges", "Floats"])
    assert hit["date"][:10] == saved["date"][:10]
    assert "copper" in ask("read", url=hit["url"])["markdown"]
    assert "#floats" in ask.error("read", url=site.url("/g.html#float"))
    assert "Call crawl again" in ask("changes", site=site.url())["text"]
    misspelt = ask("search", query="coper", site=site.authority)["text"]
    assert "as typed, with no correction. Did you mean: copper?" in misspelt

    site.status("/old.html", 404)
    assert "1 changed and 1 gone" in ask("crawl", url=site.url("/g.html"))["note"]

    changes = {row["change"]: row for row in ask("changes", site=saved["site"])["changes"]}
    assert "+A bronze float" in changes["changed"]["diff"]
    assert changes["gone"]["url"] == site.url("/old.html")
    assert "bronze" in ask("read", url=hit["url"])["markdown"]
    assert ask("search", query="copper OR old", site=saved["site"])["results"] == []
    assert saved["site"] in ask("sites")["text"]


def test_read_takes_any_anchor_that_search_gives(ask, site):
    log = f"<h2 id=log>Log</h2>{f'<p>{PROSE}' * 20}<p id=late>An albatross. {PROSE * 12}"
    site.html("/", article("Tides", more=log + GAUGES))
    ask("crawl", url=site.url())

    (hit,) = ask("search", query="albatross")["results"]

    section = ask("read", url=hit["url"])["markdown"]
    assert hit["url"].endswith("#late")
    assert (section[:6], "albatross" in section, "Floats" in section) == ("## Log", True, False)


def test_a_source_can_be_read_and_no_other_file(ask):
    (hit,) = ask("search", query="icebreaker")["results"]

    assert ask("read", url=hit["url"])["markdown"] == "# Winter\n\nThe icebreaker rests."
    private = ask.folder / "private.txt"
    assert ask("read", url=ask("search", query="sharp")["results"][0]["url"])["markdown"] == "Sharp"
    assert "is not saved" in ask.error("read", url=str(ask.folder / "notes" / ".env"))
    for url in (str(private), private.as_uri(), str(ask.folder / "notes" / ".." / "private.txt")):
        assert "is not saved" in ask.error("read", url=url)
        assert "https://" in ask.error("fetch", url=url)


def test_a_page_of_an_archive_is_read_as_its_scripts_left_it(ask):
    texts = [ask("read", url=APP + path)["markdown"] for path in ("a", "", "b")]

    assert texts == ["Before", "Drawn by a script", "After"]


def test_no_argument_raises_the_budget(ask, site):
    site.page("/", *(f"/{n}" for n in range(30)))
    for number in range(30):
        site.page(f"/{number}")

    saved = ask("crawl", url=site.url(), max_pages=1000, rate=0)

    assert (saved["state"], len(site.requested)) == ("stopped", 8)
    assert "limit of pages" in saved["note"]


def test_what_a_page_could_ask_for_is_refused(ask, site, other_site):
    site.robots("User-agent: *\nDisallow: /closed").page("/closed")
    site.redirect("/away", other_site.url()).status("/in", 401, {"WWW-Authenticate": "Basic"})
    with_login = site.url("/in").replace("//", "//ann:tern-77@")

    for tool in ("fetch", "crawl"):
        assert "--allow-host" in ask.error(tool, url=other_site.url())
        assert "--allow-host" in ask.error(tool, url=site.url("/away"))
        assert "robots.txt" in ask.error(tool, url=site.url("/closed"))
        assert "never logs in" in ask.error(tool, url=site.url("/in"))
        assert re.fullmatch("(?!.*tern).*never logs in.*", ask.error(tool, url=with_login))

    assert (other_site.log, "/closed" in site.requested) == ([], False)
    assert not any("authorization" in map(str.lower, each.headers) for each in site.log)
    assert site.origin not in ask("sites")["text"]


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("fetch", {}, "url"),
        ("fetch", {"url": "ftp://127.0.0.1/"}, "https://"),
        ("fetch", {"url": "two words"}, "https://"),
        ("search", {"query": "tide", "limit": 0}, "limit"),
        ("search", {"query": "tide", "site": "nowhere"}, "The sites are: "),
        ("read", {"url": "http://127.0.0.1/unsaved"}, "Use search"),
        ("changes", {"site": "notes"}, "no finished crawl"),
    ],
)
def test_wrong_arguments_say_what_to_do(ask, tool, arguments, cause):
    assert cause in ask.error(tool, **arguments)


def test_a_dead_site_and_a_missing_page(ask, site):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        dead = f"http://127.0.0.1:{unused.getsockname()[1]}/"

    assert "try again later" in ask.error("fetch", url=dead)
    assert "Check the URL" in ask.error("fetch", url=site.url("/nothing"))


def test_a_cancelled_fetch_hangs_up(ask, site):
    has_hung_up = threading.Event()

    def wait_for_the_end(handler):
        handler.connection.settimeout(60)
        handler.connection.recv(1)
        has_hung_up.set()

    site.route("/slow", wait_for_the_end).html("/", article("Tides"))
    call = ask.start("fetch", url=site.url("/slow"))
    wait_until(lambda: "/slow" in site.requested)

    call.cancel()

    assert has_hung_up.wait(10)
    assert ask("fetch", url=site.url())["title"] == "Tides"
