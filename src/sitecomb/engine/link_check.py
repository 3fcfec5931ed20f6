"""Checks links, by asking for what pages link to and embed only to see that it answers."""

from sitecomb import urls
from sitecomb.engine.policy.plan import PagePolicy
from sitecomb.media import FileType
from sitecomb.model import Hop, Need, Problem, Reason, Role, Task
from sitecomb.scope import Scope
from sitecomb.store.frontier import Record


class LinkCheckPolicy(PagePolicy):
    """Admits every target that may be requested, and checks those that are wanted no further."""

    least_need = Need.HEADERS
    # Servers get HEAD wrong too often for it to call a link broken.
    trusts_head = False

    def admit(self, task: Task) -> Reason | None:
        return self.bars(task)

    def is_only_checked(self, task: Task) -> bool:
        is_file = not self.takes_files and not self.may_be_page(task)
        return task.role is Role.CHECKED or is_file or self.is_too_deep(task)

    def need(self, task: Task) -> Need:
        return Need.HEADERS if self.is_only_checked(task) else super().need(task)

    def wanted(
        self, task: Task, kind: FileType, size: int | None, start: bytes | None
    ) -> Need | Problem | None:
        if self.is_only_checked(task):
            return Problem(Reason.CHECKED)
        return super().wanted(task, kind, size, start)

    def unwanted(self, reason: Reason) -> Problem:
        return Problem(Reason.CHECKED)

    def is_due_again(self, record: Record, before: Task) -> bool:
        is_doubted = record.task().is_untrusted and not before.is_untrusted
        if record.reason is Reason.CHECKED and not is_doubted:
            return self.is_only_checked(before) and not self.is_only_checked(record.task())
        return super().is_due_again(record, before)

    def role_beyond(
        self, page: Record, hop: Hop, url: str, role: Role, scope: Scope, *, nofollow: bool
    ) -> Role:
        is_embed, external = hop in (Hop.EMBED, Hop.FRAME), self.job.external
        is_near = urls.site(url) == urls.site(page.url) or url in scope
        if is_near or external == "files" or (external == "assets" and is_embed):
            return Role.NOFOLLOW if nofollow and not is_embed else Role.CHECKED
        return role
