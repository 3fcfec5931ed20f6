import base64
import hashlib
import re
from html.parser import HTMLParser

import pytest

from sitecomb.cli.inspection.masking import Masker
from sitecomb.inspect.sizes import Sizes


class Page(HTMLParser):
    """Its elements, and the text of each section with a space between any two parts."""

    def __init__(self, source):
        super().__init__()
        self.source, self.elements, self.text, self._section = source, [], {}, None
        self.feed(source)

    def handle_starttag(self, name, attributes):
        self.elements.append((name, dict(attributes)))
        self._section = dict(attributes).get("id", self._section)

    def handle_data(self, data):
        self.text[self._section] = " ".join(f"{self.text.get(self._section, '')} {data}".split())

    def having(self, name, kind):
        return [found for tag, found in self.elements if (tag, found.get("class")) == (name, kind)]


def report(sitecomb, folder="downloads"):
    assert sitecomb("report", folder, "--output", "report.html").code == 0
    return Page((sitecomb.folder / "report.html").read_text(encoding="utf-8"))


def test_sizes_are_added_up_by_folder_and_type(site, sitecomb):
    site.listing("/", "a/", "b/").listing("/a/", "1.pdf", "2.zip", size=3000)
    site.listing("/b/", "3.pdf", size=1000)
    sitecomb.list(site.url(), "--state", "state")

    sizes = report(sitecomb, "state").text["sizes"]

    assert "3 results, 7.0 kB in all" in sizes
    assert "/a/ 2 6.0 kB /b/ 1 1.0 kB" in sizes
    assert "pdf 2 4.0 kB zip 1 3.0 kB" in sizes


def test_folders_are_shown_at_the_level_where_they_differ():
    pages = ((f"http://a.test/docs/v1/{n % 2}/{n}/?q=/", 1, "html") for n in range(30_000))

    folders = [(total.name, total.files) for total in Sizes.of(pages).folders]

    assert folders == [("http://a.test/docs/v1/0/", 15_000), ("http://a.test/docs/v1/1/", 15_000)]


def test_a_broken_link_names_every_page_that_has_it(site, sitecomb):
    site.page("/", "/lost", "/a", "/b").page("/a", "/gone#top").page("/b", "/old")
    site.redirect("/old", "/gone")
    sitecomb.get(site.url())

    broken = report(sitecomb).text["broken"]

    assert broken.endswith(
        "/gone by way of /old Not found HTTP 404 /a /b /lost Not found HTTP 404 /"
    )


def test_refusals_and_rules_are_accounted_for(site, sitecomb):
    answers = iter([429, 200])
    site.page("/", "/busy", "/members", "/a.tmp", "/b.tmp").status("/members", 403)
    site.route("/busy", lambda handler: handler.reply("", next(answers)))
    sitecomb.get(site.url(), "--skip", "tmp$")

    page = report(sitecomb)

    assert "1 of 5 requests met a 429" in page.text["refusals"]
    assert "/members Forbidden HTTP 403" in page.text["refusals"]
    assert "--skip 'tmp$' 2 URLs /a.tmp /b.tmp" in page.text["left-out"]
    assert len(page.having("rect", "refused")) == 1


def test_the_chart_has_every_request_and_the_allowed_pace(site, sitecomb):
    site.page("/", "/a", "/b", "/c")
    sitecomb("get", site.url(), "--rate", 10)

    page = report(sitecomb)

    assert sum(map(int, re.findall(r"<title>At [^:]+: (\d+)", page.source))) == len(site.log)
    (pace,) = page.having("path", "pace")
    top = max(map(float, re.findall(r'text-anchor="end">([\d.]+)<', page.source)))
    level = float(re.match(r"M\d+ ([\d.]+)", pace["d"])[1])
    assert top * (1 - level / 100) == pytest.approx(10, abs=0.01)


def test_long_lists_are_folded_and_whole(site, sitecomb):
    site.page("/", *(f"/gone{n}" for n in range(60)), *(f"/t{n}.txt" for n in range(30)))
    for number in range(30):
        site.file(f"/t{number}.txt", "owl " * (number + 1), "text/plain")
    sitecomb("grep", "owl", site.url(), "--rate", 0, "--state", "state")

    text = report(sitecomb, "state").text

    assert "465 matches for owl in 30 of 31 documents searched. /t29.txt 30" in text["matches"]
    assert text["matches"].endswith("and 5 more /t4.txt 5 /t3.txt 4 /t2.txt 3 /t1.txt 2 /t0.txt 1")
    assert text["broken"].partition("and 10 more")[2].count("/gone") == 10
    assert len(set(re.findall(r"/gone\d+", text["broken"]))) == 60


