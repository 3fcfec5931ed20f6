import pytest

from benchmarks import round_trip
from sitecomb.extract.markdown import Rendered
from tests.extract.parsing import BASE
from tests.support.extraction import tree_of

PAGE = (
    "<p><em>café</em> <del>90</del> 2<sup>n</sup> <a href=/x>link</a> <code>ls</code></p>"
    "<table><tr><td>a<td>b<tr><td>c<td>d</table><pre>if x:\n  y</pre>"
)


def lost():
    found = round_trip.verdicts(tree_of(PAGE).find("body"), BASE)
    return {kind for kind, is_kept, _ in found if not is_kept}


def test_the_writer_loses_nothing():
    assert lost() == set()


@pytest.mark.parametrize(
    ("right", "wrong", "kind"),
    [
        ("*café*", "café", "emphasis"),
        ("~~", "", "struck"),
        ("2^n", "2n", "superscripts"),
        ("/x", "/y", "links"),
        ("`ls`", "ls", "inline code"),
        ("c | d", "c d |", "cells"),
        ("  y", "y", "code blocks"),
        ("link", "li nk", "words"),
        ("*café*", "<em>café</em>", "no HTML"),
    ],
)
def test_the_benchmark_notices_each_kind_of_loss(monkeypatch, right, wrong, kind):
    markdown = round_trip.from_html(tree_of(PAGE).find("body"), BASE).markdown
    spoiled = Rendered(markdown.replace(right, wrong), "")
    monkeypatch.setattr(round_trip, "from_html", lambda *_: spoiled)

    assert lost() == {kind}
