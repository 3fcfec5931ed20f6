"""Checks that a refresh keeps faults out, lets honest edits in, and says what changed."""

from dataclasses import dataclass

from scripts.nights.content import File, Page
from scripts.nights.faults import Fault
from scripts.nights.mirror import Mirror, date
from scripts.nights.records import Night, Report
from scripts.nights.server import Answer
from scripts.nights.site import INDEXES, Site
from scripts.nights.template import Noise

PASSES_TO_ARRIVE = 3


def _held(night: Night, path: str) -> object:
    """Return the edition that the mirror holds for a path, or None if it has no file."""
    return night.saved[path].edition if path in night.saved else None


def _describe(answer: Answer | None) -> str:
    if not answer:
        return "no file"
    return f"{answer.fault.kind if answer.fault else 'a true copy'} of night {answer.night}"


class FaultCheck:
    """No fault that hits most of the site may replace a file, delete it or mark it as gone."""

    def __init__(self, site: Site, report: Report) -> None:
        self._site, self._report = site, report

    def __call__(self, before: Night, night: Night) -> None:
        for path, copy in night.saved.items():
            if copy.fault and copy.edition != _held(before, path):
                action = "replaced a file" if path in before.saved else "was saved for a new URL"
                self._judge(night, copy, action)
        # A kill can come between the two renames that replace a file. The next run is judged.
        if not night.was_killed:
            last = next(old for old in reversed(self._report.nights[:-1]) if not old.was_killed)
            for path in last.saved.keys() - night.saved.keys():
                self._judge_loss(last, night, path, "deleted a file")
            for path in night.marked_gone - last.marked_gone:
                self._judge_loss(last, night, path, "marked a file as gone")
        for fault in {answer.fault for answer in night.answers if answer.fault}:
            if self._is_most(self._reach(night, fault)):
                self._report.counts["faults that hit most of the site"] += 1
                if night.is_finished and night.run.code == 0 and fault.end is None:
                    self._report.violation("exit 0 after a fault on most of the site", str(fault))

    def _judge_loss(self, last: Night, night: Night, path: str, action: str) -> None:
        if path not in self._site.contents:
            return
        answers = [a for since in self._report.nights[last.number + 1 :] for a in since.answers]
        wrong = [answer for answer in [*night.answers_of_pass, *answers] if answer.fault]
        # A page that has lost its link is gone too, so a fault on an index can be the cause.
        causes = [a for a in wrong if a.path == path] or [a for a in wrong if a.path in INDEXES]
        if not causes:
            self._report.violation(f"a night with no fault {action}", path)
            return
        fault = causes[-1].fault
        # A deletion needs a seed that still answers as before, which these two faults rule out.
        lasts = fault in night.trouble.faults and fault.end is None and causes[-1].path == path
        if lasts and fault.kind == "members' 404":
            self._report.violation(f"a lost login {action}", path)
        elif lasts and fault.kind in ("404", "default page") and not any(fault.only):
            self._report.violation(f"404 for every URL {action}", f"{path}: {fault}")
        else:
            self._judge(night, causes[-1], action, path)

    def _judge(self, night: Night, answer: Answer, action: str, path: str = "") -> None:
        is_this_pass = answer in night.answers_of_pass
        reach = self._reach(
            night if is_this_pass else self._report.nights[answer.night], answer.fault
        )
        if self._is_most(reach):
            detail = f"{path or answer.path}: {_describe(answer)}, which hit {len(reach)} URLs"
            self._report.violation(f"a fault on most of the site {action}", detail)
            return
        where = "a lone URL" if len(reach) == 1 else "a small part"
        recent = self._report.nights[-PASSES_TO_ARRIVE:]
        if len(reach) > 1 and all(answer.fault in old.trouble.faults for old in recent):
            where += " for three nights"
        self._report.counts[f"allowed: a fault on {where} {action}"] += 1

    def _reach(self, night: Night, fault: Fault) -> set[str]:
        """Return the URLs that a fault hit in a pass, and those it would have hit if asked."""
        hit = {answer.path for answer in night.answers_of_pass if answer.fault == fault}
        if night is self._report.nights[-1] and fault in night.trouble.faults and fault.end is None:
            unasked = self._site.contents.keys() - {a.path for a in night.answers_of_pass}
            hit |= {path for path in unasked if fault.reply(path, self._site, Noise("", "", 0))}
        return hit & self._site.contents.keys()

    def _is_most(self, paths: set[str]) -> bool:
        return len(paths) > len(self._site.contents) / 2


