import hashlib
import json
import re
import shutil

import pytest

BESIDE = {"sidecar_path": "{file}.info.txt"}


def run(sitecomb, site, **settings):
    table = {"output": "downloads"} | settings
    lines = [f'seeds = ["{site.url()}"]', "rate = 0", "[get]"]
    lines += [f"{key} = {json.dumps(value)}" for key, value in table.items()]
    (sitecomb.folder / "job.toml").write_text("\n".join(lines))
    return sitecomb("run", "job.toml")


def test_files_and_sidecars_go_where_the_templates_say(site, sitecomb):
    site.page("/", "/old").redirect("/old", "/a.pdf").file("/a.pdf", "%PDF", "application/pdf")
    md5 = hashlib.md5(site.url("/a.pdf").encode()).hexdigest()

    done = run(
        sitecomb,
        site,
        path_template="{ext}/{time:%Y-%m-%d_%H_%M}/{url_md5}.{ext}",
        sidecar_path="info/{file_name}.txt",
        sidecar_text="{linked_url} {url} {content_type} {depth} {size}\n",
    )

    saved = sitecomb.saved()
    (pdf,) = (path for path in saved if path.startswith("pdf/"))
    assert (done.code, len(saved)) == (0, 4)
    assert re.fullmatch(rf"pdf/\d{{4}}-\d\d-\d\d_\d\d_\d\d/{md5}\.pdf", pdf)
    assert saved[f"info/{md5}.pdf.txt"].decode() == (
        f"{site.url('/old')} {site.url('/a.pdf')} application/pdf 1 4\n"
    )


def test_only_the_ports_colon_is_kept(site, sitecomb):
    site.page("/", "/a:b/..%2F..%2Fc.txt", "/index.html").file("/a:b/..%2F..%2Fc.txt")
    site.routes["/index.html"] = site.routes["/"]

    run(sitecomb, site, path_template="{site}/{path}", **BESIDE)

    names = ["index.html", "a%3Ab/..%2F..%2Fc.txt"]
    assert set(sitecomb.saved()) == {
        f"{site.authority}/{name}{ending}" for name in names for ending in ("", ".info.txt")
    }


def test_a_site_cannot_take_the_name_of_the_manifest_or_of_a_sidecar(site, sitecomb):
    paths = ["/manifest.jsonl", "/.sitecomb", "/index.html.info.txt"]
    site.page("/", *paths)
    for path in paths:
        site.file(path)

    assert run(sitecomb, site, path_template="{name}", **BESIDE).code == 0

    saved = sitecomb.saved()
    assert len(saved) == 8
    assert {f"content of {path}".encode() for path in paths} < set(saved.values())


def test_a_refresh_adds_missing_sidecars_and_a_lost_state_doubles_nothing(site, sitecomb):
    site.page("/", "/a.txt").file("/a.txt", "a needle")
    settings = {"path_template": "{site}/{path}"}
    run(sitecomb, site, **settings)
    run(sitecomb, site, **settings, **BESIDE)
    (sitecomb.downloads / site.authority / "a.txt.info.txt").unlink()
    site.log.clear()

    run(sitecomb, site, **settings, **BESIDE)
    assert [request.status for request in site.log[1:]] == [304, 200]
    shutil.rmtree(sitecomb.folder / "crawl")
    site.file("/a.txt", "a new needle")
    run(sitecomb, site, **settings, **BESIDE)

    names = {"index.html", "index.html.info.txt", "a.txt", "a.txt.info.txt"}
    assert set(sitecomb.saved(site.authority)) == names
    assert sitecomb("grep", "-l", "needle", "downloads").lines == [site.url("/a.txt")]
    assert sitecomb("grep", "-l", "sha256", "downloads").lines == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"path_template": "{nmae}"}, "did you mean 'name'"),
        ({"path_template": "../{name}"}, "inside the output folder"),
        ({"path_template": "/tmp/{name}"}, "inside the output folder"),
        ({"path_template": "{name"}, "get.path_template"),
        ({"path_template": "{name:>9}"}, "only {time}"),
        ({"path_template": "same"}, "no field"),
        ({"path_template": "{{name}}"}, "no field"),
        ({"path_template": "{name}", "layout": "type"}, "give one"),
        ({"sidecar_text": "{url}"}, "needs a sidecar_path"),
    ],
)
def test_a_bad_template_is_refused_before_any_request(site, sitecomb, settings, words):
    done = run(sitecomb, site, **settings)

    assert (done.code, site.log) == (2, [])
    assert words in done.err
