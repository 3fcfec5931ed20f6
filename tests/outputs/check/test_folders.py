import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

import sitecomb as api
from tests.support.planted import FALLBACK, PNG


def places(run):
    return [(row["page"], row["line"], row["url"], row["reason"]) for row in run.rows]


def anchors(*links):
    return "\n".join(f'<a href="{link}">a link</a>' for link in links)


def test_links_are_resolved_as_a_static_host_serves_them(check, build):
    folder = build(
        {
            "index.html": anchors("docs/", "/docs", "docs/guide#use", "docs/guide.html?v=2", "."),
            "docs/index.html": anchors("/", "../index.html#top", "caf%C3%A9 1.html", "café%201"),
            "docs/guide.html": "<h2 id=use></h2>" + anchors("/latest/guide", "..//docs/", "/a%23b"),
            "docs/café 1.html": "<base href=/><img src=logo.png>",
            "logo.png": PNG,
            "a#b": "text",
        }
    )
    (folder / "latest").symlink_to("docs")
    (folder / "docs" / "up").symlink_to("..")

    assert "on 7 pages: 0 broken" in check("public", "--strict", code=0).err


def test_each_fault_has_its_file_and_line(check, build):
    folder = build(
        {
            "index.html": anchors(
                "Guide.html", "gude.html", "img/", "guide#usage", "lost.js", "p2"
            ),
            "guide.html": "<h2 id=Usage></h2>\n<img src=img/saved.png>\n<a\n href='old/p1.html'>",
            "p1.html": "",
            "unlinked.css": "\n\np { background: url(/img/Logo.png) }",
            "img/saved.png": FALLBACK,
            "img/logo.png": PNG,
        }
    )
    (folder / "lost.js").symlink_to("nothing")

    assert check("public", code=1, format="text").lines == [
        "public/guide.html:2: /img/saved.png: an HTML page came in its place",
        "public/guide.html:4: /old/p1.html: no such file; did you mean /p1.html?",
        "public/index.html:1: /Guide.html: the file's letter case differs; "
        "did you mean /guide.html?",
        "public/index.html:2: /gude.html: no such file; did you mean /guide.html?",
        "public/index.html:3: /img/: the folder has no index.html",
        "public/index.html:4: /guide#usage: no such anchor; did you mean #Usage?",
        "public/index.html:5: /lost.js: no such file",
        "public/index.html:6: /p2: no such file",
        "public/unlinked.css:3: /img/Logo.png: the file's letter case differs; "
        "did you mean /img/logo.png?",
    ]


EMBEDS = [
    "<img data-src=gone>",
    "<img DATA-SRCSET='gone 2x'>",
    "<link rel=next href=gone>",
    "<meta http-equiv=refresh content='0; url=gone'>",
    "<iframe src=gone></iframe>",
    "<video poster=gone></video>",
    "<p style='background: url(gone)'>",
    "<script type=module>import './gone'</script>",
    "<iframe srcdoc='<img src=gone>'></iframe>",
    "<p style='background: image-set(\"gone\" 1x)'>",
]


def test_a_folder_has_the_faults_that_the_live_site_has(build, site):
    pages = {f"{n}/index.html": f"<p>Page {n}\n{markup}" for n, markup in enumerate(EMBEDS)}
    pages["index.html"] = anchors(*pages)
    for name, page in pages.items():
        site.html(f"/{name}", page)

    on_disk = api.check(build(pages), base_url=site.url())
    live = api.check(site.url("/index.html"), rate=0)

    found = sorted(each[1:3] for each in live)
    assert sorted(each[1:3] for each in on_disk) == found
    assert found
    assert set(found) <= {(2, site.url(f"/{n}/gone")) for n in range(len(EMBEDS))}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_lines_and_anchors_are_right_however_a_page_was_saved(build, encoding):
    page = "<H1 ID=déjà>Déjà vu, à côté</H1>\r\n\r\n<A HREF=#d%C3%A9j%C3%A0></A><A HREF=gone></A>"

    (found,) = api.check(build({"index.html": page.encode(encoding)}))

    assert (found.line, found.url) == (3, "/gone")


