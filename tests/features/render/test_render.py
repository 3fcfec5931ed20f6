import gzip
import json

from tests.support import archives, needs
from tests.support.browser import code, scripted, search
from tests.support.command import files_in

needs.program("chromium")

APP = """
const response = await fetch("/api/old" + location.pathname, {headers: {"X-Key": "k3y"}});
const data = await response.json();
document.body.innerHTML = `<p>${data.text}<img src="/logo.png" onerror="this.remove()">`
  + data.links.map(link => `<a href="${link}">on</a>`).join("");
new Image().src = "/loose.png";
"""
SHELL = '<title>App</title><script type=module src="/app.js"></script><noscript>Turn it on'


def test_a_site_built_by_script_gives_all_five_results(site, sitecomb):
    packed = {"Content-Encoding": "gzip"}
    code(site, "/app.js", gzip.compress(b'import "/latest/main.js"'), headers=packed)
    site.redirect("/latest/main.js", "/v2/main.js")
    code(site, "/v2/main.js", 'import "./part.js"')
    code(site, "/v2/part.js", APP)
    site.file("/logo.png", type="image/png").file("/loose.png", type="image/png")
    for path, data in {
        "/": '{"text": "Welcome", "links": ["/two"]}',
        "/two": '{"text": "Grüße aus Köln", "links": []}',
    }.items():
        site.html(path, SHELL).redirect(f"/api/old{path}", f"/api/new{path}")
        site.file(f"/api/new{path}", data, "application/json")
    (sitecomb.folder / "job.toml").write_text(
        f'seeds = ["{site.url()}"]\noutput = "."\nrate = 0\nrender = true\n'
        '[list]\n[get]\n[map]\n[archive]\n[grep]\nkeyword = "grüsse aus"\n',
        encoding="utf-8",
    )

    run = sitecomb("run", "job.toml")

    def read(name):
        return json.loads((sitecomb.folder / name).read_bytes())

    assert run.code == 0, run.err
    assert [result["url"] for result in read("grep.json")["results"]] == [site.url("/two")]
    assets = ["/app.js", "/logo.png", "/latest/main.js", "/loose.png", "/v2/part.js"]
    assert read("map.json") == [
        {"url": site.url(path), "assets": [*map(site.url, [*assets, f"/api/new{path}"])]}
        for path in ("/", "/two")
    ]
    assert site.url("/two") in (sitecomb.folder / "urls.txt").read_text().split()
    assert files_in(sitecomb.folder / "files")[f"{site.folder}/index.html"] == SHELL.encode()
    assert "Köln".encode() in files_in(sitecomb.folder / "files")[f"{site.folder}/api/new/two"]
    responses = archives.by_path(sitecomb, "response")
    assert responses.keys() == {*site.routes, "/robots.txt"}
    assert responses["/two"].payload == SHELL.encode()
    assert "Köln".encode() in responses["/api/new/two"].payload
    text = archives.by_path(sitecomb, "conversion")["/two"].payload.decode()
    assert text.split("\n")[:2] == ["App", "Grüße aus Köln"]
    assert "Turn it on" not in text
    assert site.requests_for("/api/new/")[0].headers["X-Key"] == "k3y"
    assert archives.by_path(sitecomb, "request")["/api/new/"].http["x-key"] == "[redacted]"
    archives.assert_readers_accept(sitecomb)
    archives.assert_index_is_true(sitecomb)
    # The crawl learns for itself where a script has moved to.
    assert sorted(site.requested) == sorted([*site.routes, "/latest/main.js"])


def test_late_hidden_and_restless_text_is_found_and_no_image_is_fetched(site, sitecomb):
    scripted(site, "/late", "setTimeout(() => show('need' + 'le'), 900)", "<img src=/a.png>")
    scripted(
        site,
        "/shadow",
        "Node.prototype.appendChild = null;"
        "app.attachShadow({mode: 'closed'}).innerHTML = 'need' + 'le'",
    )
    scripted(site, "/agent", "if (navigator.userAgent == 'comb/1') show('need' + 'le')")
    scripted(site, "/polls", "setInterval(() => fetch('/n'), 20); show('need' + 'le')")
    scripted(
        site,
        "/worker",
        "const waiting = setInterval(() => app.append(''), 20);"
        "new Worker('/w.js').onmessage = e => { show(e.data); clearInterval(waiting) }",
    )
    code(site, "/w.js", "fetch('/m').then(r => r.text()).then(postMessage)")
    site.file("/undeclared", "<body><script>document.write('né' + 'edle')</script>", "text/html")
    scripted(site, "/removed", "app.nextSibling.remove()", "<p>needle</p>")
    scripted(site, "/frame", "frames[0].document.body.append('need' + 'le')", "<iframe></iframe>")
    scripted(
        site,
        "/below",
        "new IntersectionObserver(([e]) => e.isIntersecting && show('need' + 'le')).observe(end)",
        "<p id=end style='margin-top: 3000px'>End",
    )
    site.file("/n").file("/m", "needle")
    found = ["/agent", "/below", "/frame", "/late", "/polls", "/shadow", "/undeclared", "/worker"]
    seeds = map(site.url, [*found, "/removed"])

    run = search(sitecomb, "n[eé]edle", "-m", "regex", "--user-agent", "comb/1", *seeds)

    assert (run.code, sorted(run.lines)) == (0, [*map(site.url, found)])
    assert {request.headers["User-Agent"] for request in site.log} == {"comb/1"}
    assert (len(site.requests_for("/n")), site.requests_for("/a.png")) == (1, [])


def test_where_a_script_goes_becomes_a_link(site, sitecomb):
    site.html(
        "/", "<script>location.replace('/moved'); open('/popup')</script><a href=/after>a</a>"
    )
    scripted(
        site,
        "/after",
        "history.pushState(0, '', '/deep/'); app.innerHTML = '<a href=near>a</a>'; form.submit()",
        "<form id=form method=post action=/order></form>",
    )
    site.page("/moved").page("/popup").page("/deep/near")

    run = sitecomb("map", site.url(), "--render", "--rate", 0, "--links", "--format", "jsonl")

    links = {row["url"]: row["links"] for row in run.rows}
    assert links[site.url()] == [*map(site.url, ["/after", "/moved", "/popup"])]
    assert links[site.url("/after")] == [site.url("/deep/near")]
    assert sorted(site.requested) == sorted(site.routes)


def test_a_refresh_sees_new_data_behind_an_unchanged_page(site, sitecomb):
    scripted(site, "/", "fetch('/data').then(r => r.text()).then(show)").file("/data", "old")
    search(sitecomb, "needle", site.url(), "--state", "state")
    site.file("/data", "needle")

    assert search(sitecomb, "needle", site.url(), "--state", "state").lines == [site.url()]


def test_a_long_queue_of_pages_is_rendered_to_its_end(site, sitecomb):
    paths = [f"/{number}" for number in range(40)]
    site.page("/", *paths)
    for path in paths:
        site.page(path)
    for path in paths[::10]:
        site.html(path, "<body><script src=/shared.js></script>")
    code(site, "/shared.js", "document.write('need' + 'le')")

    run = search(sitecomb, "needle", site.url())

    assert sorted(run.lines) == [*map(site.url, paths[::10])]
    assert set(site.requested) == set(site.routes)
    # The shells are one answer, so one of them and a witness are requested again.
    assert len(site.requested) <= len(site.routes) + 2
