import json

import pytest

from sitecomb.read.documents import may_hold_text, read_text
from tests.support.needs import SHARED_DATA, shared

LISTING = SHARED_DATA / "documents" / "expected.json"
CASES = json.loads(LISTING.read_text("utf-8")) if LISTING.exists() else {"absent": {}}


@pytest.mark.parametrize("name", CASES)
def test_every_phrase_is_found_from_the_bytes_alone(name):
    path = shared("documents") / name
    text = read_text(path.read_bytes(), "download", "application/octet-stream")

    assert may_hold_text(path.read_bytes()[:2048])
    assert read_text(str(path), name, "") == text
    if CASES[name].get("password"):
        assert (text.passages, text.gap) == ([], "locked with a password")
    else:
        words = " ".join(word for passage in text.passages for word in passage.text.split())
        assert [phrase for phrase in CASES[name]["phrases"] if phrase not in words] == []
        assert text.gap is None


@pytest.mark.parametrize("name", CASES)
def test_half_a_file_is_never_passed_off_as_whole(name):
    content = (shared("documents") / name).read_bytes()

    assert read_text(content[: len(content) // 2], name, "").gap
