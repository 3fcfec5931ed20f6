"""ZIP and OLE files that neither their URL nor their headers name."""

import io
import zipfile

import pytest

from tests.support import documents, needs
from tests.support.transfers import noise, staging


def packed(*names):
    """Each member is large enough to keep the next one's name out of the first bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, noise(600_000))
    return buffer.getvalue()


FILES = {
    "zip": packed("notes.txt", "word/list.txt", "report.docx"),
    "docx": documents.docx("text"),
    "xlsx": packed("extra.bin", "[Content_Types].xml", "xl/workbook.xml"),
    "xlsm": packed("[Content_Types].xml", "xl/vbaProject.bin"),
    "pptx": documents.pptx("text"),
    "odt": documents.odt("text"),
    "epub": documents.epub("text"),
    "jar": packed("a/Main.class", "META-INF/MANIFEST.MF"),
    "doc": documents.compound("WordDocument", b""),
    "xls": documents.compound("Workbook", b""),
    "ppt": documents.compound("PowerPoint Document", b""),
}


def serve(site, bodies):
    paths = [f"/download.php?id={number}" for number in range(len(bodies))]
    for path, body in zip(paths, bodies, strict=True):
        site.file(path, body)
    return site.page("/", *paths).url()


def by_ending(sitecomb):
    saved = sitecomb.saved().items()
    return {name.rpartition(".")[2]: body for name, body in saved if "download" in name}


def test_each_is_named_and_recorded_by_its_real_type(site, sitecomb):
    run = sitecomb.get(serve(site, FILES.values()))

    assert (run.code, by_ending(sitecomb)) == (0, FILES)
    types = {row["path"].rpartition(".")[2]: row["type"] for row in sitecomb.manifest().values()}
    assert (types["zip"], types["xls"]) == ("application/zip", "application/vnd.ms-excel")


@pytest.mark.parametrize(
    ("option", "words", "kept"),
    [
        ("--type", "zip,xlsx", {"zip", "xlsx"}),
        ("--type", "jar,ppt,epub", {"jar", "ppt", "epub"}),
        ("--reject-type", "zip,doc", FILES.keys() - {"zip", "doc"}),
        ("--reject-type", "documents", {"zip", "jar"}),
    ],
)
def test_filters_go_by_the_real_type(site, sitecomb, option, words, kept):
    seed = serve(site, FILES.values())

    got, listed = sitecomb.get(seed, option, words), sitecomb.list(seed, option, words)

    assert (got.code, by_ending(sitecomb).keys()) == (0, kept)
    assert {list(FILES)[int(url.partition("=")[2])] for url in listed.lines if "=" in url} == kept
    assert list(staging(sitecomb).iterdir()) == []


def test_list_gives_a_documents_type(site, sitecomb):
    run = sitecomb.list(serve(site, [FILES["pptx"], FILES["zip"]]), "--format", "jsonl")

    assert [row["type"].rpartition(".")[2] for row in run.rows[1:]] == [
        "presentation",
        "application/zip",
    ]


def test_a_damaged_or_empty_zip_is_a_zip_and_an_unknown_name_is_kept(site, sitecomb):
    seed = serve(site, [FILES["zip"][:5000], packed()])
    site.file("/get", FILES["zip"], headers={"Content-Disposition": "attachment; filename=a.kmz"})

    run = sitecomb.get(seed, site.url("/get"), "--type", "zip,kmz")

    assert run.code == 0, run.err
    assert set(sitecomb.saved(site.folder)) == {"a.kmz", "download@id=0.zip", "download@id=1.zip"}


def test_files_from_office_itself(site, sitecomb):
    folder = needs.shared("documents")
    real = {path.suffix[1:]: path.read_bytes() for path in sorted(folder.glob("test*.*"))}
    real = {ending: body for ending, body in real.items() if ending in FILES}

    sitecomb.get(serve(site, real.values()))

    assert by_ending(sitecomb) == real
