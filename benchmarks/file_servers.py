"""Mirroring 2,000 files in 40 folders over FTP and WebDAV, beside lftp, rclone and wget.

    python -m benchmarks.file_servers [ROUNDS]

It needs those three, Apache, and the vsftpd that `.ci/apps` unpacks. The tools take turns in each
round, and a figure is the median of the rounds. All but wget use four connections. lftp and
wget are run over FTP only.

On loopback a command costs no time, so FTP is also measured with each reply held back for 5 ms, as
by a server in the same country. Data connections are not delayed.
"""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

from benchmarks.timing import Figure, judge, measure, warm_up
from tests.support import file_servers, ftp_servers
from tests.support.command import COMMAND, files_in

FOLDERS, FILES = 40, 50
DELAY = 0.005
# What a listing and a download look like in each server's log.
LOGGED = {
    "vsftpd": (r'"(?:LIST|MLSD|NLST)', r'"RETR .*\.dat'),
    "apache": (r"PROPFIND ", r"GET .*\.dat"),
}


def delayed(server):
    """Return the server as it is seen through a relay that holds its replies back."""
    loop, port = asyncio.new_event_loop(), int(server.origin.rpartition(":")[2])

    async def copy(reader, writer, delay):
        while data := await reader.read(65_536):
            loop.call_at(time.monotonic() + delay, writer.write, data)
        loop.call_later(2 * delay, writer.close)

    async def relay(reader, writer):
        replies, commands = await asyncio.open_connection("127.0.0.1", port)
        both = copy(reader, commands, 0), copy(replies, writer, DELAY)
        await asyncio.gather(*both, return_exceptions=True)

    listener = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return server._replace(origin=f"ftp://127.0.0.1:{listener.sockets[0].getsockname()[1]}")


def commands(server, scratch):
    """Return each tool's command, which mirrors the tree into a folder of the tool's name."""
    origin = server.origin.replace("dav:", "http:")
    is_ftp, port = origin.startswith("ftp:"), origin.rpartition(":")[2]
    rclone = ["rclone", "--config", os.devnull, "sync"]
    if is_ftp:
        password = subprocess.check_output(["rclone", "obscure", "x"], text=True).strip()
        rclone += [f":ftp,host=127.0.0.1,port={port},user=anonymous,pass={password}:pub"]
    else:
        rclone += ["--webdav-url", origin, ":webdav:pub"]
    lftp = f"open {origin}; mirror -e -P 4 pub {scratch / 'lftp'}"
    get = [*COMMAND, "get", "--rate", "0", "--delete", "--cut-dirs", "1", server.url()]
    tools = {
        "sitecomb": [*get, "-o", scratch / "sitecomb"],
        "rclone": [*rclone, scratch / "rclone"],
    }
    wget = ["wget", "-q", "-m", "-nH", "--cut-dirs=1", "-P", scratch / "wget", server.url()]
    return tools | {"lftp": ["lftp", "--norc", "-c", lftp], "wget": wget} if is_ftp else tools


def missed(name, scratch, root):
    """Count the files that a tool lacks or has an old copy of."""
    count = len(files_in(root).items() - files_in(scratch / name).items())
    if count and name == "sitecomb":
        sys.exit("sitecomb lacks a file, or has missed a change")
    return count


def figures(kind, is_far, rounds, root, scratch):
    file_servers.tree(pub := root / "pub", FOLDERS, FILES)
    with ftp_servers.serve(kind, root) as server:
        tools = commands(delayed(server) if is_far else server, scratch)
        label = kind + " at 5 ms" * is_far
        costs = {name: [] for name in tools}
        for _ in range(rounds):
            for name, command in tools.items():
                shutil.rmtree(scratch / name, ignore_errors=True)
                costs[name].append(measure(command))
                if missed(name, scratch, pub):
                    sys.exit(f"the first mirror of {name} is not whole")
        seconds = {name: median(each.seconds for each in costs[name]) for name in tools}
        for name in tools:
            yield Figure(f"{label}, first mirror: {name}, s", seconds[name])
            yield Figure("  its CPU, s", median(each.cpu for each in costs[name]))
        if "wget" in tools:
            yield Figure(f"{label}: time over wget's", seconds["sitecomb"] / seconds["wget"], 1)

        changed = set(file_servers.change_three(pub))
        for name, command in tools.items():
            server.take_log()
            cost, log = measure(command), server.take_log()
            listings, downloads = (len(re.findall(each, log)) for each in LOGGED[kind])
            yield Figure(f"{label}, refresh: {name}, s", cost.seconds)
            yield Figure("  its CPU, s", cost.cpu)
            yield Figure("  its listings", listings, FOLDERS + 5 if name == "sitecomb" else None)
            yield Figure("  its requests for a file", downloads)
            yield Figure("  changes that it missed", missed(name, scratch, pub))
        shown = subprocess.run([*COMMAND, "changes", scratch / "sitecomb"], capture_output=True)
        if set(re.findall(r"/pub/(\S+\.dat)", shown.stdout.decode())) != changed:
            sys.exit("`changes` does not show exactly the three changes")


def main(rounds):
    warm_up()
    found = []
    for kind, is_far in (("vsftpd", False), ("vsftpd", True), ("apache", False)):
        with ftp_servers.public_folder() as root, tempfile.TemporaryDirectory() as scratch:
            found += figures(kind, is_far, rounds, root, Path(scratch))
    judge(found)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
