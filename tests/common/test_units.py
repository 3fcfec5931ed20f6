import pytest

from sitecomb.common.units import parse_duration, parse_size, printable, show_duration, show_size


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("500ms", 0.5), ("10s", 10), ("1m30s", 90), ("1H 5M", 3900), ("2", 2), (" .5s ", 0.5)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("text", "size"),
    [("10MB", 10**7), ("1GiB", 2**30), ("123", 123), ("1.5 kb", 1500), ("2k", 2000), ("7B", 7)],
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "s", "-1s", "1m30", "1,5s", "1e3", "1x", "9" * 500])
def test_what_is_no_duration_and_no_size_is_refused(text):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration(text)
    with pytest.raises(ValueError, match="not a size"):
        parse_size(text)


def test_amounts_are_shown_in_the_unit_that_fits():
    assert [show_size(n) for n in (0, 999, 1000, 999_999, 2.5e12)] == [
        "0 B",
        "999 B",
        "1.0 kB",
        "1.0 MB",
        "2.5 TB",
    ]
    assert [show_duration(n) for n in (0.52, 30, 59.7, 90, 7260)] == [
        "0.5 s",
        "30 s",
        "1 min",
        "1 min 30 s",
        "2 h 1 min",
    ]


def test_control_codes_are_shown_and_letters_kept():
    assert printable("é\x1b[2J\x9b\u202e\n日") == "é\\x1b[2J\\x9b\\u202e\\n日"
