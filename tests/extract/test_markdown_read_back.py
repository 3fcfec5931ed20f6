"""Markdown that is parsed and written again, as a `.md` file or a corpus's record is."""

import pytest

from sitecomb.extract.markdown import from_html
from sitecomb.extract.markdown.document import html_parts_of, tree_of


def again(markdown):
    (part,) = html_parts_of(markdown, "")
    return from_html(tree_of(part.html), "http://example.org/").markdown


@pytest.mark.parametrize(
    "markdown",
    [
        r"It is $E_{k} = \frac{1}{2} m \, \{a\}$, for \$5.",
        r"$$\begin{align*} a_1 &= b \\ c &= \sum_{i=1}^n d_i \end{align*}$$",
        "| A | B |\n| --- | --- |\n| $\\|x\\|^2$ | $x_{1}$th |",
        "- [x] Moor\n- [ ] Pay\n- \\[x\\] No task",
        "From $5 to $6, *$a*, *$b*, $HOME/$USER and `$x_{1}$`.",
        "$5 is [2^n](http://example.org/a) or 6$",
        "```\n$$\n[^1]: a\n- [x] $a_{1}$\n```",
        "A price[^1].\n\n[^1] Untaxed.",
    ],
)
def test_our_own_is_unchanged(markdown):
    assert again(markdown) == markdown


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("A[^1] b[^n].\n\n[^1]: Short.\n[^n]: Two", "A[^1] b[^n].\n\n[^1] Short.\n\n[^n] Two"),
        ("$$\na_{1}\n- b\n=\nc\n$$", "$$a_{1} - b = c$$"),
        ("> $$\n> x^2\n> $$", "> $$x^2$$"),
        ("1. [X] Done\n\n2. [ ] Open", "1. [x] Done\n2. [ ] Open"),
        (r"$\href{x}{<img src=x>}$", r"$\mathrm{href}{x}{< img src=x>}$"),
    ],
)
def test_github_s_forms_keep_their_meaning(markdown, expected):
    assert again(markdown) == expected
