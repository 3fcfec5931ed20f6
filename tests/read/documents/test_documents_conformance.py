import json

import pytest

from sitecomb.documents import may_hold_text, read_text
from sitecomb.outputs.grep.matching import make_matcher
from tests.support import needs


@pytest.fixture
def cases():
    folder = needs.shared("documents")
    expected = json.loads((folder / "expected.json").read_bytes())
    return {folder / name: case for name, case in expected.items()}


def test_every_phrase_is_found_from_the_bytes_alone(cases, subtests):
    for path, case in cases.items():
        with subtests.test(path.name):
            text = read_text(path.read_bytes(), "download", "application/octet-stream")

            assert may_hold_text(path.read_bytes()[:2048])
            assert read_text(str(path), path.name, "") == text
            if case.get("password"):
                assert (text.passages, text.gap) == ([], "locked with a password")
                continue
            whole = "\n\n".join(passage.text for passage in text.passages)
            assert text.gap is None
            for phrase in case["phrases"]:
                assert phrase in " ".join(whole.split())
                assert list(make_matcher(phrase, "default").find(whole)), phrase


def test_half_a_file_is_never_passed_off_as_whole(cases):
    halves = {path.name: path.read_bytes()[: path.stat().st_size // 2] for path in cases}

    assert [name for name, half in halves.items() if not read_text(half, name, "").gap] == []


def test_the_command_searches_each_but_those_that_are_locked(cases, sitecomb):
    unlocked = [str(path) for path, case in cases.items() if not case.get("password")]

    run = sitecomb("grep", "-l", "-m", "regex", r"\w", *cases)

    assert (run.code, sorted(run.lines)) == (3, sorted(unlocked))
    assert "locked with a password" in run.err
