import pytest

from sitecomb.outputs.check import markdown_files

README = """---
title: "[a](front-matter.md)"
---
# Tides

A `code
span [a](code.md)` and [gone](gone.md), then
![a picture](img/lost.png "title") and [a reference][r].[^1]

    [a](indented.md)

```
[a](fenced.md)
```

| A | B |
|---|---|
| [ok](docs/use.md#usage-1) | [bad](docs/use.md#usage-2) |

> - <a
>   href="html.md">a</a> <!-- [a](comment.md) --> \\[a](escaped.md)

[ok](#tides), [ok](#Tides), [bad](#tide), [ok](docs), [ok](docs/), [ok](<docs/a b.txt>),
[ok](docs/use.md#own), [ok](docs/use.md?plain=1#L3), [ok](docs/page.html#x), [above](../LICENSE)

[r]: docs/Use.md
[^1]: Ibid.
"""


def test_links_have_their_lines_and_anchors_are_githubs(check, build):
    build(
        {
            "README.md": README.replace("\n", "\r\n"),
            "docs/use.md": "Usage\n=====\n## Usage\n<a name=own></a>\n\n[up](../README.md#tides)",
            "docs/a b.txt": "text",
            "docs/page.html": "<p id=x><a href=use.md#usage>ok</a>\n<a href=use.md#none>bad</a>",
        }
    )

    run = check("public", "--strict", code=1)

    assert [(row["page"], row["line"], row["url"], row["reason"]) for row in run.rows] == [
        ("public/README.md", 7, "/gone.md", "no such file"),
        ("public/README.md", 8, "/docs/Use.md", "the file's letter case differs"),
        ("public/README.md", 8, "/img/lost.png", "no such file"),
        ("public/README.md", 18, "/docs/use.md#usage-2", "no such anchor"),
        ("public/README.md", 21, "/html.md", "no such file"),
        ("public/README.md", 23, "/README.md#tide", "no such anchor"),
        ("public/README.md", 24, "../LICENSE", "outside the folder"),
        ("public/docs/page.html", 2, "/docs/use.md#none", "no such anchor"),
    ]


def test_a_folder_of_markdown_alone_has_its_web_links_asked_for(check, build, site):
    site.page("/a_(b)").page("/c")
    text = f"See {site.url('/a_(b)')}, (or {site.url('/c')}).\nNot <{site.url('/gone')}>\n"
    build({"a.md": text + f"`{site.url('/code')}` and {site.url('/bare')}."})

    run = check("public", code=1)

    assert [(row["line"], row["url"]) for row in run.rows] == [
        (2, site.url("/gone")),
        (3, site.url("/bare")),
    ]
    assert "on 1 page" in run.err


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("# What's *new* in `v2.0`?", ["whats-new-in-v20"]),
        ("# C++ & a_b -- [c](d.md) ![e](f.png)", ["c--a_b----c-"]),
        ("# 🌊 Über 潮汐", ["-über-潮汐"]),
        ("# a\n# a\n# a-1\n# a", ["a", "a-1", "a-1-1", "a-2"]),
        ("<h2 align=center>In HTML</h2>\n\n```\n# Code\n```", ["in-html"]),
        ("Use <script> here\n\n# After", ["after"]),
    ],
)
def test_the_anchors_of_headings(source, names):
    assert markdown_files.read(source.encode(), "http://a.test/a.md")[1].names == names