def test_a_bad_night_has_its_cause_on_top_and_its_changes_in_groups(site, sitecomb):
    stay = [f"/p{number}" for number in range(6)]
    for path in (*stay, "/edited", "/gone", "/new"):
        site.page(path, "/lost")
    site.listing("/pub/", "a.txt").file("/pub/a.txt")
    sitecomb.get(site.page("/", *stay, "/edited", "/gone", "/pub/").url())
    site.page("/", *stay, "/edited", "/gone", "/pub/", "/new").page("/edited", "/p1")
    site.status("/gone", 404).status("/pub/", 500)
    assert sitecomb.get(site.url(), "--retries", 0).code == 3

    text = report(sitecomb).text

    assert list(text).index("causes") < list(text).index("changes")
    assert "Answered with an HTTP error: 1 URL /pub/ HTTP 500" in text["causes"]
    groups = r"1 new URL Size /new .* 2 changed .* /edited .* 1 gone URL Size /gone .*"
    assert re.search(groups + "2 not checked .* /pub/ .* /pub/a.txt Not reached", text["changes"])
    assert all(f" {path} " in text["broken"] for path in stay)

    sitecomb.get(site.url(), "--max-pages", 1)
    text = report(sitecomb).text

    assert "Stopped at --max-pages" in text["causes"]
    assert "This unfinished pass, so far" in text["causes"]
    assert text["changes"].startswith("Changes in the last complete pass 1 new")


def test_a_site_cannot_put_markup_in_it_and_it_loads_nothing(site, sitecomb):
    site.page("/", "/t.txt", "/%3Cimg%20src=x%3E?'\"><script>", "/bad")
    site.file("/t.txt", "<script>alert(1)</script> <b>owl \x1b[2J\u202e", "text/plain")
    site.redirect("/bad", "javascript:<iframe>")
    sitecomb("grep", "<b>owl", site.url(), "--rate", 0, "--state", "state")

    page = report(sitecomb, "state")

    assert "<script>alert(1)</script> <b>owl \\x1b[2J\\u202e" in page.text["matches"]
    assert "/<img src=x>" in page.text["broken"]
    assert not {name for name, _ in page.elements} & {"script", "img", "iframe", "link"}
    targets = [found["href"] for _, found in page.elements if "href" in found]
    assert all(target.startswith(("#", site.url())) for target in targets)
    style = re.search("<style>(.*)</style>", page.source, re.DOTALL)[1]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'sha256-{digest}';" in page.source


def test_it_holds_no_secret_and_no_local_path(site, sitecomb):
    site.page("/?token=hunter2", "/gone?id=7&X-Amz-Signature=hunter2", "/a;jsessionid=hunter2")
    sitecomb.get(site.url("/?token=hunter2"), "--header", "Authorization: hunter2")

    page = report(sitecomb)

    assert "/gone?id=7&X-Amz-Signature=…" in page.text["broken"]
    assert "hunter2" not in page.source
    assert sitecomb.folder.parent.name not in page.source


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("?monkey=1&keyword=owl&design=2&author=me", None),
        ("?key=east ?key=north-west ?key=PROJ-123 ?session=2024&sid=q3", None),
        ("?password=east", "?password=…"),
        ("?key=hunter2&a=1", "?key=…&a=1"),
        ("?key=9f2c41d07be3 ?key=Zm9vYmFyYmF6 ?key=9f2c41d07be3", "?key=… ?key=…2 ?key=…"),
    ],
)
def test_only_a_value_that_may_be_a_secret_is_masked(text, masked):
    assert Masker()(text) == (masked or text)


def test_a_crawl_that_got_nothing_has_a_report(site, sitecomb):
    site.robots("User-agent: *\nDisallow: /")
    sitecomb.get(site.url())

    assert "There are no results." in report(sitecomb).text["sizes"]


def test_the_state_is_never_written_over(site, sitecomb):
    site.page("/")
    sitecomb.get(site.url())

    assert sitecomb("report", "downloads", "-o", "downloads/.sitecomb/state.db").code == 2
    assert sitecomb("status", "downloads").code == 0
