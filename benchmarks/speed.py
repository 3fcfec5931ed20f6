"""Mirror the JDK manual with sitecomb, wget2 and wget, and print the ratios.

    python -m benchmarks.speed [--rounds N]

Needs Debian's nginx, wget, wget2 and openjdk-17-doc. All traffic stays on loopback.
"""

import argparse
import hashlib
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.support import nginx
from tests.support.command import COMMAND

MANUAL = Path("/usr/share/doc/openjdk-17-doc/api")
RECURSIVE = ["-q", "-r", "-l", "inf", "-np", "--no-proxy"]
TOOLS = {
    "sitecomb": [*COMMAND, "get", "--rate", "0", "--connections", "8", "--output"],
    "wget2": ["wget2", *RECURSIVE, "--max-threads=8", "-P"],
    "wget": ["wget", *RECURSIVE, "-P"],
}
# The manual has broken links, for which both wgets exit with 8.
FINE = {"sitecomb": {0}, "wget2": {0, 8}, "wget": {0, 8}}
MOST_MB = 150


class Cost(NamedTuple):
    seconds: float
    cpu: float
    peak_mb: float  # of the largest process


def measure(command, fine=(0,)):
    # One run must not pay for writing out the files of the run before.
    os.sync()
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in fine:
            log.seek(0)
            sys.exit(f"{command} exited with {process.returncode}:\n{log.read().decode()[-2000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def digests(folder):
    (site,) = folder.glob("127.0.0.1*")
    found = {}
    for path in filter(Path.is_file, site.rglob("*")):
        with path.open("rb") as file:
            found[str(path.relative_to(site))] = hashlib.file_digest(file, "sha256").digest()
    return found


def mirror(program, scratch, rounds):
    costs = {tool: [] for tool in TOOLS}
    with nginx.serve(program, MANUAL, log=False) as server:
        for number in range(rounds):
            for tool, command in TOOLS.items():
                # Nothing is deleted until the end: ext4 is slow to reuse fresh inodes.
                folder = scratch / f"{tool}-{number}"
                costs[tool].append(
                    measure([*command, folder, server.url("/index.html")], FINE[tool])
                )
    expected = digests(scratch / "wget-0")
    for folder in sorted(scratch.iterdir()):
        if different := set(digests(folder).items()) ^ set(expected.items()):
            sys.exit(f"{folder.name} and wget-0 differ in {sorted(dict(different))[:10]}")
    print(f"Every run fetched the same {len(expected):,} files. Medians of {rounds}:\n")

    seconds = {tool: statistics.median(c.seconds for c in runs) for tool, runs in costs.items()}
    print(f"{'':10}{'seconds':>8}{'range':>14}{'CPU':>7}{'peak MB':>9}{'vs wget2':>10}")
    for tool, runs in costs.items():
        spread = f"{min(runs).seconds:.2f}-{max(runs).seconds:.2f}"
        cpu, peak = statistics.median(c.cpu for c in runs), max(c.peak_mb for c in runs)
        ratio = seconds[tool] / seconds["wget2"]
        print(f"{tool:10}{seconds[tool]:8.2f}{spread:>14}{cpu:7.1f}{peak:9.0f}{ratio:10.2f}")
    print()
    return [
        ("time over wget2's", seconds["sitecomb"] / seconds["wget2"], 3),
        ("time over wget's", seconds["sitecomb"] / seconds["wget"], 0.5),
        ("peak MB, mirroring", max(cost.peak_mb for cost in costs["sitecomb"]), MOST_MB),
    ]


def large_download(program, scratch):
    with (scratch / "large.iso").open("wb") as file:
        file.truncate(10**9)
    with nginx.serve(program, scratch, log=False) as server:
        cost = measure([*TOOLS["sitecomb"], scratch / "large", server.url("/large.iso")])
    if (scratch / "large" / server.folder / "large.iso").stat().st_size != 10**9:
        sys.exit("the large download is not whole")
    return [("peak MB, 1 GB download", cost.peak_mb, MOST_MB)]


def start_up():
    seconds = statistics.median(measure([*COMMAND, "--help"]).seconds for _ in range(11))
    return [("seconds for --help", seconds, 0.2)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 21), metavar="N")
    rounds = parser.parse_args().rounds
    program = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    if not (program and shutil.which("wget") and shutil.which("wget2") and MANUAL.is_dir()):
        sys.exit("first: apt-get install nginx-light wget wget2 openjdk-17-doc")
    peers = [
        subprocess.getoutput(f"{tool} --version").splitlines()[0] for tool in ("wget2", "wget")
    ]
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    print(*peers, sep="\n")
    with tempfile.TemporaryDirectory() as name:
        figures = mirror(program, Path(name), rounds) + large_download(program, Path(name))
    figures += start_up()
    for what, figure, target in figures:
        print(
            f"{what:24}{figure:8.2f}  target {target:<5} {'met' if figure <= target else 'MISSED'}"
        )
    sys.exit(any(figure > target for _, figure, target in figures))


if __name__ == "__main__":
    main()
