from sitecomb.engine.summary import ExitCode
from sitecomb.engine.writers.base import OutputSummary, Stage, Writer
from sitecomb.outputs import grep_formats
from sitecomb.outputs.grep import Found, Grep
from sitecomb.store.state import Result
from sitecomb.units import show_count


class GrepWriter(Writer):
    def __init__(self, grep: Grep, stage: Stage) -> None:
        self._grep = grep
        self._crawl, self._observer, self._sink = stage
        self._results = stage.crawl.results(grep)
        self._searched = self._matching = self._matches = 0
        self._sink.write(grep_formats.header(grep))

    def step(self, final: bool) -> None:
        if self._grep.format != "json":
            for result in self._results.new(final=final):
                if (found := self._count(result)).total:
                    colour = self._sink.has_colour
                    self._sink.write(grep_formats.lines(self._grep, result.url, found, colour))
        elif final:
            self._write_report()

    def closing(self) -> OutputSummary:
        matches = show_count(self._matches, "match")
        found_in = f"{matches} in {self._matching:,} of" if self._matches else "No match in"
        return OutputSummary(
            f"{found_in} {show_count(self._searched, 'document')} searched{self._sink.where(',')}",
            exit_code=ExitCode.FINISHED if self._matches else ExitCode.NOT_AS_HOPED,
        )

    def _count(self, result: Result) -> Found:
        found = Found.of(result.data)
        self._searched += 1
        self._matching += found.total > 0
        self._matches += found.total
        if 0 < len(found.matches) < found.total:
            shown = f"{len(found.matches):,} of {found.total:,} matches"
            self._observer.error(f"{result.url}: only the first {shown} are shown")
        return found

    def _write_report(self) -> None:
        for result in self._results.by_url():
            self._count(result)
        job = self._crawl.plan.job
        search = grep_formats.Search(
            url=job.seeds[0] if job.seeds else str(job.paths[0]),
            depth=job.depth_limit,
            matches=self._matches,
            visited=self._results.visited(),
            parsed=self._searched,
            reasons=self._crawl.summary().totals.reasons,
            unsearched=self._results.problems(grep_formats.UNSEARCHED),
        )
        ranked = ((result.url, Found.of(result.data)) for result in self._results.by_count())
        self._sink.write(grep_formats.report(self._grep, search, (r for r in ranked if r[1].total)))
