"""Holds the feature that tells each `Page` which URL led to it."""

from sitecomb.common import urls
from sitecomb.common.model import Capture, Task
from sitecomb.engine.feature import Feature
from sitecomb.engine.worker import Worker


class Parents(Feature):
    """Looks up the parent of each response, before it goes to the parsers."""

    def install(self, worker: Worker) -> None:
        def with_parent(task: Task, capture: Capture) -> Capture:
            parent = worker.state.frontier.get(task.parent) if task.parent else None
            return capture._replace(parent=urls.without_fragment(parent.url)) if parent else capture

        worker.backlog.before_parsing.append(with_parent)
