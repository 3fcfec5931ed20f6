"""A site with one of each kind of broken reference, among the kinds that only look broken."""

import socket

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)
FALLBACK = "<!doctype html><title>Home</title><p>Welcome"
# A line that ends in a comment has a fault, whose reason starts so.
HOME = """\
<!doctype html><title>Planted</title>
<link rel="canonical" href="/old-home"> <!-- HTTP 404 -->
<link rel="preconnect" href="{dead}"><link rel="dns-prefetch" href="{dead}">
<meta property="og:image" content="/preview.png"> <!-- HTTP 404 -->
<meta name="twitter:image" content="{other}/card.png"> <!-- HTTP 404 -->
<link rel="stylesheet" href="/style.css">
<style>
  p {{ background: url(/logo.png) }}
  h1 {{ background: url(/inline.png) }} /* HTTP 404 */
</style>
<h1 id="café">Planted</h1><a name="old-style"></a>
<a href="/missing.html">404</a> <!-- HTTP 404 -->
<a href="/removed.html">410</a> <!-- HTTP 410 -->
<a href="/failing.html">500</a> <!-- HTTP 500 -->
<a href="{other}/unavailable">503</a> <!-- HTTP 503 -->
<a href="{other}/missing">elsewhere</a> <!-- HTTP 404 -->
<a href="{dead}/page">dead host</a> <!-- on a dead host -->
<a href="/loop">loop</a> <!-- over 20 redirects -->
<a href="/to-nothing">redirect to a 404</a> <!-- HTTP 404 -->
<a href="#nowhere">own anchor</a> <!-- no such anchor -->
<a href="/guide.html#instal">anchor</a> <!-- no such anchor -->
<a href="/moved#absent">anchor behind a redirect</a> <!-- no such anchor -->
<a href="{other}/page#absent">anchor elsewhere</a> <!-- no such anchor -->
<a href="http://exa mple.invalid/">malformed</a> <!-- malformed URL -->
<a href="htp://example.invalid/">mistyped</a> <!-- mistyped scheme -->
<img src="/soft.png"> <!-- an HTML page -->
<script src="/soft.js"></script> <!-- an HTML page -->
<a href="/soft.pdf">document</a> <!-- an HTML page -->
<a href="/sent-home.pdf">document</a> <!-- an HTML page -->
<img alt="wrapped"
     srcset="/logo.png 1x,
             /logo@2x.png 2x"> <!-- HTTP 404 -->
<a href="/moved">fine</a><a href="/moved#install">fine</a><a href="/flaky.html">fine</a>
<a href="#">fine</a><a href="#top">fine</a><a href="#:~:text=Planted">fine</a>
<a href="#/route/7">fine</a><a href="#!/route">fine</a><a href="#caf%C3%A9">fine</a>
<a href="#old-style">fine</a><a href="/guide.html#install:~:text=how">fine</a>
<a href="/manual.pdf#page=2">fine</a><a href="{other}/page#there">fine</a>
<a href="mailto:a@example.invalid">fine</a><a href="tel:+1 555 0100">fine</a>
<a href="/cdn-cgi/l/email-protection#1a2b">fine</a><a href="javascript:void(0)">fine</a>
<a href="/members/">unknown</a><a href="/private">unknown</a><a href="/login">unknown</a>
<a href="{other}/challenge">unknown</a>
<a href="/nofollow.html">fine</a>
"""
SOURCES = {
    "/": HOME,
    "/nofollow.html": """\
<meta name="robots" content="nofollow">
<a href="/unwalked.html#here">fine</a>
<a href="/behind-nofollow.html">404</a> <!-- HTTP 404 -->
""",
    "/style.css": """\
@import "/theme.css";
/* logo.png and paper.png are the site's own. */
body {{ background: url(paper.png) }} /* HTTP 404 */
""",
    "/theme.css": """\
a {{ fill: url(#shade); background: url("data:,x"), url(logo.png) }}
@font-face {{ src: url(/font.woff2) }} /* HTTP 404 */
""",
}


def closed_port():
    with socket.create_server(("127.0.0.3", 0)) as server:
        return f"http://127.0.0.3:{server.getsockname()[1]}"


def plant(site, other):
    """Return the start of each fault's reason, by its page and line."""
    faults, dead = {}, closed_port()
    for path, source in SOURCES.items():
        text = source.format(other=other.origin, dead=dead)
        site.file(path, text, "text/css" if path.endswith("css") else "text/html; charset=utf-8")
        for number, line in enumerate(text.splitlines(), 1):
            if line.endswith((" -->", " */")) and not line.startswith("/*"):
                reason = line.replace("/* ", "<!-- ").rpartition("<!-- ")[2].rpartition(" ")[0]
                faults[site.url(path), number] = reason
    site.robots("User-agent: *\nDisallow: /members/")
    site.html("/guide.html", '<title>Guide</title><h2 id="install">How</h2>')
    site.html("/unwalked.html", '<p id="here"><a href="/never-asked.html">404</a>')
    site.file("/logo.png", PNG, "image/png").file("/manual.pdf", "%PDF-1.4", "application/pdf")
    for path in ("/soft.png", "/soft.js", "/soft.pdf"):
        site.html(path, FALLBACK)
    site.status("/removed.html", 410).status("/failing.html", 500)
    site.status("/private", 403).status("/login", 401)
    site.redirect("/loop", "/loop2").redirect("/loop2", "/loop").redirect("/to-nothing", "/nothing")
    site.redirect("/moved", "/guide.html", 301).redirect("/sent-home.pdf", "/guide.html")
    site.route(
        "/flaky.html",
        lambda h: h.reply("<p>Up", 500 if len(site.requests_for("/flaky.html")) == 1 else 200),
    )
    other.html("/page", '<p id="there"><a href="/never-asked">404</a>').status("/unavailable", 503)
    other.status("/challenge", 403, {"cf-mitigated": "challenge"})
    return faults