def test_the_base_url_says_which_links_the_folder_answers(check, build, site):
    base = site.url("/docs/")
    build({"index.html": anchors(base + "a", "/docs", "/docs/b", "/blog/", "/shop/"), "a.html": ""})
    site.page("/blog/")

    online = check("public", "--base-url", base[:-1], code=1)
    offline = check("public", "--base-url", "/docs/", "--strict", "--external", "none", code=1)

    assert places(online) == [
        ("public/index.html", 3, base + "b", "no such file"),
        ("public/index.html", 5, site.url("/shop/"), "HTTP 404"),
    ]
    assert sorted(site.requested) == ["/blog/", "/shop/"]
    assert [place[2:] for place in places(offline)] == [
        ("/docs/b", "no such file"),
        ("/blog/", "outside the folder"),
        ("/shop/", "outside the folder"),
    ]


def test_a_state_remembers_other_hosts_and_never_the_files(check, build, site):
    site.page("/fine")
    build({"index.html": anchors(site.url("/fine"), "a.html")})
    check("public", "--state", "public/state", code=1)
    build({"a.html": ""})

    check("public", "--state", "public/state", "--strict", code=0)

    assert site.requested == ["/fine"]


def test_skip_leaves_out_files_and_links(check, build):
    build(
        {
            "index.html": anchors("api/gone", "api/a#x", "https://a.invalid/"),
            "api/a.html": "<a href=z>",
        }
    )

    assert "on 1 page: 0 broken" in check("public", "--skip", "^/api/|^https:", code=0).err


def test_a_run_that_is_cut_short_calls_no_file_missing(check, build):
    build({"a.html": anchors("b.html", "c.html#x"), "b.html": "", "c.html": ""})

    assert "0 broken, 1 not checked" in check("public", "--max-pages", 1, code=0).err


def test_a_dead_link_in_a_footer_is_one_entry(check, build):
    build({f"{n:02}.html": anchors("/", f"/legal#{n}") for n in range(30)} | {"index.html": ""})

    text, rows = check("public", code=1, format="text"), check("public", code=1, format="json")

    assert text.lines == ["public/00.html:2: /legal#0: no such file (30 times, on 30 pages)"]
    assert "1 broken" in text.err
    assert len(json.loads(rows.out)) == 30


def test_ci_formats_keep_a_sites_text_as_text(check, sitecomb, build):
    build({"a,b.html": '\n<a href="#&quot;<x>%\x1b[2J&#10;::error::">'})

    (command,) = check("public", code=1, format="github").lines
    assert sitecomb("check", "public", "-o", "links.xml").code == 1

    target = '/a,b.html#"<x>%\\x1b[2J\\n::error::'
    assert command == (
        "::error file=public/a%2Cb.html,line=2,title=Broken link::"
        f"public/a,b.html:2: {target.replace('%', '%25')}: no such anchor"
    )
    suite = ElementTree.parse(sitecomb.folder / "links.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite.find("testcase[failure]").attrib == {
        "classname": "public/a,b.html",
        "name": target,
        "file": "public/a,b.html",
        "line": "2",
    }


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["public/img"], 2, "holds no HTML page"),
        (["public", "--skip", "html"], 3, "no link was checked"),
        (["pubic"], 2, "no such file or folder"),
        (["public/index.html"], 2, "give one folder"),
        (["public", "--base-url", "ftp://x"], 2, "--base-url: 'ftp://x' is not an http"),
        (["http://127.0.0.1:1/", "--base-url", "/docs/"], 2, "--base-url: it is for a folder"),
        (["public", "--skip-file", "absent"], 2, "--skip-file: cannot read absent"),
        (["public", "--skip-file", "public/index.html"], 2, "line 2: '(' is not a regular"),
    ],
)
def test_wrong_input_is_named(check, build, arguments, code, message):
    build({"index.html": "<p>\n(", "img/a.png": PNG})

    assert message in check(*arguments, code=code).err


def test_python_needs_a_path_for_a_folder(build, monkeypatch):
    monkeypatch.chdir(build({"index.html": anchors("gone")}).parent)

    assert [each.page for each in api.check(Path("public"))] == ["public/index.html"]
    with pytest.raises(api.OptionError, match="give Path"):
        api.check("public")
