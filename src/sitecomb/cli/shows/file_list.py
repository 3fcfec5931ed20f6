from sitecomb.cli.closing import Closing
from sitecomb.cli.shows.base import Show
from sitecomb.engine.writers.file_list import ListWriter
from sitecomb.units import show_count


class ListShow(ListWriter, Show):
    def closing(self) -> Closing:
        return Closing(f"{show_count(self._count, 'file')} listed{self._stage.sink.where()}")
