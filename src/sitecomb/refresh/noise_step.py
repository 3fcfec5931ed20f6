"""Has the noise of each site looked for, once a refresh has all its answers."""

from collections import defaultdict

from sitecomb.common import urls
from sitecomb.engine.end_of_pass import EndStep, Phase, Work
from sitecomb.store.versions import Edited


class Noise(EndStep):
    """Tells the pages that have been edited from those that differ only in noise."""

    phase = Phase.COMPARE

    @property
    def is_due(self) -> bool:
        return self.plan.keeps_history and not self.is_done and bool(self.state.versions)

    def run(self) -> Work:
        by_origin = defaultdict[str, list[Edited]](list)
        if not self.context.current_pass.waits_for_a_site():
            for each in self.state.versions.edited():
                by_origin[urls.origin(each.url)].append(each)
        for origin, edited in by_origin.items():
            # A run in which no page differs need not load the rules.
            from sitecomb.refresh.noise_search import NoiseSearch

            yield from NoiseSearch(self.context).run(origin, edited)
        with self.context.transaction():
            self.note_done()
