import json
import re
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.S)
# What each prints, in part.
PRINTED = [
    ["/ Home"],
    ["['Welcome']"],
    ["stopped at /notes.txt", "then /notes.txt"],
    ["/gone missing HTTP 404"],
    ["['/notes.txt']", "['notes.txt']", "['The annual report']", "[{'/gone': 'HTTP 404'}]", "True"],
    ["True", "3 pages"],
    ['{"url": "/", "title": "Home", "words": 1}'],
    ["/tides.ipynb page 2"],
]
# The examples keep the default pace, which would only make this slow.
UNPACED = """
import sitecomb.job
sitecomb.job.Job.__init__.__kwdefaults__["rate"] = 0
"""


@pytest.mark.parametrize(
    ("example", "printed"), list(zip(EXAMPLES, PRINTED, strict=True)), ids=range(len(PRINTED))
)
def test_each_example_runs_as_a_script(site, script, example, printed):
    links = "".join(f'<a href="{name}"></a>' for name in ("notes.txt", "tides.ipynb", "gone"))
    site.html("/", f"<title>Home</title><h1>Welcome</h1>{links}")
    site.file("/notes.txt", "The annual report", "text/plain")
    site.file(
        "/tides.ipynb", json.dumps({"cells": [{"source": []}, {"source": ["mean ", "tide"]}]})
    )
    Path("job.toml").write_text(f'seeds = ["{site.url()}"]\noutput = "mine"\n[list]')

    done = script(UNPACED + example.replace("https://example.org/", site.url()))

    assert done.returncode == 0, done.stderr
    assert set(printed) <= set(done.stdout.replace(site.origin, "").splitlines()), done.stdout
