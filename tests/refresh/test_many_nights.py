"""A site is edited between runs, and goes wrong during them. No night may make things worse.

One test runs a job with five outputs. SITECOMB_NIGHTS=7,8,9 gives it those seeds instead, each for
four times as many nights. The other is a short run of the model in `scripts.nights`.
"""

import itertools
import json
import os
import random
import shutil
import sys
from collections import Counter

import pytest
import tomli_w

from scripts.nights import nightly
from tests.support import archives, documents
from tests.support.command import files_in
from tests.support.jobs import timeless
from tests.support.kills import kill_at_request

LONG = os.environ.get("SITECOMB_NIGHTS")
SEEDS, ROUNDS = (LONG.split(","), 8) if LONG else (["1"], 2)
TROUBLES = ("down", "error pages", "flaky pages", "logged out", "killed", "budget")
WORDS = ["tide", "river", "station", "gauge", "flood", "level", "report", "basin", "delta", "storm"]
COOKIE = "id=0123456789abcdef"


class Model:
    """The site, with every version that each file and each result has had."""

    def __init__(self, site, chance):
        self.site, self.chance = site, chance
        self.versions = {}
        self.present = {}
        self._numbers = itertools.count()
        for _ in range(12):
            self._add()
        self._link()

    def edit(self):
        for _ in range(self.chance.randint(1, 4)):
            name = self.chance.choice(sorted(self.present))
            action = self.chance.choice(["edit", "edit", "rewrite", "add", "remove"])
            if action == "add":
                self._add()
            elif action == "remove" and len(self.present) > 8:
                del self.present[name], self.site.routes[f"/{name}"]
            else:
                self._write(name, self.present[name] if action == "edit" else self._words(3))
        self._link()

    def _words(self, count):
        return " ".join(self.chance.choices(WORDS, k=count))

    def _add(self):
        ending = self.chance.choice(["html", "html", "html", "pdf"])
        self._write(f"n{next(self._numbers)}.{ending}", self._words(3))

    def _write(self, name, title):
        self.present[name] = title
        text = f"needle {self._words(12)} in {name}"
        if name.endswith(".pdf"):
            self._serve(name, documents.pdf(text), "application/pdf")
        else:
            self._serve(name, f"<title>{title}</title><a href=/>Home</a><p>{text}".encode())

    def _link(self):
        links = "".join(f'<a href="{name}">a link</a>' for name in self.present)
        self._serve("", f"<title>The harbour office</title>{links}".encode())
        self.versions.setdefault("urls.txt", []).append(
            sorted(self.site.url(f"/{name}") for name in ("", *self.present))
        )

    def _serve(self, name, body, type="text/html"):
        self.versions.setdefault(name or "index.html", []).append(body)
        self.site.file(f"/{name}", body, type)


def members_only(handler):
    is_let_in = handler.headers.get("Cookie") == COOKIE or handler.path == "/robots.txt"
    return not is_let_in and handler.reply("Members only", status=403)


def gate_for(trouble, chance):
    """Each trouble starts at some request of the run. Only flaky pages come and go."""
    requests, start = itertools.count(), chance.choice([0, chance.randint(1, 10)])

    def gate(handler):
        if (number := next(requests)) < start:
            return members_only(handler)
        if trouble == "down":
            return handler.hang_up()
        if handler.path == "/robots.txt":
            return False
        if trouble == "logged out":
            return handler.reply("<title>Log in</title><form><input type=password></form>")
        is_hit = trouble == "error pages" or (trouble == "flaky pages" and number % 3 == 0)
        return is_hit and handler.reply(f"<h1>Back soon</h1><p>Reference {1000 + number}")

    return gate


