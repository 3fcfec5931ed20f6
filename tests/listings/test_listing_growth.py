import time

import pytest
import turbohtml

from sitecomb.listings.reading import read_listing
from tests.support.listings import PUB, index, line, link, pre, table

SHAPES = {
    "lines": lambda n: pre(*(line(f"f{i}") for i in range(n))),
    "one line": lambda n: index("".join(link(f"f{i}") + " 1K " for i in range(n))),
    "one name": lambda n: index(("<i>x</i>" + link("f")) * n),
    "nesting": lambda n: index("".join(f"<div title=1>{link(f'f{i}')}" for i in range(n))),
    "many lists": lambda n: index("".join(table([link(f"f{i}"), "1K"]) for i in range(n))),
    "many sections": lambda n: index(
        "<table>" + "".join(f"<tbody><tr><td>{link(f'f{i}')}<td>1K" for i in range(n))
    ),
    "outside links": lambda n: pre(line("a")) + "".join(link(f"/x/{i}", i) for i in range(n)),
    "long text": lambda n: pre(line("a", "a " * n * 9, "1," * n * 9), path="/ " * n),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_time_grows_in_step_with_the_page(shape):
    def seconds(rows):
        document = turbohtml.parse(SHAPES[shape](rows))
        start = time.process_time()
        read_listing(document, PUB, PUB)
        return time.process_time() - start

    # Ten times the rows would take a hundred times as long if the work were quadratic.
    assert seconds(10_000) < 35 * seconds(1_000) + 0.1
