"""Holds the feature of outputs whose rows would fill any cache of the state."""

from sitecomb.engine.feature import Feature
from sitecomb.engine.worker import Worker


class LargeRows(Feature):
    """Gives the state its smaller cache from the start, which bounds the crawl's memory."""

    def install(self, worker: Worker) -> None:
        worker.state.db.make_room_for_sorts()
