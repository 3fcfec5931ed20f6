"""Plugs the rules for file servers into a crawl."""

import time
from datetime import datetime
from math import inf

from sitecomb import links
from sitecomb.common import schemes
from sitecomb.common.model import Head, Outcome, Reason, TaskKind
from sitecomb.config.job import Job
from sitecomb.engine.feature import Feature
from sitecomb.engine.fetch.download import Download
from sitecomb.engine.fetch.hooks import FetchHook
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.requests import PendingRequest
from sitecomb.engine.worker import Worker
from sitecomb.extract.fetched import Fetched
from sitecomb.net.robots import Robots
from sitecomb.store.state import State


class FileServers(Feature):
    """Takes a file server's answers at their word, and its listings as the measure of the tree."""

    def extend(self, plan: Plan) -> None:
        plan.after_parsing.append(_doubt_an_emptied_folder)

    def install(self, worker: Worker) -> None:
        job, scheduler = worker.plan.job, worker.scheduler
        worker.page_handlers[TaskKind.PAGE].hooks.append(_FileServerHook(job, worker.state))
        prepare = scheduler.on_new_origin

        def on_new_origin(origin: str) -> None:
            prepare(origin)
            # In an account, a robots.txt is the user's own file, or is meant for the login page.
            if origin.startswith(schemes.FILE_SERVERS) and job.logins.apply_to(origin + "/"):
                scheduler.obey(origin, Robots(b"", job.robots_token), None, inf)

        scheduler.on_new_origin = on_new_origin


def _doubt_an_emptied_folder(outcome: Outcome, fetched: Fetched) -> None:
    """Fail a WebDAV folder that has lost all its entries and kept its date.

    rclone lists a folder that it may not read as empty, and answers 404 for the files in it. Had
    they been removed, the folder would have a new date.
    """
    task, listing, baseline = outcome.task, outcome.document, fetched.capture.baseline
    if not (listing and listing.is_listing and task.url.startswith(schemes.FILE_SERVERS)):
        return
    date, earlier = task.facts.modified, baseline.document if baseline else None
    if links.unpack(listing.links or b""):
        # Within its own second, the folder could be emptied and keep its date.
        if date and date.endswith("Z") and _age(date) >= 1:
            outcome.document = listing._replace(facts=listing.facts._replace(modified=date))
    elif date and earlier and earlier.facts.modified == date:
        outcome.reason, outcome.document = Reason.NO_ACCESS, None
        outcome.detail = "listed as empty, though its date is unchanged; see --trust-changes"


def _age(date: str) -> float:
    return time.time() - datetime.fromisoformat(date).timestamp()


class _FileServerHook(FetchHook):
    """Holds the part of those rules that belongs to a fetch."""

    def __init__(self, job: Job, state: State) -> None:
        self._seeds_only, self._state = job.seeds_only, state

    def recall(self, pending: PendingRequest) -> Outcome | None:
        """Fail a folder in a job that walks none, as it has no page that could be saved."""
        url, task = pending.url, pending.task
        if task and self._seeds_only and url.endswith("/") and url.startswith(schemes.FILE_SERVERS):
            return Outcome(task, Reason.NOT_THE_FILE, "it is a folder, which --depth N would walk")
        return None

    def prepare(self, download: Download) -> None:
        if download.request.url.startswith(schemes.FTP):
            # FTP has no error pages to look out for.
            download.baseline = None

    def takes_answer(self, download: Download, head: Head) -> bool:
        """Take what has the listed size for the file, however much it looks like an error page."""
        is_as_listed = head.get("content-length") == str(download.task.facts.size)
        if is_as_listed and download.request.url.startswith(schemes.FILE_SERVERS):
            download.baseline = None
        return False

    def amend(self, download: Download, head: Head, outcome: Outcome) -> None:
        """Doubt a 404 for what has just been listed. Some servers give it for "may not be read"."""
        task = outcome.task
        is_unexplained = outcome.reason is Reason.MISSING and not head.verdict
        if is_unexplained and task.parent and task.url.startswith(schemes.FILE_SERVERS):
            above = self._state.document(self._state.frontier.get(task.parent).url)
            if above and above.is_listing:
                outcome.reason, outcome.detail = Reason.NO_ACCESS, f"listed, but {outcome.detail}"
