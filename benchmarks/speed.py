"""Time sitecomb beside its earlier releases, wget2, wget, pdfgrep and Scrapy.

    python -m benchmarks.speed [--rounds N] [--scrapy PROGRAM]

Needs the Debian packages in PACKAGES. All traffic stays on loopback.
"""

import argparse
import hashlib
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.timing import FAST, MANUAL, Figure, find_nginx, judge, measure, warm_up
from tests.support import nginx, released
from tests.support.command import COMMAND

BOOKS = [f"/usr/share/debian-reference/debian-reference.{code}.pdf" for code in ("en", "fr", "ja")]
PACKAGES = "nginx-light wget wget2 pdfgrep openjdk-17-doc debian-reference-{en,fr,ja}"
RECURSIVE = ["-q", "-r", "-l", "inf", "-np", "--no-proxy"]
VERSIONS = {
    "": COMMAND,
    " 0.2.0": released.program(released.FORMAT_3),
    " 0.1.0": released.program(released.FORMAT_2),
}
TOOLS = {
    **{f"get{name}": [*program, "get", *FAST, "--output"] for name, program in VERSIONS.items()},
    "wget2": ["wget2", *RECURSIVE, "--max-threads=8", "-P"],
    "wget": ["wget", *RECURSIVE, "-P"],
}
# These write no mirror.
READERS = {
    "grep": [*COMMAND, "grep", "deprecated", *FAST, "--output"],
    "fuzzy": [*COMMAND, "grep", "--mode", "fuzzy", "deprecated", *FAST, "--output"],
    "map": [*COMMAND, "map", *FAST, "--output"],
    "warc": [*COMMAND, "archive", "--format", "warc", "--external", "none", *FAST, "--output"],
}
JOB = """seeds = ["{url}"]
output = "{output}"
external = "none"
[list]
[get]
[grep]
keyword = "deprecated"
[map]
[archive]
"""
MOST_MB = 150


def digests(folder):
    (site,) = folder.glob("127.0.0.1*")
    found = {}
    for path in filter(Path.is_file, site.rglob("*")):
        with path.open("rb") as file:
            found[str(path.relative_to(site))] = hashlib.file_digest(file, "sha256").digest()
    return found


def commands(scratch, number, url):
    found = {t: [*c, scratch / f"{t}-{number}", url] for t, c in (TOOLS | READERS).items()}
    found |= {f"refresh{name}": found[f"get{name}"] for name in VERSIONS}
    wget_warc = scratch / f"wget-warc-{number}"
    found["wget warc"] = [*TOOLS["wget"], wget_warc, f"--warc-file={wget_warc}", "--warc-cdx", url]
    job = scratch / f"all-{number}.toml"
    job.write_text(JOB.format(url=url, output=f"all-{number}"))
    return found | {"all five": [*COMMAND, "run", job, *FAST]}


def mirror(program, scratch, rounds):
    costs = defaultdict(list)
    with nginx.serve(program, MANUAL, log=False) as server:
        for number in range(rounds):
            # Nothing is deleted until the end: ext4 is slow to reuse fresh inodes.
            for tool, command in commands(scratch, number, server.url("/index.html")).items():
                # The manual has broken links, for which both wgets exit with 8.
                costs[tool].append(measure(command, (0, 8) if tool.startswith("wget") else (0,)))
    expected = digests(scratch / "wget-0")
    mirrors = [scratch / f"{tool}-{number}" for tool in TOOLS for number in range(rounds)]
    for folder in [*mirrors, *scratch.glob("all-*/files")]:
        if different := set(digests(folder).items()) ^ set(expected.items()):
            sys.exit(f"{folder.name} and wget-0 differ in {sorted(dict(different))[:10]}")
    print(f"Every mirror has the same {len(expected):,} files.")
    for tool in ("grep", "fuzzy", "map"):
        print(f"{tool} wrote {len((scratch / f'{tool}-0').read_bytes().splitlines()):,} lines.")
    for index in (*scratch.glob("warc-0/*.cdxj"), scratch / "wget-warc-0.cdx"):
        print(f"{index.relative_to(scratch)} has {len(index.read_bytes().splitlines()):,} lines.")
    print(f"Medians of {rounds}:\n")

    seconds = {tool: statistics.median(c.seconds for c in runs) for tool, runs in costs.items()}
    print(f"{'':14}{'seconds':>8}{'range':>14}{'CPU':>7}{'peak MB':>9}{'vs wget2':>10}")
    for tool, runs in costs.items():
        spread = f"{min(runs).seconds:.2f}-{max(runs).seconds:.2f}"
        cpu, peak = statistics.median(c.cpu for c in runs), max(c.peak_mb for c in runs)
        ratio = seconds[tool] / seconds["wget2"]
        print(f"{tool:14}{seconds[tool]:8.2f}{spread:>14}{cpu:7.1f}{peak:9.0f}{ratio:10.2f}")
    print()
    ours = [cost for tool in ("get", "refresh", *READERS, "all five") for cost in costs[tool]]
    return [
        Figure("get over 0.1.0", seconds["get"] / seconds["get 0.1.0"], 1),
        Figure("refresh over 0.2.0", seconds["refresh"] / seconds["refresh 0.2.0"], 0.65),
        Figure("get over wget2", seconds["get"] / seconds["wget2"], 2),
        Figure("get over wget", seconds["get"] / seconds["wget"], 0.5),
        Figure("grep over get", seconds["grep"] / seconds["get"], 1.3),
        Figure("fuzzy grep over get", seconds["fuzzy"] / seconds["get"], 2.5),
        Figure("map over get", seconds["map"] / seconds["get"], 1),
        Figure("warc over wget warc", seconds["warc"] / seconds["wget warc"], 0.25),
        Figure("all five over get", seconds["all five"] / seconds["get"], 2.5),
        Figure("peak MB, on the manual", max(cost.peak_mb for cost in ours), MOST_MB),
    ]


