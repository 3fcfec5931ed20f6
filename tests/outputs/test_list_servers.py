"""`list` and `get` on the listings that real servers make."""

import json
from urllib.parse import unquote

import pytest

from tests.support import file_servers, needs

NAMES = [
    "100% better.mp3",
    "a+b & c's.zip",
    "what? #1.txt",
    "%2525x.bin",
    "8.½ 日本語.pdf",
    "a-name-so-long-that-every-listing-has-to-cut-it-short-somewhere.tar.gz",
    "README",
    "page.html",
    "Sub:Dir/x:y.txt",
    "with space/deeper/z.dat",
    "v1.2/only.css",
]


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "root"
    for name in NAMES:
        (root / "pub" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "pub" / name).write_bytes(name.encode())
    (root / "pub/empty").mkdir()
    (root / "outside.txt").write_text("above the seed")
    return root


@pytest.fixture(params=["nginx-html", "nginx-json", "nginx-xml", *file_servers.SERVERS])
def server(request, root, tmp_path, stack):
    """The kind of server, and its URL for the tree."""
    if request.param.startswith("nginx"):
        config = f"autoindex on; autoindex_format {request.param.removeprefix('nginx-')};"
        nginx = request.getfixturevalue("new_nginx")(root, server=config)
        return "nginx", nginx.url("/pub/")
    origin = stack.enter_context(file_servers.serve(request.param, root, tmp_path))
    return request.param, origin + "/pub/"


def test_awkward_names_are_listed_at_one_request_a_folder_and_then_fetched(server, sitecomb):
    kind, url = server

    run = sitecomb.list(url.removesuffix("/"), "--format", "jsonl")

    assert run.code == 0, run.err
    sizes = {unquote(row["url"].removeprefix(url)): row["size"] for row in run.rows}
    assert sorted(sizes) == sorted(NAMES)
    # Six folders, the seed's redirect and robots.txt.
    assert "(8 requests" in run.err
    if kind not in ("apache", "python"):
        assert all(row["modified"] for row in run.rows)
        rounding = 103 if kind == "lighttpd" else 0
        assert sizes == pytest.approx({name: len(name.encode()) for name in NAMES}, abs=rounding)

    listed = "\n".join(row["url"] for row in run.rows).encode()
    assert sitecomb.get("--urls", "-", input=listed).code == 0
    assert sorted(sitecomb.saved().values()) == sorted(name.encode() for name in NAMES)


def test_a_symbolic_link_loop_ends_and_each_file_is_saved_once(root, server, sitecomb):
    (root / "pub/updates").symlink_to(".")
    (root / "pub/with space/deeper/top").symlink_to("../..")

    run = sitecomb.get(server[1])

    assert run.code == 3, run.err
    assert f"{server[1]}updates/ (it repeats {server[1]})" in run.err
    assert sorted(sitecomb.saved().values()) == sorted(name.encode() for name in NAMES)


def test_the_public_listings_give_their_known_files_and_folders(new_site, sitecomb):
    folder = needs.shared("listings")
    cases = json.loads((folder / "expected.json").read_bytes())
    sites = {name: new_site() for name in cases}
    for name, site in sites.items():
        type = "application/xml" if name.endswith(".xml") else "text/html"
        site.file(cases[name]["served_at"], (folder / name).read_bytes(), type)
    seeds = [site.url(cases[name]["served_at"]) for name, site in sites.items()]

    run = sitecomb.list(*seeds, "--format", "jsonl", "--follow", r"^http://127\.0\.0\.1:")

    assert run.code == 0, run.err
    assert "not matched by --follow" not in run.err
    for name, site in sites.items():
        case = cases[name]
        rows = [row for row in run.rows if row["url"].startswith(site.url())]
        assert (len(rows), len(site.requested) - 1) == (case["files"], case["dirs"]), name
        files = {unquote(row["url"].rpartition("/")[2]): row for row in rows}
        for entry in case["entries"]:
            if entry["type"] == "dir":
                assert f"{case['served_at']}{entry['name']}/" in map(unquote, site.requested)
            else:
                row = files[entry["name"]]
                size = entry.get("size", row["size"])
                assert row["size"] == pytest.approx(size, rel=0 if row["size_exact"] else 0.01)
