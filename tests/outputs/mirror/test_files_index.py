"""`/a/` and `/a/index.html` are one file for as long as their bodies are equal."""

import pytest

from tests.support.transfers import assert_manifest_is_true, get_in_order

PAIR = ["/a/", "/a/index.html"]
# Each step is a run, with the bodies of the folder and of its index.html.
HISTORIES = {
    "equal": ["11", "11", "22"],
    "the folder drifts off and back": ["11", "21", "11"],
    "the index drifts off and the folder follows": ["11", "12", "22"],
    "different, then the index follows": ["12", "12", "11", "22"],
    "different, then both change to the same": ["12", "21", "33"],
}


@pytest.mark.parametrize("order", [1, -1], ids=["folder first", "index first"])
@pytest.mark.parametrize("history", HISTORIES.values(), ids=HISTORIES)
def test_they_share_a_file_only_while_equal(site, sitecomb, history, order):
    for folder, index in history:
        site.html("/a/", folder).html("/a/index.html", index)

        run = get_in_order(sitecomb, site, PAIR[::order])

        assert run.code == 0, run.err
        assert "kept your" not in run.err
        assert_manifest_is_true(sitecomb)
        assert sitecomb.content(site.url("/a/")) == folder.encode()
        if folder == index:
            assert sitecomb.saved(site.folder) == {"a/index.html": folder.encode()}
        else:
            assert sitecomb.content(site.url("/a/index.html")) == index.encode()


@pytest.mark.parametrize("order", [1, -1], ids=["folder first", "index first"])
def test_their_shared_file_is_restored(site, sitecomb, order):
    site.html("/a/", "same").html("/a/index.html", "same")
    get_in_order(sitecomb, site, PAIR[::order])
    (sitecomb.downloads / site.folder / "a/index.html").unlink()

    assert get_in_order(sitecomb, site, PAIR[::order]).code == 0

    assert sitecomb.saved(site.folder) == {"a/index.html": b"same"}


def test_an_edited_copy_survives_their_becoming_equal(site, sitecomb):
    site.html("/a/", "one").html("/a/index.html", "two")
    get_in_order(sitecomb, site, PAIR)
    edited = sitecomb.downloads / sitecomb.manifest()[site.url(PAIR[1])]["path"]
    edited.write_text("mine")
    site.html("/a/", "two")

    assert get_in_order(sitecomb, site, PAIR).code == 0

    assert edited.read_text() == "mine"
    assert sitecomb.content(site.url("/a/")) == b"two"