def books(rounds):
    commands = [[*COMMAND, "grep", "-c", "package", *BOOKS], ["pdfgrep", "-ic", "package", *BOOKS]]
    ours, theirs = median_seconds(commands, rounds)
    print(f"Three PDF books: sitecomb {ours:.2f} s, pdfgrep {theirs:.2f} s\n")
    return [Figure("grep over pdfgrep", ours / theirs, 1)]


def large_download(program, scratch, rounds):
    with (scratch / "large.iso").open("wb") as file:
        # Random, or the archive would have almost nothing to write.
        file.writelines([os.urandom(1 << 20)] * 1024)
    with nginx.serve(program, scratch, log=False) as server:
        url, output, ours, theirs = server.url("/large.iso"), scratch / "large", [], []
        for _ in range(rounds):
            ours.append(measure([*TOOLS["get"], output, url]))
            if (output / server.folder / "large.iso").stat().st_size != 1 << 30:
                sys.exit("the large download is not whole")
            shutil.rmtree(output)
            script = 'wget -q --no-proxy -P "$0" "$1" && sync'
            theirs.append(measure(["sh", "-c", script, output, url]))
            shutil.rmtree(output)
        archived = measure([*READERS["warc"], scratch / "large-warc", url])
    seconds, peer = (statistics.median(cost.seconds for cost in each) for each in (ours, theirs))
    print(f"1 GiB: sitecomb {seconds:.2f} s, wget and sync {peer:.2f} s\n")
    return [
        Figure("1 GiB over wget and sync", seconds / peer, 1.3),
        Figure("peak MB, 1 GiB download", max(cost.peak_mb for cost in ours), MOST_MB),
        Figure("peak MB, 1 GiB archived", archived.peak_mb, MOST_MB),
    ]


def start_up(program):
    with nginx.serve(program, MANUAL, log=False) as server:
        one_page = ["grep", "java", "--depth", "0", "--rate", "0", server.url("/index.html")]
        ours, earlier, _ = median_seconds([[*each, *one_page] for each in VERSIONS.values()])
    return [
        Figure("seconds for a one-page grep", ours, 0.4),
        Figure("one-page grep over 0.2.0", ours / earlier, 0.75),
        Figure("seconds for --help", *median_seconds([[*COMMAND, "--help"]]), 0.2),
    ]


def median_seconds(commands, rounds=21):
    """Run the commands in turn, and return the median time of each."""
    times = [[measure(command).seconds for command in commands] for _ in range(rounds)]
    return list(map(statistics.median, zip(*times, strict=True)))


def scrapy(program, scratch, executable):
    """It reads no stylesheets, so it may miss the files that only they name."""
    with nginx.serve(program, MANUAL, log=False) as server:
        seed, spider = server.url("/index.html"), Path(__file__).with_name("spider.py")
        ours = measure([*TOOLS["get"], scratch / "beside-scrapy", seed])
        arguments = ["-a", f"seed={seed}", "-a", f"output={scratch / 'scrapy'}"]
        theirs = measure([executable, "runspider", spider, *arguments])
    saved, expected = (digests(scratch / name).items() for name in ("scrapy", "beside-scrapy"))
    print(subprocess.getoutput(f"{shlex.quote(executable)} version"))
    print(f"It saved {len(saved & expected):,} of the {len(expected):,} files.")
    return [
        Figure("Scrapy: seconds", theirs.seconds),
        Figure("  CPU seconds", theirs.cpu),
        Figure("  peak MB", theirs.peak_mb),
        Figure("  get over Scrapy", ours.seconds / theirs.seconds),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 21), metavar="N")
    parser.add_argument("--scrapy", metavar="PROGRAM", help="time it too, once")
    options = parser.parse_args()
    program, peers = find_nginx(), ("wget2", "wget", "pdfgrep")
    if not (all(map(shutil.which, peers)) and all(map(os.path.exists, [MANUAL, *BOOKS]))):
        sys.exit(f"first: apt-get install {PACKAGES}")
    if options.scrapy and not shutil.which(options.scrapy):
        parser.error(f"--scrapy: {options.scrapy} is not a program")
    warm_up()
    print(*(subprocess.getoutput(f"{peer} --version").splitlines()[0] for peer in peers), sep="\n")
    figures = start_up(program) + books(options.rounds)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        figures += mirror(program, scratch, options.rounds)
        figures += large_download(program, scratch, options.rounds)
        figures += scrapy(program, scratch, options.scrapy) if options.scrapy else []
    judge(figures)


if __name__ == "__main__":
    main()
