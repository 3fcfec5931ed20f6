"""A file server changes at random for many nights, and a model says what each run must find."""

import itertools
import random
import time
from email.utils import formatdate

import pytest

from tests.support.kills import kill_at_request
from tests.support.nights import changes_in, killed_while_deleting

FOLDERS = ("/a/", "/b/", "/b/c/", "/d/")
OPTIONS = ("--retries", "0", "--max-delete", "1000", "--delete")


class Server:
    def __init__(self, site, chance, *, has_dates):
        self._has_dates = has_dates
        self.site, self._chance, self._numbers = site, chance, itertools.count(1000)
        self.files, self.unlisted, self.failing, self._removed = {}, set(), set(), {}
        for _ in range(24):
            self._add()
        self._publish()

    def pass_a_day(self):
        acts = [self._add, self._add, self._edit, self._remove, self._remove, self._remove]
        for act in self._chance.choices([*acts, self._unlist, self._bring_back], k=7):
            act()
        self.failing = {path for path in FOLDERS if self._chance.random() < 0.15}
        self.failing |= {self._any() for _ in range(self._chance.randrange(2))}
        self._publish()

    def hides(self, path):
        is_listed = path in self.files and path not in self.unlisted
        in_folder = any(path.startswith(each) for each in self.failing if each in FOLDERS)
        return in_folder or (is_listed and path in self.failing)

    def _any(self):
        return self._chance.choice(sorted(self.files))

    def _add(self):
        self._edit(f"{self._chance.choice(FOLDERS)}{next(self._numbers)}.txt")

    def _edit(self, path=None):
        self.files[path or self._any()] = f"version {next(self._numbers)}".encode()

    def _remove(self):
        path = self._any()
        self._removed[path] = self.files.pop(path)

    def _unlist(self):
        self.unlisted ^= {self._any()}

    def _bring_back(self):
        self.files.update([self._removed.popitem()] if self._removed else [])

    def _publish(self):
        self.site.routes.clear()
        for path, body in self.files.items():
            dated = {"Last-Modified": formatdate(_date_of(body), usegmt=True)}
            self.site.file(path, body, "text/plain", dated)
        listed = {*FOLDERS, *self.files} - self.unlisted
        for folder in ("/", *FOLDERS):
            below = (path.removeprefix(folder) for path in listed if path.startswith(folder))
            names = sorted(name for name in below if name and "/" not in name[:-1])
            page = self._listing(folder, names)
            self.site.route(folder, lambda handler, page=page: handler.reply(page))
        for path in self.failing:
            self.site.status(path, 500)

    def _listing(self, folder, names):
        """Only one with dates can vouch for its files."""
        if not self._has_dates:
            anchors = "".join(f'<li><a href="{name}">{name}</a>' for name in names)
            title = f"Directory listing for {folder}"
            return f"<title>{title}</title><h1>{title}</h1><ul>{anchors}</ul>"
        rows = ""
        for name in names:
            body = self.files.get(folder + name)
            date = time.strftime("%d-%b-%Y %H:%M", time.gmtime(_date_of(body or b"0")))
            rows += f'<a href="{name}">{name}</a>      {date}    {len(body) if body else "-"}\n'
        title = f"Index of {folder}"
        return f'<title>{title}</title><h1>{title}</h1><hr><pre><a href="../">../</a>\n{rows}</pre>'


def _date_of(body):
    return 1_600_000_000 + 60 * int(body.split()[-1])


@pytest.mark.parametrize(("seed", "state_kind"), [(1, "sqlite"), (2, "sqlite"), (3, "postgresql")])
def test_many_nights_match_the_model(site, sitecomb, seed):
    chance = random.Random(seed)
    server, home = Server(site, chance, has_dates=seed > 1), sitecomb.downloads / site.folder
    sitecomb.get(site.url(), *OPTIONS)
    known, theirs, kills, seen_gone = dict(server.files), {}, 0, set()
    kinds = set()

    def on_disk():
        return {f"/{path}": body for path, body in sitecomb.saved(site.folder).items()}

    for night in range(6 if sitecomb.state else 12):
        server.pass_a_day()
        ours = sorted(on_disk().keys() - theirs.keys())
        for path in (chance.choice(ours), f"{chance.choice(ours)}.mine")[: chance.randrange(3)]:
            theirs[path] = f"by night {night:03}".encode()
            (home / path[1:]).write_bytes(theirs[path])
        before = {
            url.removeprefix(site.origin): "/" + line["path"].partition("/")[2]
            for url, line in sitecomb.manifest().items()
        }
        # A shared state would wait out the dead worker's lease each time.
        fates = ["whole", "budget", *["killed", "killed deleting"] * (not sitecomb.state)]
        fate, is_complete = fates[night % len(fates)], True
        if fate == "killed":
            line = ("get", "--rate", "0", site.url(), *OPTIONS)
            is_complete = not kill_at_request(sitecomb, line, [site], chance.randint(2, 9), 0, [3])
        elif fate == "killed deleting":
            run = sitecomb.get(site.url(), *OPTIONS, program=killed_while_deleting(night % 2))
            is_complete, kills = run.code != 9, kills + (run.code == 9)
        else:
            if fate == "budget":
                sitecomb.get(site.url(), *OPTIONS, "--max-pages", chance.randint(2, 6))
            sitecomb.get(site.url(), *OPTIONS)

        files = on_disk()
        assert theirs.items() <= files.items()
        assert not [url for url in server.files if url in before and before[url] not in files]
        listed = {p: body for p, body in server.files.items() if p not in server.unlisted}
        if not is_complete:
            seen_gone |= {path for path in known.keys() - listed.keys() if not server.hides(path)}
            continue
        expected = {
            path: "gone" if path not in listed else "changed" if path in known else "new"
            for path in known.keys() | listed.keys()
            if not server.hides(path) and known.get(path) != listed.get(path)
        }
        found = changes_in(sitecomb)
        # A folder that fails is judged by its last listing, which a killed run may have read.
        late = {path: "gone" for path in seen_gone & found.keys() if server.hides(path)}
        expected, seen_gone = expected | late, seen_gone - late.keys()
        assert found == expected
        kinds |= set(found.values())
        known = {p: body for p, body in (known | dict.fromkeys(expected)).items() if body}
        known |= {path: listed[path] for path in expected.keys() - late.keys() if path in listed}
        lines = {url.removeprefix(site.origin): line for url, line in sitecomb.manifest().items()}
        for path, line in lines.items():
            is_edited = "/" + line["path"].partition("/")[2] in theirs
            if not server.hides(path):
                assert line.get("gone", False) == (path not in listed)
                assert path in server.files or is_edited
            if path in listed and not (server.hides(path) or is_edited):
                assert sitecomb.content(site.url(path)) == listed[path]
    assert kills or sitecomb.state
    assert kinds == {"new", "changed", "gone"}

    server.failing = set()
    server._publish()
    sitecomb.get(site.url(), *OPTIONS)
    site.log.clear()
    sitecomb.get(site.url(), *OPTIONS)
    is_spared = len(set(server.files) & set(site.requested)) < len(listed) // 2
    assert is_spared == (seed > 1)
