from sitecomb.cli.closing import Closing
from sitecomb.cli.shows.base import Show
from sitecomb.engine.summary import ExitCode
from sitecomb.engine.writers.grep import GrepWriter
from sitecomb.units import show_count


class GrepShow(GrepWriter, Show):
    def closing(self) -> Closing:
        matches = f"{self._matches:,} {'match' if self._matches == 1 else 'matches'}"
        found_in = f"{matches} in {self._matching:,} of" if self._matches else "No match in"
        return Closing(
            f"{found_in} {show_count(self._searched, 'document')} searched{self._sink.where(',')}",
            exit_code=ExitCode.FINISHED if self._matches else ExitCode.NOT_AS_HOPED,
        )