def check_exit_code(site: Site, night: Night, report: Report) -> None:
    """Exit 0 on a finished pass means that the mirror is the site as served, and the reverse."""
    paths = sorted(site.contents.keys() | night.saved.keys())
    stale = [path for path in paths if _held(night, path) != site.contents.get(path)]
    if night.is_clean and not stale and night.run.code != 0:
        report.violation("a clean pass failed with a whole mirror", f"exit {night.run.code}")
    if not night.is_finished or night.run.code != 0:
        return
    report.counts["passes with exit 0, compared with the site"] += 1
    for path in stale:
        answers = [answer for answer in night.answers_of_pass if answer.path == path]
        served = [a.edition if a.status == 200 else None for a in answers if a.status in (200, 404)]
        is_hidden = not night.is_clean and (not answers or path in night.marked_gone)
        if _held(night, path) not in served and not is_hidden:
            detail = f"{path}: holds {_describe(night.saved.get(path))}"
            report.violation("exit 0, but the mirror is not the site as served", detail)


@dataclass
class _Wait:
    """A difference between the site and the mirror, which clean passes must end."""

    since: int
    is_edit: bool
    passes: int = 0
    passes_in_a_row: int = 0


class ArrivalCheck:
    """An edit arrives within three clean passes in a row, and one pass undoes a taken fault."""

    def __init__(self, site: Site, report: Report) -> None:
        self._site, self._report = site, report
        self._contents: dict[str, Page | File] = dict(site.contents)
        self._waits: dict[str, _Wait] = {}

    def __call__(self, night: Night) -> None:
        contents = self._site.contents
        for path in sorted(contents.keys() | self._contents.keys() | night.saved.keys()):
            is_edited = contents.get(path) != self._contents.get(path)
            # An index changes too often for each change to start the count again.
            if is_edited and not (path in INDEXES and path in self._waits):
                self._report.counts["edits replaced before they arrived"] += path in self._waits
                self._waits[path] = _Wait(night.number, is_edit=True)
            elif _held(night, path) != contents.get(path):
                self._waits.setdefault(path, _Wait(night.number, is_edit=False))
        self._contents = dict(contents)
        for path, wait in list(self._waits.items()):
            wait.passes += night.is_clean
            wait.passes_in_a_row = wait.passes_in_a_row + 1 if night.is_clean else 0
            if _held(night, path) == contents.get(path):
                self._arrived(self._waits.pop(path))
            else:
                self._check_delay(night, path, wait)

    def _arrived(self, wait: _Wait) -> None:
        when = ("first", "first", "second", "third", "fourth or a later")[min(wait.passes, 4)]
        what = "edits that arrived" if wait.is_edit else "taken faults that were undone"
        self._report.counts[f"{what} by the {when} clean pass"] += 1

    def _check_delay(self, night: Night, path: str, wait: _Wait) -> None:
        copy, truth = night.saved.get(path), self._site.contents.get(path)
        detail = f"{path}: differs since night {wait.since}, and holds {_describe(copy)}"
        # A short page may be doubted again when it returns.
        if not wait.is_edit and truth and not truth.is_short:
            if night.is_clean and wait.passes == 1:
                self._report.violation("a clean pass did not undo a taken fault", detail)
        elif wait.passes_in_a_row == PASSES_TO_ARRIVE:
            self._report.violation("an edit had not arrived after three clean passes", detail)


