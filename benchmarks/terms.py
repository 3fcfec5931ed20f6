"""Time `grep` with many terms beside `grep` with one, on the JDK manual.

    python -m benchmarks.terms [--rounds N]

Needs the Debian packages nginx-light and openjdk-17-doc. All traffic stays on loopback.
"""

import argparse
import random
import re
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import FAST, MANUAL, Figure, find_nginx, judge, measure, warm_up
from tests.support import nginx
from tests.support.command import COMMAND

ONE = "deprecated"
SYLLABLES = [
    first + vowel + last
    for first in "b ch d f g h j k l m n p r s st t v w z".split()  # noqa: SIM905
    for vowel in "aeiou"
    for last in ("", "", "l", "n", "r", "s")
]


def terms(count):
    """Return a list as an investigation has it: names, of which a tenth or so are on the site.

    Those are names of classes. The rest are made up: a third surnames, and two thirds full names.
    """
    rng = random.Random(count)
    classes = {path.stem for path in MANUAL.glob("java.*/**/*.html")}
    classes = sorted(name for name in classes if re.fullmatch(r"([A-Z][a-z]+){2,}", name))
    found = dict.fromkeys([ONE, *rng.sample(classes, count // 10)])

    def name(syllables):
        return "".join(rng.choices(SYLLABLES, k=syllables)).title()

    while len(found) < count:
        found[name(3) if rng.random() < 1 / 3 else f"{name(2)} {name(rng.randint(2, 3))}"] = None
    return list(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=2, choices=range(1, 21), metavar="N")
    rounds = parser.parse_args().rounds
    if not MANUAL.exists():
        sys.exit("first: apt-get install nginx-light openjdk-17-doc")
    warm_up()
    figures = []
    with (
        tempfile.TemporaryDirectory() as name,
        nginx.serve(find_nginx(), MANUAL, log=False) as site,
    ):
        for mode, count, target in (("default", 10_000, 1.5), ("fuzzy", 200, 3)):
            listed = Path(name, "terms.txt")
            listed.write_text("\n".join(terms(count)))
            grep = [*COMMAND, "grep", "--mode", mode, *FAST, site.url("/index.html"), "--output"]
            outputs = [Path(name, f"{mode}-{number}.txt") for number in (1, count)]
            commands = [[*grep, outputs[0], "-e", ONE], [*grep, outputs[1], "-f", listed]]
            costs = [[measure(command) for command in commands] for _ in range(rounds)]
            lines = [output.read_bytes().splitlines() for output in outputs]
            if not set(lines[0]) <= set(lines[1]):
                sys.exit(f"{count:,} terms lack some matches of {ONE}, which is one of them")
            seconds = []
            for number, runs, found in zip(
                (1, count), zip(*costs, strict=True), lines, strict=True
            ):
                seconds.append(statistics.median(run.seconds for run in runs))
                print(
                    f"{mode}, {number:,}: {seconds[-1]:.1f} s,",
                    f"{statistics.median(run.cpu for run in runs):.1f} CPU s,",
                    f"{max(run.peak_mb for run in runs):.0f} MB, {len(found):,} matches",
                )
            figures.append(
                Figure(f"{count:,} {mode} terms over one", seconds[1] / seconds[0], target)
            )
    judge(figures)


if __name__ == "__main__":
    main()
