from sitecomb.cli.closing import Closing
from sitecomb.cli.shows.base import Show
from sitecomb.engine.summary import ExitCode
from sitecomb.engine.writers.site_map import MapWriter
from sitecomb.units import show_count


class MapShow(MapWriter, Show):
    def closing(self) -> Closing:
        headline = f"{show_count(self._count, 'page')} mapped{self._sink.where()}"
        if self._map.check:
            headline += f", {show_count(len(self._broken), 'broken target')}"
        details = [
            f"broken: {url} ({reason}), on {first}"
            + (f" and {show_count(count - 1, 'other page')}" if count > 1 else "")
            for url, (reason, first, count) in sorted(self._broken.items())
        ]
        code = ExitCode.NOT_AS_HOPED if self._broken else ExitCode.FINISHED
        return Closing(headline, details, code)