def snapshot(crawl, site):
    manifest = (crawl / "files/manifest.jsonl").read_text().splitlines()
    listed = (crawl / "urls.txt").read_text().splitlines()
    rows = [row for row in map(json.loads, manifest) if row["url"] in listed]
    files = files_in(crawl / "files" / site.folder)
    return {
        "urls": listed,
        "files": {row["url"]: (row, files[row["path"].partition("/")[2]]) for row in rows},
        "grep": timeless((crawl / "grep.json").read_text()),
        "map": sorted((crawl / "map.jsonl").read_text().splitlines()),
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_no_night_makes_things_worse(site, sitecomb, seed):
    chance = random.Random(seed)
    model, crawl = Model(site, chance), sitecomb.folder / "crawl"
    job = {"seeds": site.url(), "rate": 0, "retries": 0, "connections": 1}
    job |= {"header": f"Cookie: {COOKIE}", "list": {}, "get": {}, "grep": {"keyword": "needle"}}
    job |= {"map": {"format": "jsonl"}, "archive": {"output": "archive"}}
    (sitecomb.folder / "job.toml").write_text(tomli_w.dumps(job))
    command, ages, codes = ["run", "job.toml"], Counter(), Counter()

    def check(night):
        found = files_in(crawl / "files" / site.folder)
        found["urls.txt"] = (crawl / "urls.txt").read_text().splitlines()
        assert found.keys() >= ages.keys(), night
        for name, content in found.items():
            assert content in model.versions[name][ages[name] :], (night, name, content)
            ages[name] = model.versions[name].index(content, ages[name])
        mapped = sorted(
            json.loads(line)["url"] for line in (crawl / "map.jsonl").read_text().splitlines()
        )
        assert mapped == [url for url in found["urls.txt"] if not url.endswith(".pdf")], night
        assert (crawl / "grep.json").read_text().count('"url"') > len(found["urls.txt"]) - 1, night

    site.gate = members_only
    assert sitecomb(*command).code == 0
    for number in range(ROUNDS):
        for trouble in chance.sample(TROUBLES, len(TROUBLES)):
            model.edit()
            site.gate = gate_for(trouble, chance)
            if trouble == "killed":
                site.gate = gate_for(chance.choice(TROUBLES), chance)
                kill_at_request(sitecomb, command, [site], chance.randint(2, 12), 0.2, ends=(3, 4))
            else:
                budget = ("--max-pages", chance.randint(1, 8)) if trouble == "budget" else ()
                codes[trouble, sitecomb(*command, *budget).code] += 1
            site.gate = members_only
            check((number, trouble))

        model.edit()
        assert sitecomb(*command).code == 0
        check((number, "healthy"))
        kept = snapshot(crawl, site)
        assert list(crawl.glob("*.partial")) == []
        (fresh := sitecomb.folder / "fresh").mkdir()
        shutil.copy(sitecomb.folder / "job.toml", fresh)
        assert sitecomb("run", "fresh/job.toml", "--state", "fresh/state").code == 0
        assert kept == snapshot(fresh / "crawl", site)
        shutil.rmtree(fresh)

    print(f"nights: {dict(codes)}")
    assert {code for _, code in codes} >= {0, 3}
    archives.assert_readers_accept(sitecomb)
    for record in archives.records(sitecomb, "response", "conversion"):
        assert b"Back soon" not in record.payload
        assert b"Log in" not in record.payload


def test_a_mirror_agrees_with_the_model_every_night(tmp_path):
    report = nightly.run(nightly.Options(nights=18, seed=151), tmp_path, sys.stdout)

    assert dict(report.violations) == {}
    # The seed was chosen for these. After a change to the model, choose one that has them again.
    wanted = {
        *("edits: shrink", "edits: make alike", "edits: empty", "edits: remove", "edits: redesign"),
        *("faults: error in the template", "faults: budget", "faults that hit most of the site"),
        *("rows of changes expected", "passes with exit 0, compared with the site"),
        *("versions restored byte for byte", "dropped versions that restore named"),
    }
    assert {name for name in wanted if not report.counts[name]} == set()
