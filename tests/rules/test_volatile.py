"""What the trap rules take to change by itself."""

import pytest

from sitecomb.rules import volatile

SURELY = ["12 ms", "0.25 seconds", "09:41:07", "about 3 hours ago", "a day ago", "(17)", "a1" * 8]
LIKELY = ["9:41", "10:30", "0.07 s", "1,200 results", "5 items", "3f2a9c1b"]
CONTENT = ["12 mm", "2026-05-04", "12345678", "deadbeef", "(a)", "long ago", "3 sections"]


@pytest.mark.parametrize("text", SURELY + LIKELY + CONTENT)
def test_what_is_disregarded_at_each_strength(text):
    assert volatile.SURELY.sub("", text) == ("" if text in SURELY else text)
    assert volatile.LIKELY.sub("", text) == (text if text in CONTENT else "")


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("You are visitor number 70,001.", []),
        ("70001 page views", []),
        ("Rain: 7.5 mm. 12 users online", ["7.5"]),
        ("Day 3 visitors: 12", ["3"]),
    ],
)
def test_a_visitor_counter_is_no_figure(text, figures):
    assert volatile.figures_in(text, ()) == figures


@pytest.mark.parametrize(
    ("link", "kept"),
    [("/a.css?1700000000", "/a.css?"), ("/a?t=1700000000123&n=7", "/a?t=&n=7"), ("/a?id=17",) * 2],
)
def test_a_time_that_keeps_a_link_out_of_caches_is_dropped(link, kept):
    assert volatile.without_timestamps(link) == kept