class ChangesCheck:
    """`changes` lists the URLs whose saved edition differs between two finished passes."""

    def __init__(self, mirror: Mirror, report: Report) -> None:
        self._mirror, self._report = mirror, report
        self._last = report.nights[0]
        self._listed: dict[str, Answer | None] = dict(self._last.saved)

    def __call__(self, night: Night) -> None:
        if not night.summary or not night.summary["changes"]:
            if night.is_clean:
                self._report.violation("a clean pass counted no changes", f"exit {night.run.code}")
            return
        last, self._last = self._last, night
        between = self._report.nights[last.number + 1 : night.number]
        # A run may have finished its pass just before it was killed.
        since = ("--since", date(last.second - 1)) * any(old.was_killed for old in between)
        run = self._mirror.ask("changes", "--format", "jsonl", *since)
        is_whole = night.is_clean and night.run.code == 0
        quiet_codes = (0,) if is_whole else (0, 3)
        if run.code not in ((1,) if run.out else quiet_codes):
            self._report.violation("changes gave the wrong exit code", f"exit {run.code}", run)
        rows = {self._mirror.path(row["url"]): row["change"] for row in run.rows}
        if len(rows) < len(run.rows):
            self._report.violation("changes listed a URL twice", run.out, run)
        self._report.counts["passes whose changes were compared"] += 1
        for path in sorted(rows.keys() | self._listed.keys() | night.saved.keys()):
            old, new = self._listed.get(path), _result(night, path)
            expected, found = _change(old, new), rows.get(path)
            if expected and not found and self._may_wait(night, path):
                continue
            self._listed[path] = new
            self._report.counts["rows of changes expected"] += bool(expected)
            if found == expected:
                continue
            if old and new and found in (None, "changed") and (why := self._doubt(night, old, new)):
                self._report.counts[f"allowed: {'a' if found else 'no'} row, {why}"] += 1
            else:
                kind = "made up a" if not expected else "missed a" if not found else "gave a wrong"
                detail = f"{path}: {found or 'no row'}, from {_describe(old)} to {_describe(new)}"
                if new and isinstance(new.content, Page):
                    detail += f" ({new.content.language.code}, noise: {new.content.noise})"
                self._report.violation(f"changes {kind} row", detail, run)

    def _doubt(self, night: Night, old: Answer, new: Answer) -> str | None:
        """Say why no crawler could tell whether these two answers differ in more than noise."""
        if old.fault and new.fault and old.sha256 != new.sha256:
            return "between two error pages"
        if old.edition != new.edition:
            return None
        if old.is_member != new.is_member:
            # That is an edit of the template only if most pages have it.
            return "for a header that greets a visitor"
        asked, pages, is_denied = set(), {}, False
        for each in night.answers_of_pass:
            is_denied |= bool(each.fault) and each.path in asked
            asked.add(each.path)
            if each.path.endswith((".html", "/")):
                pages[each.path] = bool(each.fault)
        # Noise is shown by second requests and by sibling pages. In doubt, a page has changed.
        if is_denied or 2 * sum(pages.values()) > len(pages):
            return "for noise, while a fault spoiled second requests or most pages"
        return None

    def _may_wait(self, night: Night, path: str) -> bool:
        """Say whether an abandoned pass made this change, and the present one could not read it."""
        answers, result = night.answers_of_pass, _result(night, path)
        before = self._report.nights[(answers[0].night if answers else night.number) - 1]
        is_read = any(answer.path == path and not answer.fault for answer in answers)
        # What a killed run has fetched may get its name only in the next.
        is_earlier = result and result.night <= before.number
        return not is_read and (is_earlier or not _change(_result(before, path), result))


def _result(night: Night, path: str) -> Answer | None:
    return None if path in night.marked_gone else night.saved.get(path)


def _change(old: Answer | None, new: Answer | None) -> str | None:
    if old and new:
        return "changed" if old.edition != new.edition else None
    return "gone" if old else "new" if new else None
