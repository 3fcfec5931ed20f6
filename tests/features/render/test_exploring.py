"""What a page shows only after a scroll or under a hash route, and what it needs for later."""

from tests.support import archives, needs
from tests.support.browser import code, scripted, search
from tests.support.command import patched

needs.program("chromium")

# Adds a part that is taller than the screen, until the server has no more.
MORE = """
let number = 0, isLoading = false;
const more = async () => {
  if (isLoading) return;
  isLoading = true;
  const text = await (await fetch(`${location.pathname}/${++number}`)).text();
  if (text) app.insertAdjacentHTML("beforeend", `<p style="height: 900px">${text}`);
  isLoading = !text;
};
more();"""
AT_THE_END = "onscroll = () => innerHeight + scrollY > document.body.scrollHeight - 50 && more();"
OBSERVED = "new IntersectionObserver(([e]) => e.isIntersecting && more()).observe(end);"
# Holds only the rows that are in view.
VIRTUAL = """
app.style = "height: 400px; overflow: auto";
app.innerHTML = "<div id=rows style='height: 6000px; position: relative'></div>";
const draw = () => rows.innerHTML = Array.from({length: 9}, (_, n) => {
  const row = Math.min(111, Math.floor(app.scrollTop / 50)) + n;
  return `<p style="position: absolute; margin: 0; top: ${row * 50}px">tide table, row ${row}.`;
}).join("");
app.addEventListener("scroll", draw);
draw();"""


def text_of(sitecomb, path):
    return archives.by_path(sitecomb, "conversion")[path].payload.decode().split("\n")


def test_a_page_is_scrolled_until_nothing_more_comes(site, sitecomb):
    scripted(site, "/event", MORE + AT_THE_END)
    scripted(site, "/observer", MORE + OBSERVED, "<p id=end>End")
    scripted(site, "/virtual", VIRTUAL)
    parts = [f"part {number}" for number in range(1, 7)]
    for feed in ("/event", "/observer"):
        for number, part in enumerate([*parts, ""], 1):
            site.file(f"{feed}/{number}", part)

    run = archives.archive(
        sitecomb, *map(site.url, ["/event", "/observer", "/virtual"]), "--render"
    )

    assert run.code == 0, run.err
    assert text_of(sitecomb, "/event")[1:-1] == text_of(sitecomb, "/observer")[1:-2] == parts
    assert text_of(sitecomb, "/virtual")[1:-1] == [f"tide table, row {n}." for n in range(120)]
    assert sorted(site.requested) == sorted(site.routes)


def test_each_hash_route_is_opened_once_and_its_menu_is_kept_once(site, sitecomb):
    views = {
        "home": "Welcome",
        "about": "<h2 id=us>About us</h2><a href=#/about/team>Team</a><a href=#/about?id=us></a>",
        "about/team": "<p>The crew<p><a href=/found>on</a>",
    }
    script = """(onhashchange = async () => {
        app.innerHTML = await (await fetch(`/views/${location.hash.slice(2) || "home"}`)).text();
    })()"""
    menu = "<p><a href=#/>Menu</a><a href=#/about></a><a href=#/logout></a><a href=#top></a>"
    scripted(site, "/", script, menu).page("/found")
    for name, view in views.items():
        site.file(f"/views/{name}", view, "text/plain")

    run = archives.archive(sitecomb, site.url(), "--render")

    assert run.code == 0, run.err
    assert text_of(sitecomb, "/")[1:-1] == ["Welcome", "Menu", "About us", "Team", "The crew", "on"]
    assert sorted(site.requested) == sorted(site.routes)


def test_a_prefetched_file_is_saved_but_not_fetched_for_a_search(site, sitecomb):
    script = """requestIdleCallback(() => { for (const href of ["/later.js", "/page"]) {
        document.head.append(link = document.createElement("link"));
        Object.assign(link, {rel: "prefetch", href});
    } show("needle") })"""
    code(scripted(site, "/", script), "/later.js", "later").page("/page")

    assert (search(sitecomb, "needle", site.url()).code, site.requested) == (0, ["/"])
    assert sitecomb.get(site.url(), "--render").code == 0
    assert sorted(sitecomb.manifest()) == [site.url(), site.url("/later.js")]


def test_get_saves_data_but_never_in_the_place_of_a_page(site, sitecomb):
    script = """fetch("/api", {headers: {"X-Key": "k3y"}});
        fetch("/next", {headers: {"X-Requested-With": "XMLHttpRequest"}})"""
    scripted(site, "/", script, "<a href=/next></a>")
    site.route("/api", lambda h: h.reply("[]", 200 if h.headers["X-Key"] else 401, "text/plain"))
    site.route("/next", lambda h: h.reply("a part" if h.headers["X-Requested-With"] else "whole"))

    assert sitecomb.get(site.url(), "--render").code == 0

    assert [sitecomb.content(site.url(path)) for path in ("/api", "/next")] == [b"[]", b"whole"]
    assert len(site.requests_for("/api")) == 1


def test_an_endless_feed_and_endless_routes_are_cut_and_reported(site, sitecomb):
    site.fallback = lambda handler: handler.reply(f"needle {handler.path}", type="text/plain")
    scripted(site, "/feed", MORE + AT_THE_END)
    script = "let n = 0; (onhashchange = () => app.innerHTML = `<a href=#/${++n}>needle</a>`)()"
    scripted(site, "/routes", script)
    few = patched(
        "import sitecomb.features.render.renderer as r; r._MOST = r._MOST._make([3, 8, 2_000])"
    )
    seeds = site.url("/feed"), site.url("/routes")

    run = sitecomb("grep", "needle", *seeds, "--render", "-l", "--rate", 0, program=few)

    assert (run.code, len(run.lines)) == (3, 2)
    assert f"{site.url('/feed')} (it still grew after 8 scrolls to its end)" in run.err
    assert f"{site.url('/routes')} (it has over 3 routes, such as #/4)" in run.err
    assert 8 < len(site.requested) < 25
