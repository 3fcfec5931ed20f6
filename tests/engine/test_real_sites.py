from tests.support import needs
from tests.support.command import files_in


def test_the_postgresql_manual_is_mirrored_byte_for_byte(sitecomb, new_nginx):
    manual = needs.folder("/usr/share/doc/postgresql-doc-15/html")
    server = new_nginx(manual, server="gzip on; gzip_types text/css image/svg+xml;")

    run = sitecomb.get(server.url())

    assert run.code == 0, run.err
    assert sitecomb.saved(server.folder) == files_in(manual)
    assert len(sitecomb.manifest()) == len(files_in(manual))

    before = len(server.log)
    assert sitecomb.get(server.url()).code == 0
    assert {line.status for line in server.log[before:]} <= {304, 404}
    assert sitecomb.saved(server.folder) == files_in(manual)


def test_listing_a_tree_costs_one_request_a_folder(sitecomb, new_nginx, tmp_path):
    root = tmp_path / "tree"
    folders = ["", *(f"d{n}/" for n in range(13)), *(f"d{n // 2}/s{n}/" for n in range(26))]
    names = [f"{f}file{n}.{('bin', 'html', 'css', 'x')[n % 4]}" for f in folders for n in range(50)]
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    server = new_nginx(root, server="autoindex on;")

    run = sitecomb.list(server.url(), "--format", "jsonl")

    assert run.code == 0, run.err
    assert len(names) == 2000
    assert {row["url"]: row["size"] for row in run.rows} == {
        server.url("/" + name): len(name) for name in names
    }
    assert sorted(line.path for line in server.log) == sorted(
        ["/robots.txt", *("/" + folder for folder in folders)]
    )
