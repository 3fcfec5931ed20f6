import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sitecomb.extract.markdown import front_matter, relink
from tests.extract.parsing import read_back, rendered

URL = "https://example.org/a"


def targets(markdown):
    return [link.attr("href") for link in read_back(markdown).select("a")]


def test_links_are_rewritten_with_their_fragments():
    markdown = rendered("<a href='/a#f(x)'><code>]</code></a> <a href=/b>b</a>").markdown

    relinked = relink(markdown, {URL: "../my file (1.md"}.get)

    assert targets(relinked) == ["../my%20file%20%281.md#f(x)", "https://example.org/b"]


def test_a_url_is_looked_up_without_its_escapes():
    markdown = rendered("<table><tr><th><a href='/a?b|c&amp;amp;d'>x</a></table>").markdown

    assert targets(relink(markdown, {f"{URL}?b|c&amp;d": "a.md"}.get)) == ["a.md"]


def test_code_and_look_alikes_are_left_alone():
    fake = f"[a]({URL})"
    markdown = rendered(
        f"{fake} <code>`{fake}</code><ul><li><pre>```\n{fake}</pre></ul><a href=/a>real</a>"
    ).markdown

    assert relink(markdown, lambda url: "a.md") == markdown.replace(
        f"[real]({URL})", "[real](a.md)"
    )


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.text(max_size=20), st.text())
@example("no", "a\n---\nb: c\x85\u2028\x7f\U0001f600 # \\")
def test_front_matter_reads_back_as_it_was_given(key, value):
    fields = {"title": value, key: [value], "author": None, "depth": 2}

    before, header, after = front_matter(fields).split("---")

    assert (before, yaml.safe_load(header), after) == ("", fields, "\n\n")
