import pytest


def serve(site, content, last):
    def answer(handler):
        number = int(handler.path.removeprefix("/item/").removesuffix(".html"))
        onward = f'<a href="{number + 1}.html">next</a>' if number < last else ""
        handler.reply(f'<h1>Item {number}</h1>{content(number)}<a href="1.html">first</a>{onward}')

    site.robots("").fallback = answer


def test_an_endless_count_of_pages_that_say_nothing_else_is_cut(site, sitecomb):
    serve(site, lambda _: "No such item. Copyright 2024", last=3_000)

    run = sitecomb.list(site.url("/item/1.html"))

    assert run.code == 3
    assert "1 cut by a trap rule" in run.err
    assert 1_000 < len(site.requested) < 1_500


@pytest.mark.parametrize(
    "content",
    [lambda number: f"<p>{number * 7_919 % 100_003}", lambda number: f"<img src=/{number}.png>"],
    ids=["figures", "pictures"],
)
def test_a_long_series_of_figures_or_pictures_is_walked_whole(site, sitecomb, content):
    serve(site, content, last=1_500)

    run = sitecomb("map", site.url("/item/1.html"), "--rate", 0, "--format", "jsonl")

    assert (run.code, len(run.lines)) == (0, 1_500)
